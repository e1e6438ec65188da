-- The same as plot_values.sql for a name that may lead through objects. It starts at the node $id, or at the object $path.
SELECT $id AS node_id, greatest(frame, $from) AS frame, least(end_frame, $to) AS end_frame, typed_value_of(number, text, json, value_type) AS value
FROM values_of($path, $name) p
WHERE coalesce(p.node_id, $id) = $id AND p.frame <= $to AND p.end_frame >= $from
ORDER BY p.frame
