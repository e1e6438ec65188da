-- Collision shapes over time. These macros are stored in every clip, for the anomalies and for `explain` collision.

CREATE MACRO dot_of(a, b) AS a.x * b.x + a.y * b.y + a.z * b.z;

CREATE MACRO offset_of(a, b) AS {'x': a.x - b.x, 'y': a.y - b.y, 'z': a.z - b.z};

-- How deeply two axis-aligned boxes overlap. A negative result means that they are apart.
CREATE MACRO depth_of(centre_a, reach_a, centre_b, reach_b) AS least(
    reach_a.x + reach_b.x - abs(centre_a.x - centre_b.x),
    reach_a.y + reach_b.y - abs(centre_a.y - centre_b.y),
    reach_a.z + reach_b.z - abs(centre_a.z - centre_b.z)
);

-- The rows of `properties` that hold engine properties. A script variable may have the same name, such as `on_floor`.
CREATE MACRO engine_properties() AS TABLE
SELECT p.* FROM node_properties p JOIN nodes n USING (node_id) WHERE NOT coalesce(list_contains(n.variables, p.name), false);

-- The frames in which an agent, and not the game, may have caused a change. If nodes were not sampled on every tick,
-- the change is recorded late.
CREATE MACRO agent_frames() AS TABLE
SELECT i.name AS action, unnest(range(i.frame, i.frame + coalesce((
    SELECT max(greatest(g.active_stride, g.quiet_stride, 1)) FROM gaps g WHERE i.frame BETWEEN g.frame AND g.end_frame
), 1))) AS frame
FROM inputs i WHERE i.kind = 'agent';

-- Each collision shape as a box, with a row for each range of frames in which it did not move. A box has a `centre`,
-- the axes `u`, `v` and `w`, its half extents along those axes, and its half extents along the world's axes as `reach`.
-- A 2D box has a practically infinite depth.
CREATE MACRO shape_boxes() AS TABLE
WITH
    outlines AS (
        SELECT
            n.node_id, n.parent_id AS body_id, n.dimensions, p.frame, p.end_frame, (p.json ->> 'class') AS class,
            try_cast((p.json -> 'min') AS DOUBLE[]) AS low, try_cast((p.json -> 'max') AS DOUBLE[]) AS high
        FROM node_properties p JOIN nodes n USING (node_id)
        WHERE p.name = 'shape' AND n.class LIKE 'Collision%'
    ),
    placed AS (
        SELECT
            node_id, body_id, class, dimensions, x, y, z,
            greatest(o.frame, t.frame) AS frame, least(o.end_frame, t.end_frame) AS end_frame,
            (low[1] + high[1]) / 2 * t.scale.x AS mid_u, abs((high[1] - low[1]) / 2 * t.scale.x) AS half_u,
            (low[2] + high[2]) / 2 * t.scale.y AS mid_v, abs((high[2] - low[2]) / 2 * t.scale.y) AS half_v,
            coalesce((low[3] + high[3]) / 2 * t.scale.z, 0) AS mid_w,
            coalesce(abs((high[3] - low[3]) / 2 * t.scale.z), 1e6) AS half_w,
            sin(radians(t.rotation.x)) AS sx, sin(radians(t.rotation.y)) AS sy, sin(radians(t.rotation.z)) AS sz,
            cos(radians(t.rotation.x)) AS cx, cos(radians(t.rotation.y)) AS cy, cos(radians(t.rotation.z)) AS cz
        FROM outlines o JOIN transforms t USING (node_id)
        WHERE t.frame <= o.end_frame AND t.end_frame >= o.frame AND low IS NOT NULL
            AND isfinite(x + y + z + t.rotation.x + t.rotation.y + t.rotation.z)
    ),
    turned AS (
        SELECT
            *,
            {'x': cy * cz + sy * sx * sz, 'y': cx * sz, 'z': cy * sx * sz - sy * cz} AS u,
            {'x': sy * sx * cz - cy * sz, 'y': cx * cz, 'z': sy * sz + cy * sx * cz} AS v,
            {'x': sy * cx, 'y': -sx, 'z': cy * cx} AS w
        FROM placed
    )
SELECT
    node_id, body_id, class, dimensions, frame, end_frame, u, v, w, half_u, half_v, half_w,
    {
        'x': x + u.x * mid_u + v.x * mid_v + w.x * mid_w,
        'y': y + u.y * mid_u + v.y * mid_v + w.y * mid_w,
        'z': z + u.z * mid_u + v.z * mid_v + w.z * mid_w
    } AS centre,
    {
        'x': abs(u.x) * half_u + abs(v.x) * half_v + abs(w.x) * half_w,
        'y': abs(u.y) * half_u + abs(v.y) * half_v + abs(w.y) * half_w,
        'z': abs(u.z) * half_u + abs(v.z) * half_v + abs(w.z) * half_w
    } AS reach
FROM turned;

-- The ticks in which a body's centre jumped past the middle of an obstacle that it should have hit.
-- A NULL `mover_id` means any moving body or area, and a NULL `obstacle_id` any static body or area that is at rest.
CREATE MACRO crossings(mover_id, obstacle_id) AS TABLE
WITH
    bodies AS (
        SELECT node_id AS body_id, path, first_frame, last_frame, list_has_any(inherits, ['Area2D', 'Area3D']) AS is_area,
            list_has_any(inherits, ['StaticBody2D', 'StaticBody3D']) AS is_static
        FROM nodes
    ),
    moves AS (
        SELECT node_id, body_id, frame, centre AS arrival, lag(centre) OVER own AS departure,
            least(half_u, half_v, half_w) AS thinnest, greatest(half_u, half_v) AS widest
        FROM shape_boxes() JOIN bodies USING (body_id)
        WHERE coalesce(body_id = mover_id, true) AND NOT is_static
        WINDOW own AS (PARTITION BY node_id ORDER BY frame)
    ),
    measured AS (
        SELECT *, sqrt(dot_of(offset_of(arrival, departure), offset_of(arrival, departure))) AS step FROM moves
    ),
    leaps AS (
        SELECT * FROM measured
        WINDOW own AS (PARTITION BY node_id ORDER BY frame)
        QUALIFY step > thinnest AND frame NOT IN (SELECT frame FROM agent_frames())
            -- A long jump between two short steps is a respawn, which passes through things on purpose.
            AND NOT (mover_id IS NULL AND step > 16 * widest
                AND step > 10 * greatest(coalesce(lag(step) OVER own, 0), coalesce(lead(step) OVER own, 0)))
    ),
    obstacles AS (
        -- A round shape contains a box of 0.57 times its size. Other shapes may not fill their boxes, and are left out.
        SELECT *, CASE WHEN regexp_matches(class, '^(Box|Rectangle|Segment)') THEN 1 ELSE 0.57 END AS fit
        FROM shape_boxes() JOIN bodies USING (body_id)
        WHERE coalesce(body_id = obstacle_id, (is_static OR is_area) AND end_frame > frame)
            AND (regexp_matches(class, '^(Box|Rectangle|Circle|Sphere|Capsule|Cylinder)')
                OR class = 'SegmentShape2D' AND least(half_u, half_v) = 0)
    ),
    passes AS (
        SELECT
            l.frame, l.node_id, l.body_id, l.step, o.node_id AS shape_id, o.body_id AS other_id, fit,
            [half_u, half_v, half_w] AS half,
            [dot_of(offset_of(departure, centre), u), dot_of(offset_of(departure, centre), v), dot_of(offset_of(departure, centre), w)] AS a,
            [dot_of(offset_of(arrival, centre), u), dot_of(offset_of(arrival, centre), v), dot_of(offset_of(arrival, centre), w)] AS b
        FROM leaps l JOIN obstacles o
            ON least(departure.x, arrival.x) <= centre.x + reach.x AND greatest(departure.x, arrival.x) >= centre.x - reach.x
            AND least(departure.y, arrival.y) <= centre.y + reach.y AND greatest(departure.y, arrival.y) >= centre.y - reach.y
        WHERE l.frame BETWEEN o.frame AND o.end_frame AND l.body_id <> o.body_id
    ),
    through AS (
        SELECT frame, node_id, body_id, shape_id, other_id, step, 2 * half[axis] AS thickness,
            least(abs(a[axis]), abs(b[axis])) > half[axis] AS is_clean
        FROM (SELECT *, a[axis] / (a[axis] - b[axis]) AS part FROM passes, range(1, 4) axes(axis) WHERE (a[axis] < 0) <> (b[axis] < 0))
        WHERE abs(a[1] + part * (b[1] - a[1])) <= half[1] * fit + 1e-4
            AND abs(a[2] + part * (b[2] - a[2])) <= half[2] * fit + 1e-4
            AND abs(a[3] + part * (b[3] - a[3])) <= half[3] * fit + 1e-4
    ),
    set_up AS (
        SELECT
            t.frame, t.body_id, t.other_id, t.shape_id, max(step) AS step, min(thickness) AS thickness, bool_or(is_clean) AS is_clean,
            max(number) FILTER (p.node_id = body_id AND name = 'collision_mask')::BIGINT
                & max(number) FILTER (p.node_id = other_id AND name = 'collision_layer')::BIGINT AS mover_sees,
            max(number) FILTER (p.node_id = other_id AND name = 'collision_mask')::BIGINT
                & max(number) FILTER (p.node_id = body_id AND name = 'collision_layer')::BIGINT AS obstacle_sees,
            bool_or(name IN ('disabled', 'one_way_collision') AND number = 1 OR name IN ('monitoring', 'monitorable') AND number = 0) AS is_off
        FROM (SELECT *, unnest([node_id, body_id, shape_id, other_id]) AS involved FROM through) t
        JOIN engine_properties() p ON p.node_id = involved AND t.frame BETWEEN p.frame AND p.end_frame
        GROUP BY t.frame, t.body_id, t.other_id, t.shape_id, t.node_id
    )
SELECT s.frame, s.body_id AS node_id, m.path, o.path AS other, max(step) AS amount, min(thickness) AS extent
FROM set_up s JOIN bodies m USING (body_id) JOIN bodies o ON o.body_id = s.other_id
WHERE NOT is_off
    -- Where the recording skipped ticks, the path between two samples is unknown.
    AND NOT EXISTS (FROM gaps g WHERE s.frame BETWEEN g.frame AND g.end_frame + 1 AND (g.active_stride > 1 OR g.reason IN ('overrun', 'lost')))
    AND CASE WHEN m.is_area OR o.is_area
        -- An area's signal comes up to two ticks late.
        THEN is_clean AND (m.is_area AND mover_sees <> 0 OR o.is_area AND obstacle_sees <> 0) AND s.frame + 2 <= m.last_frame
            AND NOT EXISTS (
                FROM events e
                WHERE e.kind = 'area_enter' AND e.frame BETWEEN s.frame - 30 AND s.frame + 3
                    AND least(e.node_id, e.other_id) = least(s.body_id, s.other_id)
                    AND greatest(e.node_id, e.other_id) = greatest(s.body_id, s.other_id)
            )
        ELSE mover_sees <> 0
    END
GROUP BY ALL;
