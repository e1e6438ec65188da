-- The first and the last frame between $from and $to that has a node at the path $node with the script $script, or the
-- object whose id is $node. An empty $node or $script matches any node.
SELECT min(greatest(first_frame, $from)) AS first_frame, max(least(last_frame, $to)) AS last_frame
FROM (
    SELECT first_frame, last_frame FROM nodes WHERE $node IN ('', path) AND ($script = '' OR script = $script)
    UNION ALL
    SELECT first_frame, last_frame FROM objects WHERE '#' || object_id = $node
)
WHERE last_frame >= $from AND first_frame <= $to
