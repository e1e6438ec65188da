-- These views and macros are stored in every clip, so that they work in the DuckDB CLI too. Theatre itself always reads
-- a clip through the current definitions. Three rules apply to all stored definitions:
-- 1. Name a table or a table macro after FROM or JOIN, never after a comma, where `apply_as_other` would miss it.
-- 2. Do not give a common table expression the name of a table, which `apply_as_other` would take it for.
-- 3. Do not use `if()`, because it is stored in a form that the 1.x CLIs cannot run.

-- The game time of each frame. It includes the frame after the last, because what a game logs as it ends has that
-- number.
CREATE VIEW frame_times AS
SELECT frame, time_ms FROM frames
UNION ALL
SELECT max(frame) + 1, max(time_ms) + 1000 / (SELECT tick_rate FROM clip) FROM frames;

-- A row for each spatial node and frame. Unnesting a range is 20 times as fast as an ASOF join.
CREATE VIEW motion AS
SELECT
    frame,
    time_ms,
    path, x, y, z, vx, vy, vz,
    sqrt(vx * vx + vy * vy + vz * vz) AS speed,
    node_id
FROM (
    SELECT
        unnest(range(t.frame, t.end_frame + 1))::INTEGER AS frame,
        n.path, t.x, t.y, t.z, t.velocity.x AS vx, t.velocity.y AS vy, t.velocity.z AS vz, node_id
    FROM transforms t JOIN nodes n USING (node_id)
) LEFT JOIN frames USING (frame);

-- The position and velocity of every spatial node at one frame.
CREATE MACRO state_at(at_frame) AS TABLE
SELECT
    at_frame AS frame,
    (SELECT f.time_ms FROM frames f WHERE f.frame = at_frame) AS time_ms,
    n.path, t.x, t.y, t.z, t.velocity.x AS vx, t.velocity.y AS vy, t.velocity.z AS vz,
    sqrt(t.velocity.x ** 2 + t.velocity.y ** 2 + t.velocity.z ** 2) AS speed,
    n.class, node_id, t.visible
FROM transforms t JOIN nodes n USING (node_id)
WHERE t.frame <= at_frame AND t.end_frame >= at_frame;

-- A row for each value that one property of one node or object had.
CREATE MACRO history(node_path, property) AS TABLE
SELECT frame, number, text, json, end_frame FROM values_of(node_path, property) ORDER BY frame;

-- The distance between two nodes, with a row for each frame in which both exist.
CREATE MACRO distance(path_a, path_b) AS TABLE
SELECT frame, a.time_ms, sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2 + (a.z - b.z) ** 2) AS distance
FROM motion a JOIN motion b USING (frame)
WHERE a.path = path_a AND b.path = path_b
ORDER BY frame;

-- Converts a row of `properties` to one JSON value. JSON has no NaN or infinity, so those become strings. If the
-- `value_type` is null, a whole float becomes an int.
CREATE MACRO typed_value_of(as_number, as_text, as_json, as_type) AS coalesce(
    as_json,
    to_json(as_text),
    CASE
        WHEN isnan(as_number) THEN to_json('NaN')
        WHEN isinf(as_number) THEN to_json(CASE WHEN as_number > 0 THEN 'Infinity' ELSE '-Infinity' END)
        WHEN as_type = 'float' THEN to_json(as_number)
        WHEN as_type = 'int' OR as_number = floor(as_number) AND abs(as_number) < 1e15 THEN to_json(as_number::BIGINT)
        ELSE to_json(as_number)
    END,
    'null'::JSON
);

CREATE MACRO value_of(as_number, as_text, as_json) AS typed_value_of(as_number, as_text, as_json, NULL::VARCHAR);

-- Every recorded property at one frame.
CREATE MACRO properties_at(at_frame) AS TABLE
SELECT n.path, p.name, typed_value_of(p.number, p.text, p.json, p.value_type) AS value, p.value_type, node_id
FROM property_rows_at(at_frame) p JOIN nodes n USING (node_id);

-- Every member of every object at one frame.
CREATE MACRO members_at(at_frame) AS TABLE
SELECT '#' || object_id AS object, o.class, m.name, typed_value_of(m.number, m.text, m.json, m.value_type) AS value, m.value_type, object_id
FROM members m JOIN objects o USING (object_id)
WHERE m.frame <= at_frame AND m.end_frame >= at_frame;

-- Converts three numbers to a JSON array, rounded to 3 decimals.
CREATE MACRO vector_of(part_x, part_y, part_z) AS to_json([
    value_of(round(part_x::DOUBLE, 3), NULL::VARCHAR, NULL::JSON),
    value_of(round(part_y::DOUBLE, 3), NULL::VARCHAR, NULL::JSON),
    value_of(round(part_z::DOUBLE, 3), NULL::VARCHAR, NULL::JSON)
]);

-- The differences between two frames. Each row has a `name` (`exists`, `position`, `rotation`, `scale`, `velocity`,
-- `visible` or a property) and its values `a` and `b` at the two frames.
CREATE MACRO diff_frames(frame_a, frame_b) AS TABLE
WITH
    posed AS (
        SELECT node_id, a.changes AS a, b.changes AS b
        FROM (
            SELECT node_id, {'position': {'x': x, 'y': y, 'z': z}, rotation: rotation, scale: scale, velocity: velocity, visible: visible} AS changes
            FROM transforms WHERE frame <= frame_a AND end_frame >= frame_a
        ) a
        JOIN (
            SELECT node_id, {'position': {'x': x, 'y': y, 'z': z}, rotation: rotation, scale: scale, velocity: velocity, visible: visible} AS changes
            FROM transforms WHERE frame <= frame_b AND end_frame >= frame_b
        ) b USING (node_id)
    ),
    vectors AS (
        SELECT
            node_id,
            unnest(['position', 'rotation', 'scale', 'velocity']) AS name,
            unnest([a.position, a.rotation, a.scale, a.velocity]) AS was,
            unnest([b.position, b.rotation, b.scale, b.velocity]) AS became
        FROM posed
    ),
    differences AS (
        SELECT node_id, name, vector_of(was.x, was.y, was.z) AS a, vector_of(became.x, became.y, became.z) AS b, false AS is_property
        FROM vectors WHERE was <> became
        UNION ALL
        SELECT node_id, 'visible', to_json(a.visible), to_json(b.visible), false FROM posed WHERE a.visible <> b.visible
        UNION ALL
        SELECT node_id, name, typed_value_of(a.number, a.text, a.json, a.value_type), typed_value_of(b.number, b.text, b.json, b.value_type), true
        FROM property_rows_at(frame_a) a JOIN property_rows_at(frame_b) b USING (node_id, name)
        WHERE frame_b NOT BETWEEN a.frame AND a.end_frame AND frame_a NOT BETWEEN b.frame AND b.end_frame
        UNION ALL
        SELECT node_id, 'exists', to_json(frame_a BETWEEN first_frame AND last_frame), to_json(frame_b BETWEEN first_frame AND last_frame), false
        FROM nodes WHERE (frame_a BETWEEN first_frame AND last_frame) <> (frame_b BETWEEN first_frame AND last_frame)
    )
SELECT n.path, d.name, d.a, d.b, d.is_property, node_id
FROM differences d JOIN nodes n USING (node_id)
WHERE d.a::VARCHAR <> d.b::VARCHAR;
