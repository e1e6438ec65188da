-- Objects that are shared by mistake. These macros are stored in every clip, and have the columns that anomalies.sql
-- describes.

-- The rows of `holders`. `owner` is explained at `owners()`, and is 0 for a static variable. Owners of one `kind` are
-- instances of one script or scene, or the same part of such instances. `container` is null for a plain variable. An
-- owner `is_asset` if it is a resource with a file.
CREATE MACRO holding_places() AS TABLE
SELECT
    h.object_id, h.frame, h.end_frame, h.name, coalesce(h.node_id, -h.holder_id, 0) AS owner,
    coalesce(n.instance_id, -h.holder_id, 0) AS instance, coalesce(n.script, o.script, h.script) AS script,
    coalesce(n.script, n.scene, n.class || ' in ' || coalesce(up.script, up.scene, up.class, ''), concat(o.script, o.class, h.script)) AS kind,
    split_part(h.name, ':', 1) AS variable, o.resource_path IS NOT NULL AS is_asset,
    CASE
        -- The rows of a grid count as one container.
        WHEN regexp_matches(h.name, ':\d+$') THEN regexp_replace(h.name, '(:\d+)+$', '')
        WHEN contains(h.name, ':') THEN regexp_replace(h.name, ':[^:]*$', '')
    END AS container
FROM holders h
LEFT JOIN nodes n ON n.node_id = h.node_id LEFT JOIN nodes up ON up.node_id = n.parent_id LEFT JOIN objects o ON o.object_id = h.holder_id
WHERE NOT contains(h.name, ':key#');

-- The sets of places that hold one object and look as if each should have its own: the entries of one container, or one
-- variable of sibling instances. A set has a row for each of its places. `keepers` lists the variables that had a
-- resource before the instances did, and so may be its home or only a template.
CREATE MACRO suspect_places() AS TABLE
WITH
    places AS MATERIALIZED (FROM holding_places()),
    of_shared AS MATERIALIZED (
        FROM places SEMI JOIN (SELECT object_id FROM holders GROUP BY object_id HAVING count(*) > 1) USING (object_id)
    ),
    uses AS MATERIALIZED (
        SELECT
            object_id, kind, variable, any_value(script) AS script, min(frame) AS frame, count(DISTINCT instance) AS instances,
            bool_or(container IS NOT NULL) AS is_listed
        FROM of_shared GROUP BY object_id, kind, variable
    ),
    entries AS (
        SELECT
            object_id, kind, variable, owner, container, count(DISTINCT name) AS size, min(frame) AS frame,
            min(frame) = max(frame) AS came_at_once
        FROM of_shared WHERE container IS NOT NULL GROUP BY object_id, kind, variable, owner, container HAVING size > 1
    ),
    containers AS (
        SELECT owner, container, count(DISTINCT name) AS capacity FROM places SEMI JOIN entries USING (owner, container) GROUP BY ALL
    ),
    -- A container only refers to an object that something else had first, unless it was filled with that object.
    suspect_entries AS (
        FROM entries e JOIN containers USING (owner, container)
        WHERE NOT EXISTS (
            FROM uses u
            WHERE u.object_id = e.object_id AND (u.kind <> e.kind OR u.variable <> e.variable) AND u.frame <= e.frame
                AND (u.is_listed OR NOT (came_at_once AND size = capacity AND size > 2))
        )
    ),
    -- Assets are not instances: somebody made each one, and chose what it refers to.
    siblings AS (
        SELECT object_id, kind, name, any_value(container) AS container, count(DISTINCT instance) AS size, min(frame) AS frame
        FROM of_shared WHERE NOT is_asset GROUP BY object_id, kind, name HAVING size > 1
    ),
    populations AS (
        SELECT kind, name, count(DISTINCT instance) AS population FROM places SEMI JOIN siblings USING (kind, name) GROUP BY ALL
    ),
    -- A script that hands several new objects out among the instances relates them on purpose.
    unplanned AS (
        SELECT s.*, list_contains(o.inherits, 'Resource') AS is_resource
        FROM siblings s JOIN populations USING (kind, name) JOIN objects o USING (object_id)
        WHERE o.resource_path IS NOT NULL OR size = population AND container IS NULL
    ),
    -- A part of each instance, such as its health bar, holds the object as often as the instances do. Any other holder
    -- makes it a model or a manager.
    suspect_siblings AS (
        SELECT s.object_id, s.kind, s.name, list(u.script || ':' || u.variable) FILTER (u.object_id IS NOT NULL) AS keepers
        FROM unplanned s
        LEFT JOIN uses u ON u.object_id = s.object_id AND u.kind <> s.kind AND u.instances <> s.size AND u.frame <= s.frame
        GROUP BY s.object_id, s.kind, s.name
        HAVING bool_and(u.object_id IS NULL OR is_resource AND NOT u.is_listed AND u.script IS NOT NULL)
    )
SELECT object_id, concat(owner, ' ', container) AS set_name, true AS is_container, NULL::VARCHAR[] AS keepers, owner, name, p.frame, end_frame
FROM of_shared p SEMI JOIN suspect_entries USING (object_id, owner, container)
UNION ALL
SELECT object_id, concat(kind, ' ', name), false, keepers, owner, name, frame, end_frame
FROM of_shared JOIN suspect_siblings USING (object_id, kind, name);

-- The first change of each member while `amount` suspect places held its object, or held the only object that holds it.
CREATE MACRO shared_changes() AS TABLE
WITH
    places AS MATERIALIZED (FROM suspect_places()),
    -- The periods in which the places of a set stayed the same. `stayed` counts those that it had before, too.
    periods AS (
        SELECT
            object_id, set_name, frame, lead(frame) OVER own - 1 AS end_frame, sum(sum(change)) OVER own AS amount,
            amount - count(*) FILTER (change > 0) AS stayed
        FROM (SELECT object_id, set_name, unnest([frame, end_frame + 1]) AS frame, unnest([1, -1]) AS change FROM places)
        GROUP BY object_id, set_name, frame
        WINDOW own AS (PARTITION BY object_id, set_name ORDER BY frame)
    ),
    parts AS (
        SELECT DISTINCT object_id, object_id AS part_id, '' AS way FROM places
        UNION ALL
        SELECT min(holder_id), object_id, min(name) || ':' FROM holders
        GROUP BY object_id HAVING count(*) = 1 AND min(holder_id) IN (SELECT object_id FROM places)
    ),
    changes AS (
        SELECT p.object_id, set_name, part_id, way, m.name AS member, min(m.frame) AS frame, arg_min(amount, m.frame) AS amount
        FROM parts p JOIN objects o ON o.object_id = part_id JOIN members m ON m.object_id = part_id
        JOIN periods d ON d.object_id = p.object_id AND m.frame BETWEEN d.frame AND d.end_frame
        WHERE m.frame > o.first_frame AND amount > 1 AND (m.frame > d.frame OR stayed > 0)
        GROUP BY p.object_id, set_name, part_id, way, m.name
    )
SELECT
    c.frame, object_id, part_id, member, amount::INTEGER AS amount, is_container, keepers,
    min({'owner': abs(owner), 'id': owner, 'name': name}).id AS owner, min({'owner': abs(owner), 'name': name}).name || ':' || way || member AS name
FROM changes c JOIN places p USING (object_id, set_name)
WHERE c.frame BETWEEN p.frame AND p.end_frame
GROUP BY c.frame, object_id, set_name, part_id, way, member, amount, is_container, keepers;

-- Before format 4, a clip had an object's members only as properties of the nodes that held it.
CREATE MACRO shared_properties() AS TABLE
WITH
    held AS (SELECT s.frame, s.end_frame, n.path, s.name, s.object_id, node_id FROM states s JOIN nodes n USING (node_id) WHERE s.kind = 'held'),
    alike AS (
        SELECT h.*, coalesce(n.script, n.scene, n.class) AS kind FROM held h JOIN nodes n USING (node_id)
        QUALIFY count(DISTINCT node_id) OVER (PARTITION BY h.object_id, kind) > 1
    ),
    writes AS (
        SELECT p.frame, min(node_id) AS node_id, arg_min(h.path, node_id) AS path, p.name AS other, count(DISTINCT node_id) AS amount, object_id
        FROM alike h JOIN node_properties p USING (node_id)
        WHERE p.frame > h.frame AND p.frame <= h.end_frame AND (p.name = h.name OR starts_with(p.name, h.name || ':'))
        GROUP BY p.frame, p.name, object_id, kind
        HAVING amount > 1
    ),
    entries AS (
        SELECT * FROM (SELECT *, regexp_extract(name, '^(.*):[^:]*$', 1) AS container FROM held) h
        -- The members of an object do not count, because one often refers to another, such as the current one of several states.
        WHERE container <> '' AND NOT EXISTS (FROM held o WHERE o.node_id = h.node_id AND o.name = h.container)
    ),
    repeated AS (FROM entries QUALIFY count(DISTINCT name) OVER (PARTITION BY node_id, container, object_id) > 1),
    repeated_writes AS (
        SELECT p.frame, node_id, h.path, min(p.name) AS other, 1 AS amount, object_id, count(DISTINCT h.name) AS extent
        FROM repeated h JOIN node_properties p USING (node_id)
        WHERE p.frame > h.frame AND p.frame <= h.end_frame AND starts_with(p.name, h.name || ':')
        GROUP BY p.frame, node_id, h.path, container, object_id
        HAVING extent > 1
    )
SELECT frame, node_id, path, other, amount, extent FROM (FROM writes UNION ALL BY NAME FROM repeated_writes)
QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY frame, other, extent) = 1;

-- Finds a property, `other`, that changed in `extent` entries of one array or dictionary, or in `amount` instances of one
-- kind, because they hold one object that has no other home. `templates` lists the variables that only hand a resource
-- on, as in ['res://spawner.gd:stats']. `private` lists the members that only their own class uses. A change of one of
-- those looks intended, unless the object emits a signal with it. So does a member that refers to a node or an object.
CREATE MACRO anomaly_shared_resource(templates := NULL, private := NULL) AS TABLE
WITH
    found AS MATERIALIZED (FROM shared_changes() WHERE keepers IS NULL OR list_has_all(templates::VARCHAR[], keepers)),
    holder_names AS (
        SELECT DISTINCT object_id, unnest([coalesce(n.path, '#' || holder_id), up.path]) AS holder
        FROM holders h SEMI JOIN found USING (object_id)
        LEFT JOIN nodes n ON n.node_id = h.node_id LEFT JOIN nodes up ON up.node_id = n.parent_id
    ),
    -- A reference to a holder, or to its parent, is a mistake all the same, because each holder overwrites the others.
    links AS (
        SELECT f.part_id, f.member
        FROM (SELECT DISTINCT object_id, part_id, member FROM found) f
        JOIN members m ON m.object_id = f.part_id AND m.name = f.member
        LEFT JOIN holder_names h ON h.object_id = f.object_id AND h.holder = m.text
        WHERE m.value_type NOT IN ('String', 'StringName') AND (starts_with(m.text, '#') OR m.text IN (SELECT path FROM nodes))
        GROUP BY f.part_id, f.member HAVING count(h.holder) = 0
    ),
    changes AS (
        SELECT
            c.*,
            (NOT is_container OR o.resource_path IS NOT NULL) AND (
                EXISTS (FROM links l WHERE l.part_id = c.part_id AND l.member = c.member)
                OR coalesce(list_contains(private::VARCHAR[], o.script || ':' || split_part(member, ':', 1)), false)
                    AND NOT EXISTS (FROM events e WHERE e.object_id = part_id AND e.frame = c.frame)
            ) AS looks_intended
        FROM found c JOIN objects o ON o.object_id = part_id
        QUALIFY row_number() OVER (PARTITION BY c.object_id ORDER BY looks_intended, c.frame, NOT is_container, c.name) = 1
    )
SELECT
    frame, w.node_id, coalesce(w.path, '#' || part_id) AS path, coalesce(prefix || name, member) AS other,
    CASE WHEN is_container THEN 1 ELSE amount END AS amount, CASE WHEN is_container THEN amount END AS extent,
    part_id AS object_id, member, looks_intended
FROM changes LEFT JOIN owners() w USING (owner)
UNION ALL BY NAME
FROM shared_properties();
