-- The frame and the size of each screenshot, in frame order.
SELECT frame, round(time_ms) AS timestamp_ms, width, height, octet_length(jpeg) AS size_bytes
FROM screenshots LEFT JOIN frame_times USING (frame)
ORDER BY frame
