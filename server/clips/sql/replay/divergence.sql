-- Finds the first differences between this clip (side 0) and `other` (side 1) from frame $from to $to. Each row names a
-- node and a property, with its value in this clip as `was` and its value in `other` as `now`.
-- $ignore lists globs of the node paths and property names to leave out.
-- $node and $script choose the nodes to compare, unless they are empty.
-- $folders matches the folders of res:// and user://, which differ between a game and its private copies.
-- $late lists the engine properties that one of the runs may have recorded late, which are mostly left out.
-- $secrets matches the known secrets, because one run may have masked a secret that the other did not know yet.
WITH
ignored AS (SELECT unnest($ignore::JSON::VARCHAR[]) AS pattern),
sampling_gaps AS (
    FROM (SELECT 0 AS side, * FROM gaps UNION ALL BY NAME SELECT 1 AS side, * FROM other.gaps)
    WHERE reason IN ('budget', 'interval', 'overrun', 'lost') AND end_frame >= $from AND frame <= $to
),
-- Godot numbers unnamed nodes from a counter, so they are matched by the order of their numbers.
keyed AS MATERIALIZED (
    SELECT side, node_id, parent_id, path, variables AS own_names, inherits,
        list_has_any(inherits, ['CharacterBody2D', 'CharacterBody3D', 'RigidBody2D', 'RigidBody3D']) AS has_own_velocity,
        greatest(first_frame, $from) AS first_frame, least(last_frame, $to) AS last_frame,
        hash(plain, row_number() OVER (PARTITION BY side, plain ORDER BY numbers, node_id)) AS key
    FROM (
        SELECT *, regexp_replace(path, '@\d+', '@', 'g') AS plain, regexp_extract_all(path, '@(\d+)', 1)::HUGEINT[] AS numbers
        FROM (SELECT 0 AS side, * FROM nodes UNION ALL BY NAME SELECT 1 AS side, * FROM other.nodes)
    )
    WHERE least(last_frame, $to) >= greatest(first_frame, $from)
        AND NOT EXISTS (FROM ignored WHERE path GLOB pattern OR path GLOB pattern || '/*')
        AND regexp_replace($node, '@\d+', '@', 'g') IN ('', plain) AND ($script = '' OR script = $script)
),
poses AS NOT MATERIALIZED (
    FROM (SELECT 0 AS side, * FROM transforms UNION ALL BY NAME SELECT 1 AS side, * FROM other.transforms)
    WHERE end_frame >= $from AND frame <= $to
),
-- Values are compared without their types, which a clip of format 1 lacks, and without the engine's counters.
variables AS NOT MATERIALIZED (
    SELECT side, node_id, name, frame, end_frame,
        coalesce(json, to_json(text), to_json(number), 'null'::JSON) AS untyped,
        typed_value_of(number, text, json, value_type) AS value
    FROM (SELECT 0 AS side, * FROM properties UNION ALL BY NAME SELECT 1 AS side, * FROM other.properties)
    WHERE end_frame >= $from AND frame <= $to
),
readings AS MATERIALIZED (
    SELECT side, key, name, frame AS sampled, greatest(frame, $from) AS frame, end_frame,
        -- Only a body's own velocity is compared. Any other is computed from positions, and is an average over a gap.
        hash(held, if(has_own_velocity AND NOT EXISTS (FROM sampling_gaps), velocity, NULL)) AS digest
    FROM (
        SELECT side, node_id, '' AS name, frame, end_frame, hash(x, y, z, rotation, scale, visible) AS held, velocity
        FROM poses
        UNION ALL
        SELECT side, node_id, name, frame, end_frame, hash(regexp_replace(
            regexp_replace(untyped::VARCHAR, '(@|RID\()\d+|' || $folders, '\1', 'g'), $secrets, '<secret>', 'g'
        )), NULL
        FROM variables
    )
    JOIN keyed USING (side, node_id)
    -- Particles only advance while they are drawn, so `emitting` differs in a headless run.
    WHERE name <> 'emitting' AND NOT list_contains($late::JSON::VARCHAR[], name) OR list_contains(own_names, name)
        OR list_has_any(inherits, CASE name WHEN 'size' THEN ['Control', 'Camera3D'] WHEN 'shape' THEN ['CollisionShape2D', 'CollisionShape3D'] ELSE [] END)
),
unmatched AS (SELECT key, name, frame FROM readings GROUP BY key, name, frame, digest HAVING count(*) = 1),
suspects AS MATERIALIZED (FROM readings SEMI JOIN unmatched USING (key, name)),
-- Secrets are masked when a text is sampled. A run that starts sampling late samples every text again, and may by then
-- know more secrets than the other run did. So in the first frame, `<secret>` matches any text on the other side.
opening AS MATERIALIZED (
    SELECT side, key, name, untyped::VARCHAR AS text,
        replace(regexp_escape(text), regexp_escape('<secret>'), '.+') AS pattern
    FROM (SELECT side, node_id, name, untyped FROM variables WHERE frame <= $from)
    JOIN keyed USING (side, node_id) SEMI JOIN unmatched USING (key, name)
    WHERE greatest((SELECT sampled_from FROM clip), (SELECT sampled_from FROM other.clip)) > 1
),
masked_alike AS MATERIALIZED (
    SELECT key, name FROM opening a JOIN opening b USING (key, name)
    WHERE a.side <> b.side AND CASE WHEN contains(b.text, '<secret>') THEN regexp_full_match(a.text, b.pattern) END
),
changes AS MATERIALIZED (
    SELECT u.key, u.name, min(u.frame) AS frame
    FROM unmatched u
    ASOF JOIN (FROM suspects WHERE side = 0) a ON a.key = u.key AND a.name = u.name AND u.frame >= a.frame
    ASOF JOIN (FROM suspects WHERE side = 1) b ON b.key = u.key AND b.name = u.name AND u.frame >= b.frame
    WHERE a.digest <> b.digest AND u.frame <= least(a.end_frame, b.end_frame)
        AND NOT EXISTS (FROM masked_alike m WHERE m.key = u.key AND m.name = u.name AND u.frame = $from)
        -- Within a gap, only a value that was sampled in this very frame can be trusted.
        AND NOT EXISTS (
            FROM sampling_gaps g
            WHERE u.frame BETWEEN g.frame AND g.end_frame AND if(g.side = 0, a.sampled, b.sampled) <> u.frame
        )
    GROUP BY ALL
),
pairs AS MATERIALIZED (
    SELECT key, coalesce(a.path, b.path) AS path, a.node_id AS was_id, b.node_id AS now_id,
        coalesce(parent_a.key, parent_b.key) AS parent_key,
        a.first_frame AS was_first, b.first_frame AS now_first, a.last_frame AS was_last, b.last_frame AS now_last
    FROM (FROM keyed WHERE side = 0) a
    FULL JOIN (FROM keyed WHERE side = 1) b USING (key)
    LEFT JOIN (SELECT node_id, key FROM keyed WHERE side = 0) parent_a ON parent_a.node_id = a.parent_id
    LEFT JOIN (SELECT node_id, key FROM keyed WHERE side = 1) parent_b ON parent_b.node_id = b.parent_id
),
lives AS (
    SELECT key, if(was_first = now_first, least(was_last, now_last) + 1, least(was_first, now_first)) AS frame,
        coalesce(frame BETWEEN was_first AND was_last, false) AS was
    FROM pairs
    WHERE was_first IS DISTINCT FROM now_first OR was_last <> now_last
),
emissions AS (
    SELECT key, name, frame, count(*) FILTER (side = 0) AS was, count(*) FILTER (side = 1) AS now
    FROM (SELECT 0 AS side, * FROM events UNION ALL BY NAME SELECT 1 AS side, * FROM other.events)
    JOIN keyed USING (side, node_id)
    WHERE kind = 'signal' AND frame BETWEEN $from AND $to
    GROUP BY ALL
),
differences AS MATERIALIZED (
    SELECT key, frame, 'exists' AS property, to_json(was) AS was, to_json(NOT was) AS now, true AS inherited
    FROM lives
    UNION ALL
    SELECT c.key, c.frame, c.name, a.value, b.value, false
    FROM changes c JOIN pairs p USING (key)
    JOIN variables a ON a.side = 0 AND a.node_id = was_id AND a.name = c.name AND c.frame BETWEEN a.frame AND a.end_frame
    JOIN variables b ON b.side = 1 AND b.node_id = now_id AND b.name = c.name AND c.frame BETWEEN b.frame AND b.end_frame
    UNION ALL
    SELECT c.key, c.frame, unnest(CASE
        WHEN (a.x, a.y, a.z) <> (b.x, b.y, b.z) THEN
            {p: 'position', a: to_json({x: a.x, y: a.y, z: a.z}), b: to_json({x: b.x, y: b.y, z: b.z})}
        WHEN a.rotation <> b.rotation THEN {p: 'rotation_deg', a: to_json(a.rotation), b: to_json(b.rotation)}
        WHEN a.scale <> b.scale THEN {p: 'scale', a: to_json(a.scale), b: to_json(b.scale)}
        WHEN a.visible <> b.visible THEN {p: 'visible', a: to_json(a.visible), b: to_json(b.visible)}
        ELSE {p: 'velocity', a: to_json(a.velocity), b: to_json(b.velocity)}
    END), true
    FROM changes c JOIN pairs p USING (key)
    JOIN poses a ON a.side = 0 AND a.node_id = was_id AND c.frame BETWEEN a.frame AND a.end_frame
    JOIN poses b ON b.side = 1 AND b.node_id = now_id AND c.frame BETWEEN b.frame AND b.end_frame
    WHERE c.name = ''
    UNION ALL
    SELECT key, min(frame), 'signal ' || name, to_json(arg_min(was, frame)), to_json(arg_min(now, frame)), false
    FROM emissions WHERE was <> now GROUP BY key, name
)
SELECT d.frame, path AS node, d.property, d.was, d.now
FROM differences d JOIN pairs p USING (key)
WHERE NOT EXISTS (FROM ignored WHERE d.property GLOB pattern OR d.property GLOB 'signal ' || pattern)
    -- A node that only moves with its parent is left out.
    AND NOT (d.inherited AND EXISTS (
        FROM differences above
        WHERE above.key = parent_key AND above.inherited AND above.frame <= d.frame
            AND (above.property = 'exists') = (d.property = 'exists')
    ))
ORDER BY d.frame, len(string_split(path, '/')), coalesce(was_id, now_id), d.inherited DESC, d.property
LIMIT 4
