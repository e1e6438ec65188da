-- The values of the property $name for the nodes in $ids, with their frame ranges clamped to $from and $to.
SELECT node_id, greatest(frame, $from) AS frame, least(end_frame, $to) AS end_frame, typed_value_of(number, text, json, value_type) AS value
FROM node_properties p
WHERE list_contains($ids::JSON::INTEGER[], node_id) AND name = $name AND p.frame <= $to AND p.end_frame >= $from
ORDER BY node_id, p.frame
