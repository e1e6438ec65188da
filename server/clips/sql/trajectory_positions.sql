-- The same as trajectory.sql with only the position, which takes half the time.
SELECT greatest(frame, $from)::INTEGER AS frame, least(end_frame, $to)::INTEGER AS end_frame, true AS visible, [x, y, z] AS pose
FROM transforms t
WHERE node_id IN (SELECT node_id FROM nodes WHERE path = $path) AND t.frame <= $to AND t.end_frame >= $from
ORDER BY t.frame
