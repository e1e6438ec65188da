-- The script variables that may be an anomaly or explain one, depending on how the scripts use them. They are numbers
-- that are not finite or that only grow, arrays that end up empty, and the changed members and keepers of shared objects.
-- `is_shared` and `is_keeper` mark those last two kinds.
WITH
    trends AS (
        SELECT
            script, name, min(change) >= 0 AND count(*) FILTER (change > 0 AND NOT is_container) >= 20 AS grows,
            count(*) FILTER (change < 0 AND is_container) >= 4 AND arg_max(size, frame) = 0 AS drains
        FROM (SELECT *, size - lag(size) OVER (PARTITION BY owner, name ORDER BY frame) AS change FROM variable_rows(least_rows := 5))
        GROUP BY owner, script, name
    ),
    shared AS MATERIALIZED (FROM shared_changes()),
    suspects AS (
        SELECT script, name FROM trends WHERE grows OR drains
        UNION ALL
        SELECT script, name FROM node_properties JOIN nodes USING (node_id)
        WHERE non_finite_of(number, json, value_type) IS NOT NULL AND list_contains(variables, name)
        UNION ALL
        SELECT script, name FROM members JOIN objects USING (object_id) WHERE non_finite_of(number, json, value_type) IS NOT NULL
        UNION ALL BY NAME
        SELECT script, split_part(member, ':', 1) AS name, 'shared' AS role FROM shared JOIN objects o ON o.object_id = part_id
        UNION ALL BY NAME
        SELECT regexp_replace(keeper, ':[^:]*$', '') AS script, regexp_extract(keeper, '[^:]*$') AS name, 'keeper' AS role
        FROM (SELECT unnest(keepers) AS keeper FROM shared)
    )
SELECT script, name, count(*) FILTER (role = 'shared') > 0 AS is_shared, count(*) FILTER (role = 'keeper') > 0 AS is_keeper
FROM suspects WHERE script IS NOT NULL AND NOT contains(name, ':') GROUP BY script, name ORDER BY ALL
