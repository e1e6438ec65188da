-- The tape that a replay up to frame $to has to play, in order.
SELECT frame, process_frame, to_base64(data) AS data, sequence FROM tape WHERE frame <= $to ORDER BY sequence
