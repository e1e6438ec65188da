-- The state of the whole game at frame $frame, and which signals of the nodes $ids are recorded. Here and in the
-- other queries of the history, an object is a node whose id is the object's with a minus sign.
SELECT
    first_frame, $frame AS frame, last_frame, tick_rate,
    (SELECT max(i.frame) FROM inputs i WHERE i.kind = 'secret' AND i.pressed AND i.frame BETWEEN first_frame AND $frame) AS secret_key_frame,
    EXISTS (FROM gaps g WHERE g.frame <= $frame AND g.reason <> 'objects') AS has_gaps,
    (
        SELECT arg_min([p.name, '#' || object_id], p.depth) FROM object_paths p JOIN objects o USING (object_id)
        WHERE p.node_id IN (SELECT unnest($ids::JSON::INTEGER[])) AND $frame BETWEEN p.frame AND p.end_frame
            AND list_contains(o.recorded_signals, $name)
    ) AS held_emitter,
    coalesce((SELECT paused FROM frames WHERE frame = least($frame, last_frame)), false) AS is_paused,
    (SELECT time_scale FROM frames WHERE frame = least($frame, last_frame)) AS time_scale,
    (
        SELECT coalesce(list({'node_id': node_id, 'last_frame': n.last_frame, 'signals': coalesce(recorded_signals, [])}), [])
        FROM (SELECT node_id, last_frame, recorded_signals FROM nodes UNION ALL SELECT -object_id, last_frame, recorded_signals FROM objects) n
        WHERE node_id IN (SELECT unnest($ids::JSON::INTEGER[]))
    ) AS lifetimes
FROM clip
