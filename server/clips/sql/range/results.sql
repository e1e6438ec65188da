-- The first $most matches, each with the node's position and velocity.
SELECT
    frame,
    round(frame_times.time_ms) AS time_ms,
    CASE WHEN x IS NOT NULL THEN [x, y, z][:$dimensions] END AS node_pos,
    CASE WHEN vx <> 0 OR vy <> 0 OR vz <> 0 THEN [vx, vy, vz][:$dimensions] END AS node_velocity,
    matches.* EXCLUDE (frame),
    count(DISTINCT frame) OVER () AS total
FROM matches LEFT JOIN track USING (frame) LEFT JOIN frame_times USING (frame)
WHERE frame BETWEEN $from AND $to
ORDER BY ALL
LIMIT $most
