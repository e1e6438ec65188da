-- The latest positions and velocities of the node $id up to frame $frame, in order.
FROM (
    SELECT frame, end_frame, [x, y, z] AS position, [velocity.x, velocity.y, velocity.z] AS velocity,
        frame IN (SELECT frame FROM agent_frames()) AS is_moved_by_agent
    FROM transforms
    WHERE node_id = $id AND frame <= $frame AND isfinite(x + y + z + velocity.x + velocity.y + velocity.z)
    ORDER BY frame DESC LIMIT 3600
)
ORDER BY frame
