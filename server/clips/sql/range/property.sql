    -- Matches the frames in which the property $name changed. An empty $name means any property.
    subject_values AS (
        SELECT frame, node_id, $name AS name, number, text, json, value_type FROM values_of($path, $name) WHERE $name <> ''
        UNION ALL BY NAME
        SELECT * EXCLUDE (end_frame) FROM properties WHERE $name = '' AND node_id IN (FROM subject)
        UNION ALL BY NAME
        SELECT * EXCLUDE (end_frame, object_id) FROM members WHERE $name = '' AND '#' || object_id = $path
    ),
    matches AS (
        SELECT frame, NULL AS distance, name || ':' AS note, to_json([old, new]) AS shown
        FROM (
            SELECT frame, name, typed_value_of(number, text, json, value_type) AS new,
                lag(typed_value_of(number, text, json, value_type)) OVER (PARTITION BY node_id, name ORDER BY frame) AS old
            FROM subject_values
        )
        -- A member has a new row when another object takes the place of its own, even if the value is the same.
        WHERE old IS NOT NULL AND (old::VARCHAR <> new::VARCHAR OR NOT contains(name, ':'))
    )
