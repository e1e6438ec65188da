-- The rows of `states` that `explain` needs, in order: the connections of any signal named $name and the sounds of the
-- nodes $ids up to frame $frame, and the audio buses and current nodes at that frame.
WITH
    ends AS (SELECT node_id, path, last_frame FROM nodes UNION ALL SELECT -object_id, '#' || object_id, last_frame FROM objects),
    with_objects AS (
        SELECT * REPLACE (
            coalesce(node_id, -try_cast(regexp_extract(source, '^#(\d+)$', 1) AS INTEGER)) AS node_id,
            coalesce(other_id, -try_cast(substr(value ->> 'target', 2) AS INTEGER)) AS other_id
        )
        FROM states WHERE kind IN ('connection', 'sound', 'bus', 'current')
    )
FROM (
    SELECT s.frame, s.end_frame, s.kind, s.node_id, s.other_id, n.path, o.path AS other, o.last_frame AS other_last_frame, s.name, s.value
    FROM with_objects s LEFT JOIN ends n USING (node_id) LEFT JOIN ends o ON o.node_id = s.other_id
    WHERE CASE s.kind
        WHEN 'connection' THEN s.name = $name AND s.frame <= $frame
        WHEN 'sound' THEN s.node_id IN (SELECT unnest($ids::JSON::INTEGER[])) AND s.frame <= $frame + 1
        ELSE s.kind IN ('bus', 'current') AND least($frame, (SELECT last_frame FROM clip)) BETWEEN s.frame AND s.end_frame
    END
    ORDER BY s.kind IN ('bus', 'current') DESC, s.node_id IN (SELECT unnest($ids::JSON::INTEGER[])) DESC, s.frame DESC LIMIT 2000
)
ORDER BY frame
