-- The script variables that may be an anomaly or explain one, depending on how the scripts use them. They are numbers
-- that are not finite or that only grow, arrays that end up empty, and the changed members and keepers of shared objects.
WITH
    trends AS (
        SELECT
            script, name, min(change) >= 0 AND count(*) FILTER (change > 0 AND NOT is_container) >= 20 AS grows,
            count(*) FILTER (change < 0 AND is_container) >= 4 AND arg_max(size, frame) = 0 AS drains
        FROM (SELECT *, size - lag(size) OVER (PARTITION BY owner, name ORDER BY frame) AS change FROM variable_rows(least_rows := 5))
        GROUP BY owner, script, name
    ),
    shared AS MATERIALIZED (FROM shared_changes() WHERE NOT is_container),
    suspects AS (
        SELECT script, name FROM trends WHERE grows OR drains
        UNION ALL
        SELECT script, name FROM node_properties JOIN nodes USING (node_id)
        WHERE non_finite_of(number, json, value_type) IS NOT NULL AND list_contains(variables, name)
        UNION ALL
        SELECT script, name FROM members JOIN objects USING (object_id) WHERE non_finite_of(number, json, value_type) IS NOT NULL
        UNION ALL
        SELECT script, split_part(member, ':', 1) FROM shared JOIN objects o ON o.object_id = part_id
        UNION ALL
        SELECT regexp_replace(keeper, ':[^:]*$', ''), regexp_extract(keeper, '[^:]*$') FROM (SELECT unnest(keepers) AS keeper FROM shared)
    )
SELECT DISTINCT * FROM suspects WHERE script IS NOT NULL AND NOT contains(name, ':') ORDER BY ALL
