-- The first $most events of $type from $from to $to that contain $filter, in any letter case. A member's change is listed
-- under a shortest path, under the direct holders of an object that has at most $most_holders, and under a path that
-- $filter names.
WITH
    changes AS (
        SELECT frame, node_id, name, typed_value_of(number, text, json, value_type) AS new,
            lag(typed_value_of(number, text, json, value_type)) OVER (PARTITION BY node_id, name ORDER BY frame) AS old
        FROM node_properties WHERE $type = 'property_change' AND frame <= $to AND end_frame >= $from - 1
    ),
    places AS (
        SELECT p.frame, p.end_frame, object_id, node_id, coalesce(n.path, p.script) AS path, p.name || ':' AS prefix
        FROM object_paths p LEFT JOIN nodes n USING (node_id)
        WHERE $type = 'property_change' AND p.frame <= $to AND p.end_frame >= $from - 1
        QUALIFY is_shortest OR depth = 1 AND count(*) FILTER (depth = 1) OVER (PARTITION BY object_id) <= $most_holders
            OR $filter <> '' AND (contains(lower(concat_ws(' ', n.path, p.script, prefix)), lower($filter)) OR contains(lower($filter), lower(prefix)))
        UNION ALL
        SELECT first_frame, last_frame, object_id, NULL, '#' || object_id, '' FROM objects ANTI JOIN object_paths USING (object_id)
        WHERE $type = 'property_change'
    ),
    held_values AS (
        SELECT
            greatest(p.frame, m.frame) AS frame, least(p.end_frame, m.end_frame) AS end_frame, object_id, node_id, path,
            prefix || m.name AS name, typed_value_of(number, text, json, value_type) AS new
        FROM places p JOIN members m USING (object_id)
        WHERE m.frame <= least(p.end_frame, $to) AND m.end_frame >= greatest(p.frame, $from - 1)
    ),
    of_objects AS (
        SELECT frame, node_id AS place, object_id, path AS node, name, lag(new) OVER own AS old, new FROM held_values
        WINDOW own AS (PARTITION BY node_id, path, name ORDER BY frame)
        QUALIFY lag(end_frame) OVER own = frame - 1 AND old::VARCHAR <> new::VARCHAR
        UNION ALL BY NAME
        SELECT
            e.frame, e.rowid AS place, object_id, '#' || object_id AS node, e.name, o.path AS other, e.data,
            h.path || ':' || h.name AS held_by
        FROM events e JOIN object_names h USING (object_id) LEFT JOIN nodes o ON o.node_id = e.other_id
        WHERE $type = 'signal' AND e.kind = 'signal'
    ),
    found AS (
        SELECT e.frame, e.rowid AS place, coalesce(n.path, '#' || e.object_id) AS node, nullif(e.name, n.path) AS name, o.path AS other, e.data
        FROM events e LEFT JOIN nodes n USING (node_id) LEFT JOIN nodes o ON o.node_id = e.other_id
        -- The nodes that are added in the first frame are the scene itself.
        WHERE e.kind = $type AND (e.kind <> 'node_added' OR e.frame > 1) AND NOT EXISTS (FROM objects known WHERE known.object_id = e.object_id)
        UNION ALL BY NAME
        SELECT
            of_objects.* EXCLUDE (object_id), object_json(object_id, class, resource_path) AS object,
            concat_ws(' ', '#' || object_id, class, resource_path) AS about
        FROM of_objects JOIN objects USING (object_id)
        UNION ALL BY NAME
        SELECT frame, node_id AS place, path AS node, name, old, new FROM changes JOIN nodes USING (node_id) WHERE old IS NOT NULL
        UNION ALL BY NAME
        SELECT frame, rowid AS place, source, label FROM markers WHERE $type = 'marker'
        UNION ALL BY NAME
        SELECT frame, sequence AS place, kind, nullif(name, '') AS name, pressed, nullif(actions, []) AS actions, x, y
        FROM inputs WHERE $type = 'input'
        UNION ALL BY NAME
        SELECT frame, rowid AS place, level, message, file, line, nullif(count, 1) AS count FROM logs WHERE $type = 'log'
    )
SELECT frame, round(time_ms) AS time_ms, * EXCLUDE (frame, place, time_ms, about), count(*) OVER () AS total
FROM found LEFT JOIN frame_times USING (frame)
-- What is logged after the last tick, such as a crash's cause, has the next frame's number.
WHERE frame BETWEEN $from AND $to + ($to = (SELECT last_frame FROM clip))::INTEGER
    AND regexp_matches(
        concat_ws(' ', node, name, other, data, source, label, kind, actions::VARCHAR, level, message, file, about, held_by),
        -- The id #1 is no part of #12.
        regexp_escape($filter) || CASE WHEN regexp_full_match($filter, '#\d+') THEN '\b' ELSE '' END, 'i'
    )
ORDER BY frame, place, name, node
LIMIT $most
