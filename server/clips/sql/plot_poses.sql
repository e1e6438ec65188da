-- The rows of `transforms` for the nodes in $ids, with their frame ranges clamped to $from and $to.
SELECT
    node_id, greatest(frame, $from) AS frame, least(end_frame, $to) AS end_frame, visible,
    [x, y, z, rotation.x, rotation.y, rotation.z, scale.x, scale.y, scale.z, velocity.x, velocity.y, velocity.z] AS pose
FROM transforms t
WHERE list_contains($ids::JSON::INTEGER[], node_id) AND t.frame <= $to AND t.end_frame >= $from
ORDER BY node_id, t.frame
