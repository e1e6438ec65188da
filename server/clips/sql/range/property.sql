    -- Matches the frames in which the property $name changed. An empty $name means any property.
    matches AS (
        SELECT
            frame,
            NULL AS distance,
            name || ': ' || lag(typed_value_of(number, text, json, value_type)) OVER own || ' -> ' || typed_value_of(number, text, json, value_type) AS note
        FROM properties
        WHERE node_id IN (FROM subject) AND $name IN ('', name)
        WINDOW own AS (PARTITION BY node_id, name ORDER BY frame)
        QUALIFY note IS NOT NULL
    )
