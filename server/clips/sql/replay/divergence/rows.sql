-- Finds the first differences between this clip (side 0) and `other` (side 1) from frame $from to $to: up to four in the
-- game's state, and up to four in layout or decoration. Each row names a node and a property or member, with its value in this
-- clip as `was` and its value in `other` as `now`.
-- $ignore lists globs of the node paths and property names to leave out.
-- $node and $script choose the nodes to compare, unless they are empty.
-- $layout lists the engine properties that are layout or decoration, each as its `class` and its `name`.
-- $folders matches the folders of res:// and user://, which differ between a game and its private copies.
-- $late lists the engine properties that one of the runs may have recorded late, which are mostly left out.
-- $secrets matches the known secrets, because one run may have masked a secret that the other did not know yet.
-- $last_shared_id is null unless `other` is a replay of this clip. Its objects then have this clip's ids, except for
-- those that are above this id and below $replay_ids_end. Without it, objects are compared through their holders' paths.
-- $only_gap_samples says that the checksums agree in these frames and that `other` has no gaps. All that is left to
-- compare is then what this clip sampled within its gaps.
-- This is the first of the query's three parts. It pairs the nodes and objects, and finds the values that may differ.
WITH
ignored AS (SELECT unnest($ignore::JSON::VARCHAR[]) AS pattern),
late AS (SELECT unnest($late::JSON::VARCHAR[]) AS name),
layout AS (SELECT unnest($layout::JSON::STRUCT(class VARCHAR, name VARCHAR)[], recursive := true)),
has_old_clip AS (SELECT least((SELECT format_version FROM clip), (SELECT format_version FROM other.clip)) < 4 AS it),
first_frames AS (SELECT 0 AS side, first_frame FROM clip UNION ALL SELECT 1, first_frame FROM other.clip),
gap_frames AS MATERIALIZED (
    SELECT frame, in_was, in_now, max(frame) OVER (PARTITION BY gap) + 1 AS next_complete
    FROM (
        SELECT frame, bool_or(side = 0) AS in_was, bool_or(side = 1) AS in_now, frame - row_number() OVER (ORDER BY frame) AS gap
        FROM (
            SELECT side, unnest(generate_series(greatest(frame, $from - 1), least(end_frame, $to)))::INTEGER AS frame
            FROM (SELECT 0 AS side, * FROM gaps UNION ALL BY NAME SELECT 1 AS side, * FROM other.gaps)
            WHERE reason IN ('budget', 'interval', 'overrun', 'lost')
        )
        GROUP BY frame
    )
),
has_gaps AS (SELECT EXISTS (FROM gap_frames WHERE frame >= $from) AS it),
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
shared_objects AS MATERIALIZED (
    SELECT object_id FROM objects SEMI JOIN other.objects USING (object_id)
    WHERE $last_shared_id IS NOT NULL AND (object_id <= $last_shared_id OR object_id >= $replay_ids_end)
),
-- Everything that has values. An object has its id with a minus sign, and the static variables have 0.
owners AS MATERIALIZED (
    SELECT side, node_id, key, is_body FROM keyed
    UNION ALL
    SELECT side, -object_id, hash(-object_id), false FROM (FROM shared_objects UNION ALL SELECT 0) CROSS JOIN first_frames
),
poses AS NOT MATERIALIZED (
    FROM (SELECT 0 AS side, * FROM transforms UNION ALL BY NAME SELECT 1 AS side, * FROM other.transforms)
    WHERE end_frame >= $from AND frame <= $to
),
-- What a place holds is a value whose name starts with '#'. An object that is not shared equals any other such object.
places AS NOT MATERIALIZED (
    SELECT side, frame, end_frame, coalesce(node_id, -holder_id, 0) AS node_id, '#' || concat_ws(':', script, name) AS name,
        coalesce(shared.object_id, 0)::DOUBLE AS number, h.object_id AS held_id
    FROM (SELECT 0 AS side, * FROM holders UNION ALL BY NAME SELECT 1 AS side, * FROM other.holders) h
    LEFT JOIN shared_objects shared ON shared.object_id = h.object_id
    WHERE $last_shared_id IS NOT NULL AND NOT contains(name, '@')
),
variables AS NOT MATERIALIZED (
    FROM (
        SELECT 0 AS side, * FROM node_properties
        UNION ALL BY NAME SELECT 1 AS side, * FROM other.node_properties
        UNION ALL BY NAME SELECT 0 AS side, -object_id AS node_id, * EXCLUDE (object_id) FROM members WHERE $last_shared_id IS NOT NULL
        UNION ALL BY NAME SELECT 1 AS side, -object_id AS node_id, * EXCLUDE (object_id) FROM other.members WHERE $last_shared_id IS NOT NULL
        UNION ALL BY NAME SELECT 0 AS side, true AS is_by_path, * FROM held_members WHERE $last_shared_id IS NULL
        UNION ALL BY NAME SELECT 1 AS side, true AS is_by_path, * FROM other.held_members WHERE $last_shared_id IS NULL
        UNION ALL BY NAME FROM places
    )
    WHERE end_frame >= $from AND frame <= $to
),
-- Nearly all rows are the same in both runs, so they are dropped here by a cheap hash. The costly steps of the next part
-- see only the values that remain. A transform has the name ''.
digests AS NOT MATERIALIZED (
    SELECT side, key, name_hash, greatest(v.frame, $from) AS frame, end_frame, g.next_complete,
        hash(held, if(is_body AND NOT (FROM has_gaps), moving, 0)) AS digest,
        v.frame = g.frame AND if(side = 0, in_was, in_now) AS is_sampled_in_gap
    FROM (
        SELECT side, node_id, hash('') AS name_hash, frame, end_frame, hash(x, y, z, rotation, scale, visible) AS held,
            hash(velocity) AS moving
        FROM poses
        UNION ALL
        SELECT side, node_id, hash(name), frame, end_frame, hash(number, text, json), 0 FROM variables
    ) v
    JOIN owners USING (side, node_id)
    LEFT JOIN gap_frames g ON g.frame = greatest(v.frame, $from)
),
hashed AS MATERIALIZED (FROM digests WHERE NOT $only_gap_samples),
gap_samples AS MATERIALIZED (
    FROM (FROM hashed UNION ALL FROM digests WHERE $only_gap_samples AND side = 0) WHERE is_sampled_in_gap
),
counterparts AS NOT MATERIALIZED (
    SELECT hash(1 - side, key, name_hash, digest) AS sought, frame, end_frame
    FROM (FROM hashed UNION ALL FROM digests WHERE $only_gap_samples AND side = 1)
),
-- A value that keeps coming back would meet many rows in a join by range, so those of the same frame are matched first.
late_samples AS MATERIALIZED (
    FROM (SELECT key, name_hash, frame, hash(side, key, name_hash, digest) AS sought FROM gap_samples)
    ANTI JOIN counterparts USING (sought, frame)
),
unequal AS MATERIALIZED (
    SELECT key, name_hash, min(frame) AS frame
    FROM (
        -- A row that begins in a gap is compared in the next frame that both runs sampled in full.
        SELECT any_value(key) AS key, any_value(name_hash) AS name_hash, any_value(complete) AS frame
        FROM (SELECT *, coalesce(next_complete, frame) AS complete FROM hashed)
        WHERE complete <= least(end_frame, $to)
        GROUP BY hash(key, name_hash, complete, digest)
        HAVING count(*) = 1
        UNION ALL
        SELECT key, name_hash, frame
        FROM late_samples s ANTI JOIN counterparts c ON c.sought = s.sought AND s.frame BETWEEN c.frame AND c.end_frame
    )
    GROUP BY ALL
),
