
-- The anomalies of variables. These macros are stored in every clip, and have the columns that anomalies.sql describes.

-- The length of an array or a dictionary, including the items that the recording cut off.
CREATE MACRO length_of(as_json) AS
    CASE WHEN json_type(as_json) = 'ARRAY' THEN json_array_length(as_json)::BIGINT ELSE len(json_keys(as_json)) END
    + coalesce(try_cast(regexp_extract(as_json::VARCHAR, '<cut: (\d+) more (items|keys)>"[\]}]$', 1) AS BIGINT) - 1, 0);

-- The rows of the script variables of nodes and objects that have at least `least_rows` rows, with a container's length
-- or a number's magnitude as `size`. `owner` is explained at `owners()`.
CREATE MACRO variable_rows(least_rows := 1) AS TABLE
WITH
    of_nodes AS (
        SELECT node_id AS owner, p.* EXCLUDE (node_id), n.script
        FROM node_properties p JOIN nodes n USING (node_id)
        SEMI JOIN (SELECT node_id, name FROM node_properties GROUP BY ALL HAVING count(*) >= least_rows) USING (node_id, name)
        WHERE list_contains(n.variables, split_part(p.name, ':', 1))
    ),
    of_objects AS (
        SELECT -object_id AS owner, m.* EXCLUDE (object_id), o.script
        FROM members m JOIN objects o USING (object_id)
        SEMI JOIN (SELECT object_id, name FROM members GROUP BY ALL HAVING count(*) >= least_rows) USING (object_id, name)
    )
SELECT
    *, coalesce(value_type IN ('Array', 'Dictionary'), false) AS is_container,
    CASE WHEN is_container THEN length_of(json) ELSE abs(number) END AS size
FROM (FROM of_nodes UNION ALL BY NAME FROM of_objects)
WHERE value_type IS DISTINCT FROM 'bool';

-- Finds an object pool that ran empty: all `amount` items were taken from the array `other`, and none was returned. If
-- `other` is null, the pool consists of hidden children, which were shown one by one and are still moving. `pools`
-- lists the arrays to check, as in ['res://a.gd:bullets'].
CREATE MACRO anomaly_pool_drains(pools := NULL) AS TABLE
WITH drained AS (
    SELECT max(frame) AS frame, owner, name, max(size) AS amount
    FROM (
        SELECT *, size - lag(size) OVER own AS change, row_number() OVER own AS place FROM variable_rows(least_rows := 5)
        WHERE is_container AND list_contains(pools::VARCHAR[], script || ':' || name)
        WINDOW own AS (PARTITION BY owner, name ORDER BY frame)
    )
    GROUP BY owner, name
    HAVING count(*) FILTER (change < 0) >= 4 AND arg_max(size, frame) = 0
        AND coalesce(max(place) FILTER (change > 0), 0) < min(place) FILTER (change < 0)
        -- A pool holds objects or their ids. An array of texts or vectors is a queue, which is meant to run empty.
        AND bool_or(regexp_full_match(json ->> 0, '\d+|<\w+>|\{"object":.*') OR (json ->> 0) IN (SELECT path FROM nodes))
)
SELECT frame, node_id, path, prefix || name AS other, amount, object_id, name AS member FROM drained JOIN owners() USING (owner)
UNION ALL BY NAME
SELECT max(shown) AS frame, up.node_id, up.path, NULL AS other, count(*) AS amount
FROM (
    SELECT node_id, min(frame) FILTER (visible) AS shown, max(frame) FILTER (NOT visible) AS hidden, max(frame) AS moved
    FROM transforms
    WHERE node_id IN (SELECT node_id FROM nodes WHERE scene IS NOT NULL OR script IS NOT NULL)
    GROUP BY node_id
) JOIN nodes n USING (node_id) JOIN nodes up ON up.node_id = n.parent_id
GROUP BY up.node_id, up.path, coalesce(n.scene, n.script)
HAVING count(DISTINCT shown) >= 5 AND bool_and(coalesce(hidden < shown, false))
    AND min(moved) = (SELECT last_frame FROM clip) AND min(shown) < (SELECT last_frame - 3 * tick_rate FROM clip);

-- Finds a variable, `other`, that grew from `extent` to `amount` over `seconds`, never fell, and is still growing.
-- Clocks and scores only grow too, so a number counts only if it grows ever faster, is a velocity, or is listed in
-- `speeds`, as in ['res://a.gd:fall']. A small container that grows only now and then looks intended, as a history or a
-- register, unless it holds freed objects.
CREATE MACRO anomaly_only_grows(speeds := NULL) AS TABLE
WITH
    sizes AS (
        SELECT
            owner, name, is_container, frame, size, list_contains(speeds::VARCHAR[], script || ':' || name) AS is_speed,
            contains(json, '"<freed>"') AS is_freed
        FROM variable_rows(least_rows := 21) WHERE isfinite(size)
        UNION ALL
        SELECT node_id, 'velocity', false, frame, sqrt(dot_of(velocity, velocity)), true, false
        FROM body_steps() WHERE is_character AND step * tick_rate < 0.05 * metre
    ),
    growing AS (
        SELECT owner, name, bool_or(is_container) AS is_container, bool_or(is_speed) AS is_speed, min(frame) AS frame, max(size) AS amount,
            min(size) AS extent, median(size) AS halfway, (max(frame) - min(frame)) / (SELECT tick_rate FROM clip) AS seconds,
            count(*) FILTER (change > 0) / (max(frame) - min(frame)) AS share_of_ticks, bool_or(is_freed) AS has_freed
        FROM (SELECT *, size - lag(size) OVER (PARTITION BY owner, name ORDER BY frame) AS change FROM sizes)
        GROUP BY owner, name
        HAVING min(change) >= 0 AND count(*) FILTER (change > 0) >= 20
            AND max(frame) FILTER (change > 0) > (SELECT last_frame - 2 * tick_rate FROM clip)
    )
SELECT
    frame, node_id, path, prefix || name AS other, amount, extent, seconds, object_id, name AS member,
    is_container AND share_of_ticks < 0.25 AND amount < 1000 AND NOT has_freed AS looks_intended
FROM growing JOIN owners() USING (owner)
WHERE seconds >= 5 AND CASE
    WHEN is_container THEN amount - extent >= 100
    WHEN is_speed THEN amount > 1.8 * halfway AND amount > 10 * extent
    ELSE amount > 20 * halfway AND halfway > 0
END;

-- Finds a property, `other`, that switched between two values on every tick for `seconds`, or an animation that was
-- changed at least twice in each tick. It looks intended if it is a timer, which loses one tick and is reset.
CREATE MACRO anomaly_fight() AS TABLE
WITH
    held AS (
        SELECT owner, name, frame, end_frame, number, hash(number, text, json) AS digest FROM variable_rows(least_rows := 30)
        UNION ALL
        SELECT node_id, name, frame, end_frame, number, hash(number, text, json) FROM engine_properties()
        WHERE name IN ('animation', 'current_animation', 'modulate', 'text')
    ),
    flips AS (
        (
            -- `lag` with an offset is stored in a form that the 1.x CLIs cannot run.
            SELECT owner, name, frame, number
            FROM (SELECT *, lag(digest) OVER (PARTITION BY owner, name ORDER BY frame) AS previous FROM held WHERE frame = end_frame)
            QUALIFY digest <> previous AND digest = lag(previous) OVER (PARTITION BY owner, name ORDER BY frame)
        )
        UNION ALL
        SELECT node_id, CASE name WHEN 'animation_started' THEN 'current_animation' ELSE 'animation' END, frame, NULL FROM events
        WHERE kind = 'signal' AND name IN ('animation_started', 'animation_changed') AND node_id IS NOT NULL
        GROUP BY node_id, name, frame HAVING count(*) > 1
    ),
    fights AS (
        SELECT min(frame) AS frame, owner, name, count(*) AS ticks, max(number) - min(number) AS swing
        FROM (SELECT *, frame - row_number() OVER (PARTITION BY owner, name ORDER BY frame) AS run FROM flips)
        GROUP BY owner, name, run
        HAVING ticks >= 30
    )
SELECT
    frame, node_id, path, prefix || name AS other, ticks / tick_rate AS seconds, object_id, name AS member,
    coalesce(abs(swing * tick_rate - 1) < 0.01, false) AS looks_intended
FROM fights JOIN owners() USING (owner) CROSS JOIN (SELECT tick_rate FROM clip);
