-- Finds the first differences between this clip (side 0) and `other` (side 1) from frame $from to $to: up to four in the
-- game's state, and up to four in layout or decoration. Each row names a node and a property, with its value in this
-- clip as `was` and its value in `other` as `now`.
-- $ignore lists globs of the node paths and property names to leave out.
-- $node and $script choose the nodes to compare, unless they are empty.
-- $layout lists the engine properties that are layout or decoration, each as its `class` and its `name`.
-- $folders matches the folders of res:// and user://, which differ between a game and its private copies.
-- $late lists the engine properties that one of the runs may have recorded late, which are mostly left out.
-- $secrets matches the known secrets, because one run may have masked a secret that the other did not know yet.
WITH
ignored AS (SELECT unnest($ignore::JSON::VARCHAR[]) AS pattern),
late AS (SELECT unnest($late::JSON::VARCHAR[]) AS name),
layout AS (SELECT unnest($layout::JSON::STRUCT(class VARCHAR, name VARCHAR)[], recursive := true)),
sampling_gaps AS MATERIALIZED (
    FROM (SELECT 0 AS side, * FROM gaps UNION ALL BY NAME SELECT 1 AS side, * FROM other.gaps)
    WHERE reason IN ('budget', 'interval', 'overrun', 'lost') AND end_frame >= $from AND frame <= $to
),
both_nodes AS NOT MATERIALIZED (SELECT 0 AS side, * FROM nodes UNION ALL BY NAME SELECT 1 AS side, * FROM other.nodes),
-- Godot numbers unnamed nodes from a counter, so they are matched by the order of their numbers.
keyed AS MATERIALIZED (
    SELECT side, node_id, parent_id, path, instance_id, is_body,
        greatest(first_frame, $from) AS first_frame, least(last_frame, $to) AS last_frame,
        hash(plain, row_number() OVER (PARTITION BY side, plain ORDER BY numbers, node_id)) AS key
    FROM (
        SELECT side, node_id, parent_id, path, script, instance_id, first_frame, last_frame,
            list_has_any(inherits, ['CharacterBody2D', 'CharacterBody3D', 'RigidBody2D', 'RigidBody3D']) AS is_body,
            regexp_replace(path, '@\d+', '@', 'g') AS plain, regexp_extract_all(path, '@(\d+)', 1)::HUGEINT[] AS numbers
        FROM both_nodes
        WHERE least(last_frame, $to) >= greatest(first_frame, $from)
    )
    WHERE NOT EXISTS (FROM ignored WHERE path GLOB pattern OR path GLOB pattern || '/*')
        AND regexp_replace($node, '@\d+', '@', 'g') IN ('', plain) AND ($script = '' OR script = $script)
),
poses AS NOT MATERIALIZED (
    FROM (SELECT 0 AS side, * FROM transforms UNION ALL BY NAME SELECT 1 AS side, * FROM other.transforms)
    WHERE end_frame >= $from AND frame <= $to
),
variables AS NOT MATERIALIZED (
    FROM (SELECT 0 AS side, * FROM properties UNION ALL BY NAME SELECT 1 AS side, * FROM other.properties)
    WHERE end_frame >= $from AND frame <= $to
),
-- Nearly all rows are the same in both runs, so they are dropped here by a cheap hash. The costly steps below see only
-- the values that remain. A transform has the name ''.
unequal AS MATERIALIZED (
    SELECT key, name_hash, min(frame) AS frame
    FROM (
        SELECT any_value(key) AS key, any_value(name_hash) AS name_hash, any_value(greatest(frame, $from)) AS frame
        FROM (
            SELECT side, node_id, hash('') AS name_hash, frame, hash(x, y, z, rotation, scale, visible) AS held,
                hash(velocity) AS moving
            FROM poses
            UNION ALL
            SELECT side, node_id, hash(name), frame, hash(number, text, json), 0 FROM variables
        )
        JOIN keyed USING (side, node_id)
        GROUP BY hash(key, name_hash, greatest(frame, $from), held, if(is_body, moving, 0))
        HAVING count(*) = 1
    )
    GROUP BY ALL
),
unequal_nodes AS MATERIALIZED (
    SELECT side, node_id, key, is_body, name_hash, frame AS unequal_from FROM keyed JOIN unequal USING (key)
),
-- Values are compared without their types, which a clip of format 1 lacks.
unequal_variables AS MATERIALIZED (
    SELECT v.side, key, v.node_id, name, frame, end_frame, number, text, json, value_type,
        coalesce(json, to_json(text), to_json(number), 'null'::JSON)::VARCHAR AS untyped
    FROM variables v
    JOIN unequal_nodes u ON u.side = v.side AND u.node_id = v.node_id AND u.name_hash = hash(v.name)
    WHERE end_frame >= unequal_from - 1
),
-- The parts of a transform are compared apart, since a Control's position is layout and its visibility is state.
unequal_poses AS MATERIALIZED (
    SELECT side, key, node_id, frame, end_frame, x, y, z, rotation, scale, visible,
        -- Only a body's own velocity is compared. Any other is computed from positions, and is an average over a gap.
        if(is_body AND NOT EXISTS (FROM sampling_gaps), velocity, NULL) AS velocity
    FROM poses JOIN (FROM unequal_nodes WHERE name_hash = hash('')) USING (side, node_id)
    WHERE end_frame >= unequal_from - 1
),
-- The engine's counters, and the ids of objects other than nodes, are left out.
plain_variables AS MATERIALIZED (
    SELECT side, key, name, frame, end_frame, CASE WHEN json IS NULL AND text IS NULL THEN untyped ELSE regexp_replace(
        regexp_replace(untyped, '(@|RID\()\d+|#-?\d+(>)|-92\d{17}|' || $folders, '\1\2', 'g'), $secrets, '<secret>', 'g'
    ) END AS plain
    FROM unequal_variables
),
-- A node's instance id is replaced by the node's key.
long_numbers AS (
    SELECT v.side, v.key, name, frame, sum(hash(place, coalesce(named.key, hash(digits)))) AS ids
    FROM (
        SELECT side, key, name, frame, unnest(found) AS digits, generate_subscripts(found, 1) AS place
        FROM (SELECT *, regexp_extract_all(plain, '(?:^|[\[,:])(\d{9,})', 1) AS found FROM plain_variables)
    ) v
    LEFT JOIN (SELECT side, instance_id::VARCHAR AS id, min(key) AS key FROM keyed GROUP BY ALL) named
        ON named.side = v.side AND named.id = digits
    GROUP BY ALL
),
readings AS MATERIALIZED (
    -- A row that begins in its clip's first frame may hold an older sample.
    SELECT side, key, name,
        nullif(frame, nullif(if(side = 0, (SELECT first_frame FROM clip), (SELECT first_frame FROM other.clip)), 1)) AS sampled,
        greatest(frame, $from) AS frame, end_frame, digest
    FROM (
        SELECT side, key, '' AS name, frame, end_frame, hash(x, y, z, rotation, scale, velocity) AS digest
        FROM unequal_poses
        UNION ALL
        SELECT side, key, ':visible', frame, end_frame, hash(visible) FROM unequal_poses
        UNION ALL
        SELECT side, key, name, frame, end_frame, hash(regexp_replace(plain, '(^|[\[,:])\d{9,}', '\1', 'g'), ids)
        FROM plain_variables LEFT JOIN long_numbers USING (side, key, name, frame)
    )
),
unmatched AS MATERIALIZED (SELECT key, name, frame FROM readings GROUP BY key, name, frame, digest HAVING count(*) = 1),
suspects AS MATERIALIZED (FROM readings SEMI JOIN unmatched USING (key, name)),
-- Secrets are masked when a text is sampled. A run that starts sampling late samples every text again, and may by then
-- know more secrets than the other run did. So in the first frame, `<secret>` matches any text on the other side.
opening AS MATERIALIZED (
    SELECT side, key, name, untyped AS text FROM unequal_variables
    WHERE frame <= $from AND greatest((SELECT sampled_from FROM clip), (SELECT sampled_from FROM other.clip)) > 1
),
masked_alike AS MATERIALIZED (
    SELECT key, name FROM opening a JOIN (FROM opening WHERE contains(text, '<secret>')) b USING (key, name)
    WHERE a.side <> b.side AND regexp_full_match(a.text, replace(regexp_escape(b.text), regexp_escape('<secret>'), '.+'))
),
gap_frames AS MATERIALIZED (
    SELECT frame, bool_or(side = 0) AS in_was, bool_or(side = 1) AS in_now
    FROM (SELECT side, unnest(generate_series(greatest(frame, $from), least(end_frame, $to))) AS frame FROM sampling_gaps)
    GROUP BY frame
),
changes AS MATERIALIZED (
    SELECT u.key, u.name, min(u.frame) AS frame
    FROM unmatched u
    ASOF JOIN (FROM suspects WHERE side = 0) a ON a.key = u.key AND a.name = u.name AND u.frame >= a.frame
    ASOF JOIN (FROM suspects WHERE side = 1) b ON b.key = u.key AND b.name = u.name AND u.frame >= b.frame
    LEFT JOIN gap_frames g ON g.frame = u.frame
    WHERE a.digest <> b.digest AND u.frame <= least(a.end_frame, b.end_frame)
        AND NOT EXISTS (FROM masked_alike m WHERE m.key = u.key AND m.name = u.name AND u.frame = $from)
        -- Within a gap, only a value that was sampled in this very frame can be trusted.
        AND (g.in_was IS NOT TRUE OR a.sampled = u.frame) AND (g.in_now IS NOT TRUE OR b.sampled = u.frame)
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
-- `inherited` is the same for the differences that a node passes on to its children, and null for any other.
differences AS MATERIALIZED (
    SELECT key, frame, 'exists' AS property, to_json(was) AS was, to_json(NOT was) AS now, 'exists' AS inherited
    FROM lives
    UNION ALL
    SELECT c.key, c.frame, c.name, typed_value_of(a.number, a.text, a.json, a.value_type),
        typed_value_of(b.number, b.text, b.json, b.value_type), NULL
    FROM changes c
    JOIN unequal_variables a ON a.side = 0 AND a.key = c.key AND a.name = c.name AND c.frame BETWEEN a.frame AND a.end_frame
    JOIN unequal_variables b ON b.side = 1 AND b.key = c.key AND b.name = c.name AND c.frame BETWEEN b.frame AND b.end_frame
    UNION ALL
    SELECT c.key, c.frame, unnest(CASE
        WHEN c.name = ':visible' THEN {p: 'visible', a: to_json(a.visible), b: to_json(b.visible)}
        WHEN (a.x, a.y, a.z) <> (b.x, b.y, b.z) THEN
            {p: 'position', a: to_json({x: a.x, y: a.y, z: a.z}), b: to_json({x: b.x, y: b.y, z: b.z})}
        WHEN a.rotation <> b.rotation THEN {p: 'rotation_deg', a: to_json(a.rotation), b: to_json(b.rotation)}
        WHEN a.scale <> b.scale THEN {p: 'scale', a: to_json(a.scale), b: to_json(b.scale)}
        ELSE {p: 'velocity', a: to_json(a.velocity), b: to_json(b.velocity)}
    END), c.name
    FROM changes c
    JOIN unequal_poses a ON a.side = 0 AND a.key = c.key AND c.frame BETWEEN a.frame AND a.end_frame
    JOIN unequal_poses b ON b.side = 1 AND b.key = c.key AND c.frame BETWEEN b.frame AND b.end_frame
    WHERE c.name IN ('', ':visible')
    UNION ALL
    SELECT key, min(frame), 'signal ' || name, to_json(arg_min(was, frame)), to_json(arg_min(now, frame)), NULL
    FROM emissions WHERE was <> now GROUP BY key, name
),
classified AS MATERIALIZED (
    SELECT d.*, p.path, parent_key, coalesce(was_id, now_id) AS node_id,
        inherited IS NULL AND coalesce(list_contains(n.variables, split_part(property, ':', 1)), false) AS is_variable,
        NOT is_variable AND coalesce(list_has_any(inherits, l.classes), false) AS layout_only
    FROM differences d JOIN pairs p USING (key)
    JOIN both_nodes n ON n.side = (was_id IS NULL)::INTEGER AND n.node_id = coalesce(was_id, now_id)
    LEFT JOIN (SELECT name, list(class) AS classes FROM layout GROUP BY name) l ON l.name = split_part(property, ':', 1)
    -- Particles only advance while they are drawn, so `emitting` differs in a headless run.
    WHERE property <> 'emitting' AND property NOT IN (FROM late) OR is_variable
        OR list_has_any(inherits, CASE property WHEN 'size' THEN ['Control', 'Camera3D'] WHEN 'shape' THEN ['CollisionShape2D', 'CollisionShape3D'] ELSE [] END)
)
SELECT d.frame, d.path AS node, d.property, d.was, d.now, nullif(d.layout_only, false) AS layout_only
FROM classified d
WHERE NOT EXISTS (FROM ignored WHERE d.property GLOB pattern OR d.property GLOB 'signal ' || pattern)
    -- A node that only moves with its parent is left out, unless that would hide a difference in state.
    AND NOT EXISTS (
        FROM classified above
        WHERE above.key = d.parent_key AND above.inherited = d.inherited AND above.frame <= d.frame
            AND above.layout_only <= d.layout_only
    )
QUALIFY row_number() OVER (
    PARTITION BY d.layout_only
    ORDER BY d.frame, len(string_split(d.path, '/')), d.node_id, d.inherited NULLS LAST, d.property
) <= 4
ORDER BY d.frame, len(string_split(d.path, '/')), d.node_id, d.inherited NULLS LAST, d.property
