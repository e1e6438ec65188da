-- The first and the last frame of the nodes at $path or of the object with that id, and the dimensions, which are 0
-- without a position.
SELECT min(first_frame) AS first_frame, max(last_frame) AS last_frame, max(dimensions) AS dimensions
FROM (
    SELECT first_frame, last_frame, dimensions FROM nodes WHERE path = $path
    UNION ALL
    SELECT first_frame, last_frame, 0 FROM objects WHERE '#' || object_id = $path
)
