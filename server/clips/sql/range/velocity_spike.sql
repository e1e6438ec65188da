    -- Matches the frames in which the node's velocity changed by more than $threshold since the previous frame.
    matches AS (
        SELECT frame, NULL AS distance, format('velocity changed by {:.2f}', change) AS note
        FROM (
            SELECT frame, sqrt((vx - lag(vx) OVER own) ** 2 + (vy - lag(vy) OVER own) ** 2 + (vz - lag(vz) OVER own) ** 2) AS change
            FROM poses
            WINDOW own AS (PARTITION BY node_id ORDER BY frame)
        )
        WHERE change > $threshold
    )
