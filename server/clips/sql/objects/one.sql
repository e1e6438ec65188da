-- The object with the id $id, if the clip has it.
SELECT class, coalesce(resource_path, '') AS resource_path FROM objects WHERE object_id = $id
