    -- Matches the frames in which one of the nodes with the ids in $targets was within $threshold. For speed, rows
    -- outside the box around the node's track are dropped before the rest are expanded to a row for each frame.
    box AS (
        SELECT min(x) AS x0, max(x) AS x1, min(y) AS y0, max(y) AS y1, min(z) AS z0, max(z) AS z1
        FROM poses WHERE isfinite(x + y + z)
    ),
    others AS (
        SELECT unnest(range(greatest(frame, $from), least(end_frame, $to) + 1)) AS frame, node_id, x, y, z
        FROM transforms, box
        WHERE x BETWEEN x0 - $threshold AND x1 + $threshold AND y BETWEEN y0 - $threshold AND y1 + $threshold
            AND z BETWEEN z0 - $threshold AND z1 + $threshold AND transforms.frame <= $to AND end_frame >= $from
            AND node_id IN (SELECT unnest($targets::JSON::INTEGER[]))
    ),
    nearest AS (
        SELECT frame, min(distance) AS distance, arg_min(node_id, distance) AS node_id
        FROM (
            SELECT frame, b.node_id, sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2) AS distance
            FROM track a JOIN others b USING (frame)
        )
        WHERE distance <= $threshold
        GROUP BY frame
    ),
    matches AS (SELECT frame, distance, nullif(path, $target) AS note FROM nearest JOIN nodes USING (node_id))
