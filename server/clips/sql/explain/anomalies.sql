-- The anomalies of bodies and frames. These macros are stored in every clip. Each returns `frame`, `node_id` and `path`,
-- and some of `other`, `amount`, `extent` and `seconds`. If `other` leads to a member of an object, that is `member` of
-- `object_id`. A row with `looks_intended` has the marks of something that games do on purpose.
-- Distances are in metres, and `metre` converts them to pixels in 2D. A name in braces after a dollar sign is a threshold
-- from `server/core/src/causes/definitions.rs`.

-- The nodes and objects, each with one number as `owner`: its `node_id`, or its `object_id` with a minus sign. Its
-- variables are named by `path`, and by their names after `prefix`, such as `stats:`. `path` is the id of an object that
-- no node leads to.
CREATE MACRO owners() AS TABLE
SELECT node_id AS owner, node_id, NULL::INTEGER AS object_id, path, '' AS prefix FROM nodes
UNION ALL
SELECT
    -object_id, node_id, object_id,
    CASE WHEN node_id IS NULL THEN '#' || object_id ELSE path END, CASE WHEN node_id IS NULL THEN '' ELSE name || ':' END
FROM object_names;

-- A row for each change of a body or area, with how far it moved in that tick.
CREATE MACRO body_steps() AS TABLE
SELECT *, sqrt(dot_of(move, move)) AS step
FROM (
    SELECT
        t.*, n.path, n.parent_id, n.first_frame, n.last_frame,
        list_has_any(n.inherits, ['CharacterBody2D', 'CharacterBody3D']) AS is_character,
        list_has_any(n.inherits, ['RigidBody2D', 'RigidBody3D']) AS is_rigid,
        CASE n.dimensions WHEN 2 THEN ${PIXELS_PER_METRE} ELSE 1 END AS metre,
        CASE n.dimensions WHEN 2 THEN 1 ELSE -1 END AS down,
        (SELECT tick_rate FROM clip) AS tick_rate,
        {'x': x - lag(x) OVER own, 'y': y - lag(y) OVER own, 'z': z - lag(z) OVER own} AS move
    FROM transforms t JOIN nodes n USING (node_id)
    WHERE list_has_any(n.inherits, ['CollisionObject2D', 'CollisionObject3D']) AND isfinite(x + y + z)
    WINDOW own AS (PARTITION BY node_id ORDER BY frame)
);

-- NaN or infinity if a row of `properties` holds such a number, and otherwise NULL. JSON has these numbers as text.
CREATE MACRO non_finite_of(as_number, as_json, type_name) AS CASE
    WHEN NOT isfinite(as_number) THEN as_number
    WHEN as_json::VARCHAR ILIKE '[%"nan"%' AND type_name IS DISTINCT FROM 'PackedStringArray' THEN 'nan'::DOUBLE
    WHEN type_name IN ('Vector2', 'Vector3') AND as_json::VARCHAR ILIKE '%inf%' THEN 'inf'::DOUBLE
END;

-- Finds a property, `other`, whose value `amount` became NaN or infinite. A variable that starts at infinity does not
-- count. `intended` lists the variables in which scripts store such a value on purpose, as in ['res://a.gd:best=INF'].
CREATE MACRO anomaly_nan(intended := NULL) AS TABLE
WITH
    in_motion AS (
        SELECT node_id AS owner, min(frame) AS frame, arg_min(CASE WHEN isfinite(x + y + z) THEN 'velocity' ELSE 'position' END, frame) AS other,
            arg_min(x + y + z + velocity.x + velocity.y + velocity.z, frame) AS amount
        FROM transforms WHERE NOT isfinite(x + y + z + velocity.x + velocity.y + velocity.z) GROUP BY node_id
    ),
    non_finite AS (
        SELECT node_id AS owner, min(frame) AS frame, name, non_finite_of(number, json, value_type) AS amount
        FROM node_properties WHERE amount IS NOT NULL GROUP BY node_id, name, amount
        UNION ALL
        SELECT -object_id, min(frame), name, non_finite_of(number, json, value_type) AS amount
        FROM members WHERE amount IS NOT NULL GROUP BY object_id, name, amount
    ),
    with_earlier_value AS (
        SELECT f.owner, f.name, f.frame FROM non_finite f JOIN node_properties p ON p.node_id = f.owner AND p.name = f.name AND p.frame < f.frame
        UNION ALL
        SELECT f.owner, f.name, f.frame FROM non_finite f JOIN members m ON m.object_id = -f.owner AND m.name = f.name AND m.frame < f.frame
    ),
    in_properties AS (
        SELECT owner, min(f.frame), f.name, arg_min(amount, f.frame)
        FROM non_finite f LEFT JOIN nodes n ON n.node_id = owner LEFT JOIN objects o ON o.object_id = -owner
        WHERE NOT coalesce(
                list_contains(intended::VARCHAR[], coalesce(n.script, o.script) || ':' || f.name || CASE WHEN isnan(amount) THEN '=NAN' ELSE '=INF' END),
                false
            )
            AND (isnan(amount) OR list_contains(coalesce(n.variables, o.variables), f.name)
                AND EXISTS (FROM with_earlier_value e WHERE e.owner = f.owner AND e.name = f.name AND e.frame = f.frame))
        GROUP BY owner, f.name
    )
SELECT f.frame, w.node_id, w.path, prefix || f.other AS other, f.amount, object_id, f.other AS member
FROM (FROM in_motion UNION ALL FROM in_properties) f JOIN owners() w USING (owner) LEFT JOIN nodes n ON n.node_id = owner
WHERE NOT EXISTS (FROM in_motion up WHERE up.owner = n.parent_id AND up.frame <= f.frame);

-- Finds an error of a script or of the engine, whose message is `other`. It was logged `times` times, and first at
-- `frame`, by `line` of `file` with `stack`. Messages that differ only in their numbers count as one. So do those that one
-- line first logs in one frame, of which there are `amount`. An error that only a game without a window has looks intended.
CREATE MACRO anomaly_script_error() AS TABLE
WITH alike AS (
    SELECT
        file, line, min(frame) AS frame, min(turn) AS place, arg_min(message, turn) AS message, arg_min(stack, turn) AS stack,
        sum(count) AS times
    -- In the clip `other`, `logs` is a view, which has no `rowid`.
    FROM (SELECT *, row_number() OVER () AS turn FROM logs) WHERE level = 'error'
    GROUP BY file, line, regexp_replace(message, '-?\d+', '', 'g')
)
SELECT
    frame, NULL::INTEGER AS node_id, NULL::VARCHAR AS path, arg_min(message, place) AS other, count(*) AS amount,
    arg_min(times, place)::BIGINT AS times, file, line, arg_min(stack, place) AS stack,
    (SELECT headless FROM clip)
        AND bool_and(contains(message, 'by this display server') OR coalesce(contains(file, '/dummy/') AND NOT starts_with(file, 'res://'), false))
        AS looks_intended
FROM alike GROUP BY frame, file, line;

-- Finds a body that moved `amount` in one tick and passed through the obstacle `other`, which is `extent` thick.
CREATE MACRO anomaly_tunnelling() AS TABLE FROM crossings(NULL, NULL);

-- Finds a body that fell out of the level: from `frame` it fell for `seconds`, speeding up, to `amount` below all known
-- ground. `other` is the agent's action that put it in the air, if any. A rigid body that the game frees later is taken
-- to be debris, and does not count.
CREATE MACRO anomaly_fell_out() AS TABLE
WITH
    falls AS (
        SELECT
            node_id, path, metre, down, min(frame) AS frame, count(*) / tick_rate AS seconds, max(y * down) AS depth,
            max(move.y * down) FILTER (NOT is_moved_by_agent) * tick_rate AS top_speed,
            arg_min(move.y * down, frame) FILTER (NOT is_moved_by_agent) * tick_rate AS first_speed,
            max(frame) FILTER (is_moved_by_agent AND step > metre + 3 * sqrt(dot_of(velocity, velocity)) / tick_rate) AS moved_by_agent_at
        FROM (
            SELECT *, frame - row_number() OVER (PARTITION BY node_id ORDER BY frame) AS run,
                frame IN (SELECT frame FROM agent_frames()) AS is_moved_by_agent
            FROM body_steps()
            WHERE move.y * down > 0 AND (is_character OR is_rigid AND last_frame = (SELECT last_frame FROM clip))
        )
        GROUP BY node_id, path, metre, down, tick_rate, run
    ),
    ground AS (
        SELECT CASE b.dimensions WHEN 2 THEN 1 ELSE -1 END AS side, centre.y * side + reach.y AS depth
        FROM shape_boxes() b JOIN nodes n ON n.node_id = b.body_id
        WHERE list_has_any(n.inherits, ['StaticBody2D', 'StaticBody3D'])
        -- A tile map's extent is not recorded, so every place where a character stood counts as ground.
        UNION ALL
        SELECT s.down, s.y * s.down
        FROM body_steps() s JOIN engine_properties() p USING (node_id)
        WHERE p.name = 'on_floor' AND p.number = 1 AND s.frame BETWEEN p.frame AND p.end_frame
    )
SELECT
    frame, node_id, path, seconds, f.depth - coalesce(g.depth, 0) AS amount,
    (
        SELECT max(action) FROM agent_frames() a
        WHERE a.frame = f.moved_by_agent_at OR f.frame - a.frame BETWEEN 0 AND 2 AND action IN ('teleport', 'spawn_node')
    ) AS other
FROM falls f LEFT JOIN (SELECT side, max(depth) AS depth FROM ground GROUP BY side) g ON g.side = f.down
WHERE seconds >= ${FALL_SECONDS} AND top_speed > 8 * metre AND top_speed > 1.5 * first_speed AND amount > ${FALL_METRES} * metre;

-- Finds a character that did not move for `seconds`, although its speed was `amount`, or that stood against a wall on
-- its way to the target of the navigation agent `other`. A character that only pushes against an obstacle does not
-- count, because it keeps its velocity there if it is floating or uses move_and_collide.
CREATE MACRO anomaly_stuck() AS TABLE
WITH
    stays AS (
        SELECT
            node_id, path, metre, min(frame) AS frame, max(end_frame) AS end_frame,
            (max(end_frame) - min(frame)) / tick_rate AS seconds,
            min(sqrt(dot_of(velocity, velocity))) FILTER (is_still OR end_frame > frame) AS amount,
            arg_max(velocity, frame) AS push
        FROM (
            SELECT *, coalesce(step * tick_rate < 0.05 * metre, true) AS is_still,
                count(*) FILTER (NOT is_still) OVER (PARTITION BY node_id ORDER BY frame) AS run
            FROM body_steps() WHERE is_character
        )
        GROUP BY node_id, path, metre, tick_rate, run
        HAVING seconds >= ${STUCK_SECONDS} AND bool_and(visible)
    ),
    waiting AS (
        SELECT s.node_id, s.frame, any_value(agent.path) AS other
        FROM stays s
        JOIN nodes agent ON agent.parent_id = s.node_id AND agent.class LIKE 'NavigationAgent%'
        JOIN engine_properties() wall ON wall.node_id = s.node_id AND wall.name = 'on_wall' AND wall.number = 1
            AND wall.frame <= s.frame + 10 AND wall.end_frame >= s.end_frame - 10
        WHERE NOT EXISTS (
            FROM events e WHERE e.node_id = agent.node_id AND e.kind = 'signal' AND e.frame BETWEEN s.frame - 10 AND s.end_frame
        )
        GROUP BY ALL
    ),
    pushing AS (FROM stays WHERE isfinite(amount) AND amount > 0.5 * metre),
    boxes AS (FROM shape_boxes() WHERE EXISTS (FROM pushing)),
    leaning AS (
        SELECT s.node_id, s.frame
        FROM pushing s JOIN nodes n USING (node_id) JOIN node_properties p ON p.node_id = s.node_id AND s.end_frame BETWEEN p.frame AND p.end_frame
        -- A script variable of the same name hides the engine's value, which may then be true.
        WHERE (p.number = 1 OR list_contains(n.variables, p.name))
            AND (p.name IN ('on_wall', 'on_ceiling') OR p.name = 'on_floor' AND sqrt(push.x ** 2 + push.z ** 2) < 0.5 * metre)
        UNION ALL
        -- The character's box does not overlap another body's box, but would do so 0.1 m further on.
        SELECT s.node_id, s.frame
        FROM (SELECT *, 0.1 * metre / sqrt(dot_of(push, push)) AS nudge FROM pushing) s
        JOIN boxes own ON own.body_id = s.node_id AND s.end_frame BETWEEN own.frame AND own.end_frame
        JOIN boxes b ON b.body_id <> s.node_id AND s.end_frame BETWEEN b.frame AND b.end_frame
        JOIN nodes n ON n.node_id = b.body_id AND list_has_any(n.inherits, ['PhysicsBody2D', 'PhysicsBody3D'])
        WHERE depth_of(own.centre, own.reach, b.centre, b.reach) < 0.02 * metre
            AND depth_of(
                own.centre, own.reach, offset_of(b.centre, {'x': push.x * nudge, 'y': push.y * nudge, 'z': push.z * nudge}), b.reach
            ) > 0.04 * metre
    )
SELECT frame, node_id, path, other, amount, seconds
FROM stays s LEFT JOIN waiting USING (node_id, frame)
WHERE (other IS NOT NULL OR (node_id, frame) IN (SELECT (node_id, frame) FROM (SELECT node_id, frame FROM pushing EXCEPT FROM leaning)))
    AND NOT EXISTS (FROM frames f WHERE f.paused AND f.frame BETWEEN s.frame AND s.end_frame)
    -- A body seems to stand still from one sample to the next.
    AND NOT EXISTS (FROM gaps g WHERE g.frame <= s.end_frame AND g.end_frame >= s.frame
        AND (g.reason IN ('overrun', 'lost') OR 2 * greatest(g.active_stride, g.quiet_stride) > s.end_frame - s.frame));

-- Finds a body that reversed its direction on every tick for `seconds`, moving `amount` each time.
CREATE MACRO anomaly_jitter() AS TABLE
WITH
    turns AS (
        SELECT * FROM body_steps()
        WINDOW own AS (PARTITION BY node_id ORDER BY frame)
        QUALIFY step > 0.005 * metre AND dot_of(move, (lag(move) OVER own)) < 0
    ),
    stretches AS (
        SELECT node_id, path, parent_id, min(frame) AS frame, count(*) / tick_rate AS seconds, median(step) AS amount
        FROM (SELECT *, frame - row_number() OVER (PARTITION BY node_id ORDER BY frame) AS run FROM turns)
        GROUP BY node_id, path, parent_id, tick_rate, run
        HAVING count(*) >= 20 AND seconds >= ${JITTER_SECONDS}
    )
SELECT frame, node_id, path, amount, seconds FROM stretches s
WHERE NOT EXISTS (FROM stretches up WHERE up.frame = s.frame AND starts_with(s.path, up.path || '/'));

-- Finds a visible body that jumped `amount` in one tick, over ten times as far as in the ticks before and after. It looks
-- intended if it has a mark of a respawn, a portal or a ride.
CREATE MACRO anomaly_teleport() AS TABLE
WITH jumps AS (
    SELECT
        frame, node_id, parent_id, path, step AS amount, metre, move,
        sqrt(dot_of(velocity, velocity)) = 0 AND lag(dot_of(velocity, velocity)) OVER own > 0 AS has_stopped,
        abs(x - first_value(x) OVER own) + abs(y - first_value(y) OVER own) + abs(z - first_value(z) OVER own) < 0.5 * metre AS is_at_start
    FROM body_steps()
    WHERE is_character OR is_rigid
    WINDOW own AS (PARTITION BY node_id ORDER BY frame)
    QUALIFY step > 2 * metre AND frame > first_frame + 2 AND visible AND lag(visible) OVER own
        AND step > 10 * greatest(coalesce(lag(step) OVER own, 0), coalesce(lead(step) OVER own, 0))
        AND step > 3 * sqrt(dot_of(velocity, velocity)) / tick_rate
)
SELECT
    frame, node_id, path, amount,
    coalesce(has_stopped, false) OR is_at_start
        -- Its parent carried it.
        OR EXISTS (
            FROM transforms was JOIN transforms now ON now.node_id = was.node_id AND now.frame = was.end_frame + 1
            WHERE now.node_id = j.parent_id AND now.frame = j.frame
                AND abs(now.x - was.x - j.move.x) + abs(now.y - was.y - j.move.y) + abs(now.z - was.z - j.move.z) < 0.5 * j.metre
        )
        -- It changed its state, its lives or its layers in the same tick.
        OR EXISTS (
            FROM node_properties p JOIN nodes n USING (node_id)
            WHERE p.node_id = j.node_id AND p.end_frame = j.frame - 1 AND p.frame < p.end_frame AND p.value_type IN ('bool', 'int', 'String')
                AND (list_contains(n.variables, p.name) OR starts_with(p.name, 'collision_'))
        )
        -- It had just entered an area.
        OR EXISTS (FROM events e WHERE e.kind = 'area_enter' AND e.other_id = j.node_id AND j.frame - e.frame BETWEEN 0 AND 2)
        AS looks_intended
FROM jumps j
WHERE j.frame NOT IN (SELECT frame FROM agent_frames())
    AND NOT EXISTS (FROM gaps g WHERE j.frame BETWEEN g.frame AND g.end_frame + 1
        AND (g.reason IN ('overrun', 'lost') OR greatest(g.active_stride, g.quiet_stride) > 10))
    AND NOT EXISTS (FROM jumps up WHERE up.frame = j.frame AND starts_with(j.path, up.path || '/'));

-- Finds nodes that pile up: over `seconds`, `amount` nodes of the kind `other` were added under `path`, and only
-- `extent` of them were removed.
CREATE MACRO anomaly_node_leak() AS TABLE
SELECT
    min(n.first_frame) AS frame, up.node_id, up.path, coalesce(n.scene, n.script, n.class) AS other,
    count(*) AS amount, count(*) FILTER (n.last_frame < c.last_frame) AS extent,
    (max(n.first_frame) - min(n.first_frame)) / c.tick_rate AS seconds
FROM nodes n JOIN nodes up ON up.node_id = n.parent_id, clip c
WHERE n.first_frame > greatest(c.first_frame, up.first_frame)
GROUP BY up.node_id, up.path, other, c.tick_rate, c.last_frame
HAVING amount >= 50 AND extent * 10 < amount AND seconds >= 5
    AND count(DISTINCT n.first_frame // c.tick_rate) >= 5 AND max(n.first_frame) > c.last_frame - 5 * c.tick_rate;

-- Finds a leak of nodes outside the tree: over `seconds` their number grew by `amount`, and never fell for long.
CREATE MACRO anomaly_orphan_leak() AS TABLE
SELECT min(frame) AS frame, NULL::INTEGER AS node_id, NULL::VARCHAR AS path, max(fewest) - min(fewest) AS amount, sum(seconds) AS seconds
FROM (
    SELECT min(frame) AS frame, min(orphan_count) AS fewest, (max(time_ms) - min(time_ms)) / 1000 AS seconds,
        fewest - lag(fewest) OVER (ORDER BY fifth) AS growth
    FROM (SELECT *, ntile(5) OVER (ORDER BY frame) AS fifth FROM frames)
    GROUP BY fifth
)
HAVING count(*) FILTER (growth > 0) >= 3 AND min(growth) >= 0 AND amount >= 20;

-- Finds a tick that took `amount` ms, when the median is `extent`. A short stall counts only if it repeats, about every
-- `seconds`. The first ticks of a scene do not count, because they include its loading. A tick that builds a third of
-- the tree loads a screen or a level too, and looks intended.
CREATE MACRO anomaly_hitch() AS TABLE
WITH
    stalls AS (
        SELECT
            frame, tick_ms - sample_ms AS amount, usual, slow, tick_rate, coalesce(added > greatest(100, node_count / 3), false) AS looks_intended,
            frame - lag(frame) OVER (PARTITION BY looks_intended ORDER BY frame) AS pause
        FROM frames f LEFT JOIN (SELECT first_frame AS frame, count(*) AS added FROM nodes GROUP BY first_frame) USING (frame),
            (SELECT median(tick_ms) AS usual, quantile_cont(tick_ms, 0.95) AS slow FROM frames), (SELECT tick_rate FROM clip)
        WHERE amount > greatest(40, 2000 / tick_rate, 3 * usual) AND frame > 10
            AND frame NOT IN (SELECT frame FROM agent_frames())
            AND NOT EXISTS (FROM events e WHERE e.kind = 'scene_changed' AND f.frame BETWEEN e.frame - 2 AND e.frame + 10)
    ),
    period AS (
        SELECT CASE WHEN count(*) >= 4 AND median(pause / tick_rate) <= 10 THEN median(pause / tick_rate) END AS seconds, looks_intended
        FROM stalls GROUP BY looks_intended
    )
SELECT frame, NULL::INTEGER AS node_id, NULL::VARCHAR AS path, amount, usual AS extent, seconds, looks_intended
FROM stalls JOIN period USING (looks_intended)
WHERE seconds IS NOT NULL OR amount > greatest(100, 3 * slow);

-- Finds a period of `seconds` of game time in which the median tick took `amount` ms. That is more than 1.5 times
-- `extent`, the time that a tick may take if the game is to run at full speed.
CREATE MACRO anomaly_slow() AS TABLE
WITH slow_seconds AS (
    SELECT second, min(frame) AS frame, count(*) / tick_rate AS seconds, median(tick_ms - sample_ms) AS amount, 1000 / tick_rate AS extent
    FROM (SELECT *, frame // tick_rate AS second FROM frames, (SELECT tick_rate FROM clip))
    GROUP BY second, tick_rate
    HAVING least(amount, avg(tick_ms - sample_ms)) > 1.5 * extent
)
SELECT min(frame) AS frame, NULL::INTEGER AS node_id, NULL::VARCHAR AS path, median(amount) AS amount, extent, sum(seconds) AS seconds
FROM (SELECT *, second - row_number() OVER (ORDER BY second) AS run FROM slow_seconds)
GROUP BY run, extent
HAVING sum(seconds) >= 2;
