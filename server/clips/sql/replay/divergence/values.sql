-- The second part finds the first frame in which each of those values really differs.
unequal_nodes AS MATERIALIZED (
    SELECT side, node_id, key, is_body, name_hash, frame AS unequal_from FROM owners JOIN unequal USING (key)
),
-- Values are compared without their types, which a clip of format 1 lacks.
unequal_variables AS MATERIALIZED (
    SELECT v.side, key, v.node_id, name, frame, end_frame, number, text, json, value_type, held_id, is_by_path,
        coalesce(json, to_json(text), to_json(number), 'null'::JSON)::VARCHAR AS untyped
    FROM variables v
    JOIN unequal_nodes u ON u.side = v.side AND u.node_id = v.node_id AND u.name_hash = hash(v.name)
    WHERE end_frame >= unequal_from - 1
),
-- The parts of a transform are compared apart, since a Control's position is layout and its visibility is state.
unequal_poses AS MATERIALIZED (
    SELECT side, key, node_id, frame, end_frame, x, y, z, rotation, scale, visible,
        -- Only a body's own velocity is compared. Any other is computed from positions, and is an average over a gap.
        if(is_body AND NOT (FROM has_gaps), velocity, NULL) AS velocity
    FROM poses JOIN (FROM unequal_nodes WHERE name_hash = hash('')) USING (side, node_id)
    WHERE end_frame >= unequal_from - 1
),
-- Before format 4, an object was its file or its engine class in angle brackets, and several could not be told apart
-- as the keys of a dictionary.
alike_variables AS (
    SELECT * REPLACE (if(has_old_clip.it, regexp_replace(
        regexp_replace(untyped, '\{"object":"#\d+","class":"[^"]*","resource_path":("[^"]*")\}', '\1', 'g'),
        '\{"object":"#\d+","class":"[^"]*"\}|"<[A-Z]\w*>"', '"<>"', 'g'
    ), untyped) AS untyped)
    FROM unequal_variables CROSS JOIN has_old_clip
    WHERE NOT (has_old_clip.it AND contains(untyped, '{\"object\":'))
),
-- The engine's counters, and the ids of objects other than nodes, are left out.
plain_variables AS MATERIALIZED (
    SELECT side, key, name, frame, end_frame, is_by_path, CASE WHEN json IS NULL AND text IS NULL THEN untyped ELSE regexp_replace(
        regexp_replace(untyped, '(@|RID\(|"object\\*":\\*"#)\d+|#-?\d+(>)|-92\d{17}|' || $folders, '\1\2', 'g'),
        $secrets, '<secret>', 'g'
    ) END AS plain
    FROM alike_variables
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
    -- A row that begins in its clip's first frame may hold an older sample, and so may one that begins with a path.
    SELECT side, key, name, if(is_by_path OR frame = first_frame AND frame > 1, NULL, frame) AS sampled,
        greatest(frame, $from) AS frame, end_frame, digest
    FROM (
        SELECT side, key, '' AS name, frame, end_frame, hash(x, y, z, rotation, scale, velocity) AS digest, false AS is_by_path
        FROM unequal_poses
        UNION ALL
        SELECT side, key, ':visible', frame, end_frame, hash(visible), false FROM unequal_poses
        UNION ALL
        SELECT side, key, name, frame, end_frame, hash(regexp_replace(plain, '(^|[\[,:])\d{9,}', '\1', 'g'), ids), is_by_path
        FROM plain_variables LEFT JOIN long_numbers USING (side, key, name, frame)
    )
    JOIN first_frames USING (side)
),
unmatched AS MATERIALIZED (
    SELECT DISTINCT key, name, unnest([frame, if(next_complete <= $to, next_complete, frame)]) AS frame
    FROM (SELECT key, name, frame FROM readings GROUP BY key, name, frame, digest HAVING count(*) = 1)
    LEFT JOIN gap_frames USING (frame)
),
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
