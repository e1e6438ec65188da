-- The views and macros that name the members of objects. They are stored in every clip, and follow the rules in
-- views.sql. Before format 4 such members were rows of their nodes, which `node_properties` has as they are.

-- The members of each object in `object_paths`, as properties of the node at which the path starts. The names are made
-- first, so that a condition on them is tested once for each object and not once for each node that holds it.
CREATE VIEW held_members AS
WITH names AS (
    SELECT DISTINCT object_id, p.name AS object_name, m.name AS member, p.name || ':' || m.name AS name
    FROM (SELECT DISTINCT object_id, name FROM object_paths) p JOIN members m USING (object_id)
)
SELECT
    greatest(p.frame, m.frame) AS frame, least(p.end_frame, m.end_frame) AS end_frame, p.node_id, names.name,
    m.number, m.text, m.json, m.value_type
FROM names
JOIN object_paths p ON p.object_id = names.object_id AND p.name = names.object_name
JOIN members m ON m.object_id = names.object_id AND m.name = names.member
WHERE p.node_id IS NOT NULL AND m.frame <= p.end_frame AND m.end_frame >= p.frame;

CREATE VIEW properties AS FROM node_properties UNION ALL FROM held_members;

-- The rows of `properties` for one frame. This is faster than a condition on that view.
CREATE MACRO property_rows_at(at_frame) AS TABLE
FROM node_properties WHERE frame <= at_frame AND end_frame >= at_frame
UNION ALL
SELECT
    greatest(p.frame, m.frame), least(p.end_frame, m.end_frame), p.node_id, p.name || ':' || m.name,
    m.number, m.text, m.json, m.value_type
FROM members m JOIN object_paths p USING (object_id)
WHERE p.node_id IS NOT NULL AND m.frame <= at_frame AND m.end_frame >= at_frame AND p.frame <= at_frame AND p.end_frame >= at_frame;

-- The values of a member such as `bag:0:count`, for which only the objects along that name are read. `holder` is a
-- node's path, an object's id such as '#12', the script of a static variable, or '%' for any node or script. The aliases
-- are long because an argument such as `n.path` would otherwise mean a table in here.
CREATE MACRO member_values(holder, property) AS TABLE
WITH RECURSIVE
    steps AS MATERIALIZED (FROM holders step WHERE contains(property, step.name || ':')),
    walk AS (
        SELECT step.node_id, step.object_id, substr(property, length(step.name) + 2) AS rest, step.frame, step.end_frame
        FROM steps step LEFT JOIN nodes holding_node USING (node_id)
        WHERE holder IN (coalesce(holding_node.path, step.script), '%') AND starts_with(property, step.name || ':')
        UNION ALL
        SELECT NULL, try_cast(substr(holder, 2) AS INTEGER), property, 0, 2147483647 WHERE starts_with(holder, '#')
        UNION ALL
        SELECT
            walk.node_id, step.object_id, substr(walk.rest, length(step.name) + 2),
            greatest(walk.frame, step.frame), least(walk.end_frame, step.end_frame)
        FROM walk JOIN steps step ON step.holder_id = walk.object_id
        WHERE starts_with(walk.rest, step.name || ':') AND step.frame <= walk.end_frame AND step.end_frame >= walk.frame
    ),
    pieces AS (
        SELECT
            greatest(walk.frame, member_row.frame) AS frame, least(walk.end_frame, member_row.end_frame) AS end_frame, walk.node_id,
            member_row.number, member_row.text, member_row.json, member_row.value_type
        FROM members member_row JOIN walk ON member_row.object_id = walk.object_id AND member_row.name = walk.rest
        WHERE ends_with(property, member_row.name) AND member_row.frame <= walk.end_frame AND member_row.end_frame >= walk.frame
    ),
    -- A value lasts on when another object with the same value takes the place of the first.
    stays AS (
        SELECT *, end_frame - sum(end_frame - frame + 1) OVER (PARTITION BY node_id, number, text, json, value_type ORDER BY frame) AS stay
        FROM pieces
    )
SELECT min(frame) AS frame, max(end_frame) AS end_frame, node_id, number, text, json, value_type
FROM stays GROUP BY node_id, number, text, json, value_type, stay;

-- The rows of one of a node's own properties.
CREATE MACRO own_values(holder, property) AS TABLE
SELECT own_value.* EXCLUDE (name)
FROM node_properties own_value JOIN nodes holding_node USING (node_id)
WHERE holding_node.path = holder AND own_value.name = property;

-- The values of any property or member, with the columns of `properties` except `name`.
CREATE MACRO values_of(holder, property) AS TABLE
FROM own_values(holder, property) UNION ALL FROM member_values(holder, property);

-- A readable name for each object, such as `/root/Bag` and `slots:3`: its shortest path, and of several the one that
-- lasted longest. `path` is a node's path or a static variable's script. For an object with no listed path, it is the
-- id of an object that holds it.
CREATE VIEW object_names AS
WITH
    places AS (
        SELECT p.object_id, coalesce(n.path, p.script) AS path, p.name, p.node_id, p.depth, p.frame, p.end_frame
        FROM object_paths p LEFT JOIN nodes n USING (node_id) WHERE p.is_shortest
        UNION ALL
        SELECT object_id, '#' || holder_id, name, NULL, NULL, frame, end_frame
        FROM holders ANTI JOIN object_paths USING (object_id)
    ),
    best AS (
        FROM places QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY depth, frame - end_frame, frame, path, name) = 1
    )
SELECT object_id, o.class, best.path, best.name, best.node_id FROM objects o LEFT JOIN best USING (object_id);

-- An object as a recorded value has it.
CREATE MACRO object_json(its_id, its_class, its_file) AS CASE
    WHEN its_file IS NULL THEN to_json({'object': '#' || its_id, 'class': its_class})
    ELSE to_json({'object': '#' || its_id, 'class': its_class, 'resource_path': its_file})
END;

