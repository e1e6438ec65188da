-- The last frame in which both $node and $other exist, or null if there is none. Each is a path or an object's id.
WITH lives AS (SELECT path, first_frame, last_frame FROM nodes UNION ALL SELECT '#' || object_id, first_frame, last_frame FROM objects)
SELECT max(least(a.last_frame, b.last_frame)) AS frame
FROM lives a JOIN lives b ON greatest(a.first_frame, b.first_frame) <= least(a.last_frame, b.last_frame)
WHERE a.path = $node AND b.path = $other
