-- Every value of the property $name of the nodes in $ids, cut to the frames $from to $to.
SELECT node_id, greatest(frame, $from) AS frame, least(end_frame, $to) AS end_frame, typed_value_of(number, text, json, value_type) AS value
FROM properties p
WHERE list_contains($ids::JSON::INTEGER[], node_id) AND name = $name AND p.frame <= $to AND p.end_frame >= $from
ORDER BY node_id, p.frame
