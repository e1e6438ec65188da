-- The objects that a place such as `Bag:slots:3` has held, each with the first frame in which it did.
SELECT object_id, min(frame) AS frame
FROM (
    SELECT object_id, frame FROM object_paths p LEFT JOIN nodes n USING (node_id) WHERE coalesce(n.path, p.script) = $path AND name = $name
    UNION ALL
    SELECT object_id, frame FROM holders WHERE '#' || holder_id = $path AND name = $name
)
GROUP BY object_id
ORDER BY frame, object_id
