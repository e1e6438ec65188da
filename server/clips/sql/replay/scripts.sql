-- The scripts of the node at $path and of its ancestors, the nearest first.
SELECT script
FROM nodes
WHERE script IS NOT NULL AND (path IN ($path, '.') OR starts_with($path, path || '/'))
GROUP BY script
ORDER BY max(length(path)) DESC
