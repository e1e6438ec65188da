-- The columns that are needed to find a node by its path. A new scene is under /root for a moment before it becomes the
-- current one, and those rows are left out.
SELECT
    node_id, path, scene IS NOT NULL AS is_scene_root, scene_root_name,
    coalesce(has_unique_name, false) AS has_unique_name
FROM nodes n
WHERE first_frame <= last_frame OR NOT starts_with(path, '/')
    OR NOT EXISTS (FROM nodes later WHERE later.instance_id = n.instance_id AND later.node_id > n.node_id)
ORDER BY path
