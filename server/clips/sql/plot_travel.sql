-- For each node that moved between frames $from and $to: the sum of the sides of the box around its positions.
SELECT node_id, (max(x) - min(x)) + (max(y) - min(y)) + (max(z) - min(z)) AS extent
FROM transforms
WHERE frame <= $to AND end_frame >= $from AND isfinite(x + y + z)
GROUP BY node_id HAVING extent > 0.01
