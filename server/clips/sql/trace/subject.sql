-- The first and the last frame between $from and $to that has a node at the path $node with the script $script. An
-- empty $node or $script matches any node.
SELECT min(greatest(first_frame, $from)) AS first_frame, max(least(last_frame, $to)) AS last_frame
FROM nodes
WHERE $node IN ('', path) AND ($script = '' OR script = $script) AND last_frame >= $from AND first_frame <= $to
