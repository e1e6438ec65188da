-- Lists the places by which a replay can recognise each object of this clip. Each place held its object in at least one
-- frame from `frame` to `end_frame`. A node is named as `SightedNode` explains.
WITH
unsampled AS MATERIALIZED (
    SELECT unnest(generate_series(frame, end_frame)) AS frame, if(reason = 'budget' OR reason = 'interval', quiet_stride, NULL) AS stride
    FROM gaps WHERE reason IN ('budget', 'interval', 'overrun', 'lost')
),
complete_frames AS MATERIALIZED (SELECT frame FROM frames ANTI JOIN unsampled USING (frame)),
start AS MATERIALIZED (
    SELECT first_frame AS first, (SELECT max(stride) FROM unsampled) AS stride, (SELECT min(frame) FROM complete_frames) AS complete
    FROM clip
),
-- An object that is a dictionary's key has no place of its own, so it goes by its position among the objects in that value.
by_position AS (
    SELECT frame, end_frame, node_id, holder_id, name || ':[' || (generate_subscripts(ids, 1) - 1) || ']' AS name,
        try_cast(unnest(ids) AS INTEGER) AS object_id
    FROM (
        SELECT *, regexp_extract_all(json, '\{\\*"object\\*":\\*"#(\d+)', 1) AS ids
        FROM (FROM node_properties UNION ALL BY NAME SELECT * EXCLUDE (object_id), object_id AS holder_id FROM members)
        WHERE coalesce(node_id, -holder_id) IN (SELECT coalesce(node_id, -holder_id) FROM holders WHERE contains(name, ':key#'))
            AND contains(json, '"{\"object\":') AND NOT contains(name, '#')
    )
),
-- A place that is named by the object itself or by an instance id has another name in a replay.
places AS MATERIALIZED (
    SELECT frame, end_frame, object_id, holder_id, node_id, concat_ws(':', script, name) AS place
    FROM (FROM holders UNION ALL BY NAME FROM by_position WHERE object_id IS NOT NULL)
    WHERE NOT regexp_matches(name, ':(key#\d+|-?\d{9,})(:|$)')
),
-- A row is true in the frame in which it begins, unless the clip begins there too. Such a row may be an older sample,
-- so it counts only if it lasts until it has surely been sampled again.
earliest AS (
    SELECT object_id, holder_id, node_id, place,
        CASE WHEN h.frame > first THEN h.frame WHEN complete <= h.end_frame THEN complete ELSE first END AS since,
        CASE WHEN h.frame > first THEN h.frame WHEN complete <= h.end_frame THEN complete ELSE first + stride END AS until
    FROM places h, start
    WHERE until <= h.end_frame
    QUALIFY h.frame = first OR until = min(until) OVER (PARTITION BY object_id)
),
-- In a gap, the run may have found an object through another that nothing held any more, which a replay does not read.
-- So the places in the object's first complete frame count too.
sighted AS (
    FROM earliest
    UNION
    SELECT object_id, holder_id, node_id, place, c.frame, c.frame
    FROM places h ASOF JOIN complete_frames c ON h.frame <= c.frame
    WHERE c.frame <= h.end_frame
    QUALIFY c.frame = min(c.frame) OVER (PARTITION BY object_id)
),
arrivals AS (
    SELECT node_id, regexp_replace(path, '@\d+', '@', 'g') AS path, first_frame,
        row_number() OVER (PARTITION BY regexp_replace(path, '@\d+', '@', 'g'), first_frame ORDER BY node_id) - 1 AS nth
    FROM nodes WHERE last_frame >= first_frame
)
SELECT since::INTEGER, until::INTEGER, object_id, holder_id, first_frame, nth::INTEGER, place, path
FROM sighted LEFT JOIN arrivals USING (node_id)
WHERE node_id IS NULL OR path IS NOT NULL
ORDER BY until, holder_id NULLS FIRST, object_id, node_id, place
