-- The last part adds the differences in nodes and signals, and names and orders them all.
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
    FROM (
        SELECT * REPLACE (coalesce(node_id, -object_id) AS node_id)
        FROM (SELECT 0 AS side, * FROM events UNION ALL BY NAME SELECT 1 AS side, * FROM other.events)
    )
    JOIN owners USING (side, node_id)
    WHERE kind = 'signal' AND frame BETWEEN $from AND $to AND NOT $only_gap_samples
        -- After a gap, one run may be listening to an object that the other has not found.
        AND (node_id > 0 OR frame - 1 NOT IN (SELECT frame FROM gap_frames) AND frame > (SELECT max(first_frame) FROM first_frames))
    GROUP BY ALL
),
printed_objects AS MATERIALIZED (
    SELECT side, object_id, json_object('object', '#' || object_id, 'class', class) AS printed
    FROM (SELECT 0 AS side, * FROM objects UNION ALL BY NAME SELECT 1 AS side, * FROM other.objects)
    WHERE object_id IN (SELECT held_id FROM unequal_variables)
),
-- `inherited` is the same for the differences that a node passes on to its children, and null for any other.
differences AS MATERIALIZED (
    SELECT key, frame, 'exists' AS property, to_json(was) AS was, to_json(NOT was) AS now, 'exists' AS inherited
    FROM lives
    UNION ALL
    SELECT c.key, c.frame, if(a.held_id IS NULL, c.name, c.name[2:]),
        coalesce(held_a.printed, typed_value_of(a.number, a.text, a.json, a.value_type)),
        coalesce(held_b.printed, typed_value_of(b.number, b.text, b.json, b.value_type)), NULL
    FROM changes c
    JOIN unequal_variables a ON a.side = 0 AND a.key = c.key AND a.name = c.name AND c.frame BETWEEN a.frame AND a.end_frame
    JOIN unequal_variables b ON b.side = 1 AND b.key = c.key AND b.name = c.name AND c.frame BETWEEN b.frame AND b.end_frame
    LEFT JOIN printed_objects held_a ON held_a.side = 0 AND held_a.object_id = a.held_id
    LEFT JOIN printed_objects held_b ON held_b.side = 1 AND held_b.object_id = b.held_id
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
-- An object's difference has a row for each path to it. The replay's paths are used, since the replay has no gaps.
named AS (
    SELECT d.*, property AS own_name, path, parent_key, (was_id IS NULL)::INTEGER AS side, coalesce(was_id, now_id) AS node_id,
        NULL::INTEGER AS object_id, 0 AS depth
    FROM differences d JOIN pairs USING (key)
    UNION ALL BY NAME
    SELECT
        d.* REPLACE (CASE
            WHEN o.node_id = 0 THEN regexp_replace(property, '^\w+://.*?\.\w+(::\w+)?:', '')
            WHEN starts_with(property, 'signal ') THEN 'signal ' || concat_ws(':', p.name, property[8:])
            ELSE concat_ws(':', p.name, property)
        END AS property),
        property AS own_name, 1 AS side, p.node_id, nullif(-o.node_id, 0) AS object_id, p.depth,
        CASE
            WHEN o.node_id = 0 THEN regexp_extract(property, '^\w+://.*?\.\w+(::\w+)?')
            ELSE coalesce(holder.path, p.script, '#' || -o.node_id)
        END AS path
    FROM differences d
    JOIN owners o ON o.key = d.key AND o.side = 1 AND o.node_id <= 0
    LEFT JOIN other.object_paths p ON p.object_id = -o.node_id AND d.frame BETWEEN p.frame AND p.end_frame
    LEFT JOIN keyed holder ON holder.side = 1 AND holder.node_id = p.node_id
    WHERE holder.key IS NOT NULL OR p.node_id IS NULL AND $node = '' AND $script = ''
),
classified AS MATERIALIZED (
    SELECT d.*, split_part(regexp_replace(property, '^signal ', ''), ':', 1) AS variable,
        n.node_id IS NULL OR inherited IS NULL AND coalesce(list_contains(n.variables, variable), false) AS is_variable,
        NOT is_variable AND coalesce(list_has_any(inherits, l.classes), false) AS layout_only
    FROM named d
    LEFT JOIN both_nodes n ON n.side = d.side AND n.node_id = d.node_id
    LEFT JOIN (SELECT name, list(class) AS classes FROM layout GROUP BY name) l
        ON l.name = split_part(if(object_id IS NULL, property, regexp_replace(property, '^signal ', '')), ':', 1)
    -- Particles only advance while they are drawn, so `emitting` differs in a headless run.
    WHERE property <> 'emitting' AND property NOT IN (FROM late) OR is_variable
        OR list_has_any(inherits, CASE property WHEN 'size' THEN ['Control', 'Camera3D'] WHEN 'shape' THEN ['CollisionShape2D', 'CollisionShape3D'] ELSE [] END)
),
-- An object is left out if any of its names is. It is layout only if all of its paths are.
chosen AS (
    FROM (
        SELECT *, EXISTS (FROM ignored WHERE property GLOB pattern OR property GLOB 'signal ' || pattern) AS is_ignored
        FROM classified
        WHERE node_id IS NOT NULL OR NOT EXISTS (FROM ignored WHERE path GLOB pattern)
    )
    WINDOW same_value AS (PARTITION BY key, own_name, inherited)
    QUALIFY NOT bool_or(is_ignored) OVER same_value
        AND row_number() OVER (same_value ORDER BY frame, layout_only, depth, contains(property, '#'), length(path), path, property) = 1
)
SELECT d.frame, d.path AS node, d.property, d.was, d.now, nullif(d.layout_only, false) AS layout_only, '#' || object_id AS object
FROM chosen d
-- A node that only moves with its parent is left out, unless that would hide a difference in state.
WHERE NOT EXISTS (
    FROM classified above
    WHERE above.key = d.parent_key AND above.inherited = d.inherited AND above.frame <= d.frame
        AND above.layout_only <= d.layout_only
)
QUALIFY row_number() OVER (
    PARTITION BY d.layout_only
    ORDER BY d.frame, len(string_split(d.path, '/')), d.node_id, d.inherited NULLS LAST, d.depth, d.property
) <= 4
ORDER BY d.frame, len(string_split(d.path, '/')), d.node_id, d.inherited NULLS LAST, d.depth, d.property
