    -- Matches the frames in which the node moved more than $threshold since the previous frame.
    matches AS (
        SELECT
            frame,
            sqrt((x - lag(x) OVER own) ** 2 + (y - lag(y) OVER own) ** 2 + (z - lag(z) OVER own) ** 2) AS distance,
            NULL AS note
        FROM poses
        WINDOW own AS (PARTITION BY node_id ORDER BY frame)
        QUALIFY distance > $threshold
    )
