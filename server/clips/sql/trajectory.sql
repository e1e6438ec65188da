-- The transforms and velocities of the node at $path, with their frame ranges clamped to $from and $to.
SELECT
    greatest(frame, $from)::INTEGER AS frame, least(end_frame, $to)::INTEGER AS end_frame, visible,
    [x, y, z, rotation.x, rotation.y, rotation.z, scale.x, scale.y, scale.z, velocity.x, velocity.y, velocity.z] AS pose
FROM transforms t
WHERE node_id IN (SELECT node_id FROM nodes WHERE path = $path) AND t.frame <= $to AND t.end_frame >= $from
ORDER BY t.frame
