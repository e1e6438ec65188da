    -- Matches the frames in which the property $name changed. An empty $name means any property, and any member of
    -- an object up to six steps away. A member that `properties` does not list is named like `#12:health`.
    reached AS (
        WITH RECURSIVE walk AS (
            SELECT object_id, frame, end_frame, 1 AS depth FROM holders
            WHERE $name = '' AND (node_id IN (FROM subject) OR '#' || holder_id = $path) AND frame <= $to AND end_frame >= $from
            UNION
            SELECT h.object_id, greatest(walk.frame, h.frame), least(walk.end_frame, h.end_frame), depth + 1
            FROM walk JOIN holders h ON h.holder_id = walk.object_id
            WHERE depth < 6 AND h.frame <= least(walk.end_frame, $to) AND h.end_frame >= greatest(walk.frame, $from)
        )
        SELECT DISTINCT object_id, frame, end_frame FROM walk WHERE '#' || object_id <> $path
    ),
    listed AS (SELECT object_id, frame, end_frame FROM object_paths WHERE $name = '' AND node_id IN (FROM subject)),
    subject_values AS (
        SELECT frame, node_id, $name AS name, number, text, json, value_type FROM values_of($path, $name) WHERE $name <> ''
        UNION ALL BY NAME
        SELECT * EXCLUDE (end_frame) FROM properties WHERE $name = '' AND node_id IN (FROM subject)
        UNION ALL BY NAME
        SELECT * EXCLUDE (end_frame, object_id) FROM members WHERE $name = '' AND '#' || object_id = $path
        UNION ALL BY NAME
        SELECT * EXCLUDE (end_frame) REPLACE ('#' || object_id || ':' || name AS name) FROM members SEMI JOIN reached USING (object_id)
    ),
    matches AS (
        SELECT frame, NULL AS distance, name || ':' AS note, to_json([old, new]) AS shown
        FROM (
            SELECT frame, name, object_id, typed_value_of(number, text, json, value_type) AS new,
                lag(typed_value_of(number, text, json, value_type)) OVER (PARTITION BY node_id, name ORDER BY frame) AS old
            FROM subject_values
        ) c
        -- A member has a new row when another object takes the place of its own, even if the value is the same.
        WHERE old IS NOT NULL AND (old::VARCHAR <> new::VARCHAR OR NOT contains(name, ':')) AND (
            object_id IS NULL
            OR EXISTS (FROM reached r WHERE r.object_id = c.object_id AND c.frame > r.frame AND c.frame <= r.end_frame)
            AND NOT EXISTS (FROM listed l WHERE l.object_id = c.object_id AND c.frame > l.frame AND c.frame <= l.end_frame)
        )
    )
