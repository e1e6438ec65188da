
-- The anomalies of variables. These macros are stored in every clip, and have the columns that anomalies.sql describes.

-- The length of an array or a dictionary, including the items that the recording cut off.
CREATE MACRO length_of(as_json) AS
    CASE WHEN json_type(as_json) = 'ARRAY' THEN json_array_length(as_json)::BIGINT ELSE len(json_keys(as_json)) END
    + coalesce(try_cast(regexp_extract(as_json::VARCHAR, '<cut: (\d+) more (items|keys)>"[\]}]$', 1) AS BIGINT) - 1, 0);

-- The rows of script variables and their members, with a container's length or a number's magnitude as `size`.
CREATE MACRO variable_rows() AS TABLE
SELECT
    p.*, n.path, n.script, coalesce(p.value_type IN ('Array', 'Dictionary'), false) AS is_container,
    CASE WHEN is_container THEN length_of(p.json) ELSE abs(p.number) END AS size
FROM properties p JOIN nodes n USING (node_id)
WHERE list_contains(n.variables, split_part(p.name, ':', 1)) AND p.value_type IS DISTINCT FROM 'bool';

-- Finds an object pool that ran empty: all `amount` items were taken from the array `other`, and none was returned. If
-- `other` is null, the pool consists of hidden children, which were shown one by one and are still moving. `pools`
-- lists the arrays to check, as in ['res://a.gd:bullets'].
CREATE MACRO anomaly_pool_drains(pools := NULL) AS TABLE
SELECT max(frame) AS frame, node_id, path, name AS other, max(size) AS amount
FROM (
    SELECT *, size - lag(size) OVER own AS change, row_number() OVER own AS place FROM variable_rows()
    WHERE is_container AND list_contains(pools::VARCHAR[], script || ':' || name)
    WINDOW own AS (PARTITION BY node_id, name ORDER BY frame)
)
GROUP BY node_id, path, name
HAVING count(*) FILTER (change < 0) >= 4 AND arg_max(size, frame) = 0
    AND coalesce(max(place) FILTER (change > 0), 0) < min(place) FILTER (change < 0)
    -- A pool holds objects or their ids. An array of texts or vectors is a queue, which is meant to run empty.
    AND bool_or(regexp_full_match(json ->> 0, '\d+|<\w+>') OR (json ->> 0) IN (SELECT path FROM nodes))
UNION ALL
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
-- `speeds`, as in ['res://a.gd:fall'].
CREATE MACRO anomaly_only_grows(speeds := NULL) AS TABLE
WITH
    sizes AS (
        SELECT node_id, path, name, is_container, frame, size, list_contains(speeds::VARCHAR[], script || ':' || name) AS is_speed
        FROM variable_rows() WHERE isfinite(size)
        UNION ALL
        SELECT node_id, path, 'velocity', false, frame, sqrt(dot_of(velocity, velocity)), true
        FROM body_steps() WHERE is_character AND step * tick_rate < 0.05 * metre
    ),
    growing AS (
        SELECT node_id, path, name, bool_or(is_container) AS is_container, bool_or(is_speed) AS is_speed, min(frame) AS frame, max(size) AS amount,
            min(size) AS extent, median(size) AS halfway, (max(frame) - min(frame)) / (SELECT tick_rate FROM clip) AS seconds
        FROM (SELECT *, size - lag(size) OVER (PARTITION BY node_id, name ORDER BY frame) AS change FROM sizes)
        GROUP BY node_id, path, name
        HAVING min(change) >= 0 AND count(*) FILTER (change > 0) >= 20
            AND max(frame) FILTER (change > 0) > (SELECT last_frame - 2 * tick_rate FROM clip)
    )
SELECT frame, node_id, path, name AS other, amount, extent, seconds FROM growing
WHERE seconds >= 5 AND CASE
    WHEN is_container THEN amount - extent >= 100
    WHEN is_speed THEN amount > 1.8 * halfway AND amount > 10 * extent
    ELSE amount > 20 * halfway AND halfway > 0
END;

-- Finds a property, `other`, that changed in `amount` nodes of one kind at once because they share one object. It also
-- finds one that changed in `extent` entries of one node's array or dictionary for the same reason.
CREATE MACRO anomaly_shared_resource() AS TABLE
WITH
    sharers AS (
        SELECT h.*, coalesce(n.script, n.scene, n.class) AS kind FROM held_objects h JOIN nodes n USING (node_id)
        QUALIFY count(DISTINCT node_id) OVER (PARTITION BY h.object_id, kind) > 1
    ),
    writes AS (
        SELECT p.frame, min(node_id) AS node_id, arg_min(h.path, node_id) AS path, p.name AS other, count(DISTINCT node_id) AS amount, object_id
        FROM sharers h JOIN properties p USING (node_id)
        WHERE p.frame > h.frame AND p.frame <= h.end_frame AND (p.name = h.name OR starts_with(p.name, h.name || ':'))
        GROUP BY p.frame, p.name, object_id, kind
        HAVING amount > 1
    ),
    entries AS (
        SELECT * FROM (SELECT *, regexp_extract(name, '^(.*):[^:]*$', 1) AS container FROM held_objects) h
        -- The members of an object do not count, because one often refers to another, such as the current one of several states.
        WHERE container <> '' AND NOT EXISTS (FROM held_objects o WHERE o.node_id = h.node_id AND o.name = h.container)
    ),
    repeated AS (FROM entries QUALIFY count(DISTINCT name) OVER (PARTITION BY node_id, container, object_id) > 1),
    repeated_writes AS (
        SELECT p.frame, node_id, h.path, min(p.name) AS other, 1 AS amount, object_id, count(DISTINCT h.name) AS extent
        FROM repeated h JOIN properties p USING (node_id)
        WHERE p.frame > h.frame AND p.frame <= h.end_frame AND starts_with(p.name, h.name || ':')
        GROUP BY p.frame, node_id, h.path, container, object_id
        HAVING extent > 1
    )
SELECT frame, node_id, path, other, amount, extent FROM (FROM writes UNION ALL BY NAME FROM repeated_writes)
QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY frame, other, extent) = 1;

-- Finds a property, `other`, that switched between two values on every tick for `seconds`, or an animation that was
-- changed at least twice in each tick.
CREATE MACRO anomaly_fight() AS TABLE
WITH
    held AS (
        SELECT node_id, name, frame, end_frame, hash(number, text, json) AS digest FROM variable_rows()
        UNION ALL
        SELECT node_id, name, frame, end_frame, hash(number, text, json) FROM engine_properties()
        WHERE name IN ('animation', 'current_animation', 'modulate', 'text')
    ),
    flips AS (
        (
            -- `lag` with an offset is stored in a form that the 1.x CLIs cannot run.
            SELECT node_id, name, frame
            FROM (SELECT *, lag(digest) OVER (PARTITION BY node_id, name ORDER BY frame) AS previous FROM held WHERE frame = end_frame)
            QUALIFY digest <> previous AND digest = lag(previous) OVER (PARTITION BY node_id, name ORDER BY frame)
        )
        UNION ALL
        SELECT node_id, CASE name WHEN 'animation_started' THEN 'current_animation' ELSE 'animation' END, frame FROM events
        WHERE kind = 'signal' AND name IN ('animation_started', 'animation_changed')
        GROUP BY node_id, name, frame HAVING count(*) > 1
    )
SELECT min(frame) AS frame, node_id, n.path, name AS other, count(*) / (SELECT tick_rate FROM clip) AS seconds
FROM (SELECT *, frame - row_number() OVER (PARTITION BY node_id, name ORDER BY frame) AS run FROM flips) JOIN nodes n USING (node_id)
GROUP BY node_id, n.path, name, run
HAVING count(*) >= 30;
