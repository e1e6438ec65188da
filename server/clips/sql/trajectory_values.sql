-- The values of the property $name for the node at $path, with their frame ranges clamped to $from and $to.
SELECT greatest(frame, $from)::INTEGER AS frame, least(end_frame, $to)::INTEGER AS end_frame, number, text, json, value_type
FROM properties p
WHERE node_id IN (SELECT node_id FROM nodes WHERE path = $path) AND name = $name AND p.frame <= $to AND p.end_frame >= $from
ORDER BY p.frame
