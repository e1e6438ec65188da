-- The script variables that may be an anomaly, depending on how the scripts use them: numbers that are not finite or
-- that only grow, and arrays that end up empty.
SELECT DISTINCT n.script, name
FROM (
    SELECT node_id, name
    FROM (SELECT *, size - lag(size) OVER (PARTITION BY node_id, name ORDER BY frame) AS change FROM variable_rows())
    GROUP BY node_id, name
    HAVING bool_or(non_finite_of(number, json, value_type) IS NOT NULL)
        OR min(change) >= 0 AND count(*) FILTER (change > 0 AND NOT is_container) >= 20
        OR count(*) FILTER (change < 0 AND is_container) >= 4 AND arg_max(size, frame) = 0
) JOIN nodes n USING (node_id)
WHERE n.script IS NOT NULL AND list_contains(n.variables, name)
ORDER BY ALL
