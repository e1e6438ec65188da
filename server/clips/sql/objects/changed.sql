-- The objects at frame $b whose members may differ from frame $a, with the places under which to list them: their direct
-- holders if there are at most $most_holders, and else a shortest path. `former_id` is what the place held at $a.
WITH
    paths AS (
        SELECT *, count(*) FILTER (depth = 1) OVER (PARTITION BY object_id) AS direct
        FROM object_paths WHERE $b BETWEEN frame AND end_frame
    ),
    places AS (
        FROM paths
        QUALIFY depth = 1 AND direct <= $most_holders
            OR row_number() OVER (PARTITION BY object_id ORDER BY depth, NOT is_shortest, frame, node_id, name) = 1
    ),
    former AS (
        SELECT coalesce(node_id::VARCHAR, script) AS origin, name, object_id AS former_id
        FROM object_paths WHERE $a BETWEEN frame AND end_frame
    ),
    changed AS (SELECT DISTINCT object_id FROM members WHERE $b BETWEEN frame AND end_frame AND $a NOT BETWEEN frame AND end_frame)
SELECT
    object_id, former_id, coalesce(n.path, p.script, '#' || object_id) AS path, coalesce(p.name, '') AS name,
    coalesce(direct, 0) AS holders
FROM changed LEFT JOIN places p USING (object_id) LEFT JOIN nodes n USING (node_id)
LEFT JOIN former ON origin = coalesce(p.node_id::VARCHAR, p.script) AND former.name = p.name
ORDER BY length(p.name), p.name
