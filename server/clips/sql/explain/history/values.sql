-- The latest values of the engine's properties of the nodes $ids up to frame $frame, in order.
SELECT node_id, name, frame, end_frame, number, text FROM engine_properties()
WHERE node_id IN (SELECT unnest($ids::JSON::INTEGER[])) AND frame <= $frame AND name IN (
    'time_left', 'on_floor', 'on_wall', 'playing', 'animation', 'current_animation', 'parameters/playback:current_node'
)
QUALIFY row_number() OVER (PARTITION BY node_id, name ORDER BY frame DESC) <= 600
ORDER BY frame
