-- The first $most events of $type from $from to $to that contain $filter, in any letter case.
WITH
    changes AS (
        SELECT frame, node_id, name, typed_value_of(number, text, json, value_type) AS new,
            lag(typed_value_of(number, text, json, value_type)) OVER (PARTITION BY node_id, name ORDER BY frame) AS old
        FROM properties WHERE $type = 'property_change' AND frame <= $to AND end_frame >= $from - 1
    ),
    found AS (
        SELECT e.frame, e.rowid AS place, n.path AS node, nullif(e.name, n.path) AS name, o.path AS other, e.data
        FROM events e LEFT JOIN nodes n USING (node_id) LEFT JOIN nodes o ON o.node_id = e.other_id
        -- The nodes that are added in the first frame are the scene itself.
        WHERE e.kind = $type AND (e.kind <> 'node_added' OR e.frame > 1)
        UNION ALL BY NAME
        SELECT frame, node_id AS place, path AS node, name, old, new FROM changes JOIN nodes USING (node_id) WHERE old IS NOT NULL
        UNION ALL BY NAME
        SELECT frame, rowid AS place, source, label FROM markers WHERE $type = 'marker'
        UNION ALL BY NAME
        SELECT frame, sequence AS place, kind, nullif(name, '') AS name, pressed, nullif(actions, []) AS actions, x, y
        FROM inputs WHERE $type = 'input'
        UNION ALL BY NAME
        SELECT frame, rowid AS place, level, message, file, line, nullif(count, 1) AS count FROM logs WHERE $type = 'log'
    )
SELECT frame, round(time_ms) AS time_ms, * EXCLUDE (frame, place, time_ms), count(*) OVER () AS total
FROM found LEFT JOIN frame_times USING (frame)
-- What is logged after the last tick, such as a crash's cause, has the next frame's number.
WHERE frame BETWEEN $from AND $to + ($to = (SELECT last_frame FROM clip))::INTEGER
    AND contains(lower(concat_ws(' ', node, name, other, data, source, label, kind, actions::VARCHAR, level, message, file)), lower($filter))
ORDER BY frame, place, name
LIMIT $most
