-- Finds the largest difference between this clip (side 0) and `other` (side 1) from frame $from to $to. It is the
-- largest difference in a node's position or, if no position differs, in a numeric property. Nodes are matched, and
-- $ignore and $node are applied, as in divergence/rows.sql.
WITH
ignored AS (SELECT unnest($ignore::JSON::VARCHAR[]) AS pattern),
keyed AS MATERIALIZED (
    SELECT side, node_id, path, hash(plain, row_number() OVER (PARTITION BY side, plain ORDER BY node_id)) AS key
    FROM (
        SELECT *, regexp_replace(path, '@\d+', '@', 'g') AS plain
        FROM (SELECT 0 AS side, * FROM nodes UNION ALL BY NAME SELECT 1 AS side, * FROM other.nodes)
    )
    WHERE least(last_frame, $to) >= greatest(first_frame, $from)
        AND NOT EXISTS (FROM ignored WHERE path GLOB pattern OR path GLOB pattern || '/*')
        AND regexp_replace($node, '@\d+', '@', 'g') IN ('', plain)
),
readings AS MATERIALIZED (
    SELECT side, key, path, is_place, name, frame AS sampled, greatest(frame, $from) AS frame, end_frame, x, y, z
    FROM (
        SELECT side, node_id, true AS is_place, 'position' AS name, frame, end_frame, x::DOUBLE AS x, y::DOUBLE AS y, z::DOUBLE AS z
        FROM (SELECT 0 AS side, * FROM transforms UNION ALL BY NAME SELECT 1 AS side, * FROM other.transforms)
        UNION ALL
        SELECT side, node_id, false, name, frame, end_frame, number, 0, 0
        FROM (SELECT 0 AS side, * FROM properties UNION ALL BY NAME SELECT 1 AS side, * FROM other.properties)
    )
    JOIN keyed USING (side, node_id)
    WHERE end_frame >= $from AND frame <= $to AND isfinite(x + y + z) AND NOT EXISTS (FROM ignored WHERE name GLOB pattern)
),
unmatched AS (SELECT DISTINCT key, is_place, name, frame FROM readings GROUP BY key, is_place, name, frame, x, y, z HAVING count(*) = 1),
suspects AS MATERIALIZED (FROM readings SEMI JOIN unmatched USING (key, is_place, name)),
apart AS (
    SELECT u.frame, a.path AS node, u.is_place, u.name AS property, a, b,
        sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2) AS amount
    FROM unmatched u
    ASOF JOIN (FROM suspects WHERE side = 0) a ON a.key = u.key AND a.is_place = u.is_place AND a.name = u.name AND u.frame >= a.frame
    ASOF JOIN (FROM suspects WHERE side = 1) b ON b.key = u.key AND b.is_place = u.is_place AND b.name = u.name AND u.frame >= b.frame
    WHERE u.frame <= least(a.end_frame, b.end_frame)
        -- Within a gap, only a value that was sampled in this very frame can be trusted.
        AND NOT EXISTS (
            FROM (SELECT 0 AS side, * FROM gaps UNION ALL BY NAME SELECT 1 AS side, * FROM other.gaps) g
            WHERE reason IN ('budget', 'interval', 'overrun', 'lost') AND u.frame BETWEEN g.frame AND g.end_frame
                AND if(g.side = 0, a.sampled, b.sampled) <> u.frame
        )
),
-- A child that only moves with its parent differs by the same distance, apart from rounding.
widest AS (FROM apart WHERE amount > 0 QUALIFY amount >= 0.999 * max(amount) OVER (PARTITION BY is_place))
SELECT frame, node, property, amount AS "by",
    if(is_place, to_json({x: a.x::FLOAT, y: a.y::FLOAT, z: a.z::FLOAT}), to_json(a.x)) AS was,
    if(is_place, to_json({x: b.x::FLOAT, y: b.y::FLOAT, z: b.z::FLOAT}), to_json(b.x)) AS now
FROM widest
ORDER BY is_place DESC, len(string_split(node, '/')), amount DESC, frame
LIMIT 1
