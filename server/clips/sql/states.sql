-- A view for each kind of row in the table `states`. They are stored in every clip, and follow the rules in views.sql.

-- The objects that script variables hold. Rows with the same `object_id` refer to the same object. The object's members
-- are properties of the node, named `name:member`. Before format 4, these rows were states.
CREATE VIEW held_objects AS
SELECT p.frame, p.end_frame, n.path, p.name, object_id::BIGINT AS object_id, o.class, o.resource_path AS file, node_id
FROM object_paths p JOIN nodes n USING (node_id) JOIN objects o USING (object_id)
UNION ALL
SELECT s.frame, s.end_frame, n.path, s.name, s.object_id, s.value ->> '$' AS class, s.source AS file, node_id
FROM states s JOIN nodes n USING (node_id) WHERE s.kind = 'held';

CREATE VIEW static_values AS
SELECT frame, end_frame, source AS script, name, value FROM states WHERE kind = 'static';

CREATE VIEW group_members AS
SELECT s.frame, s.end_frame, s.name, n.path, node_id FROM states s JOIN nodes n USING (node_id) WHERE s.kind = 'group';

-- The connections of signals. `path` is the emitter's path, its id such as '#12' if it is an object, or else its class.
-- `target` names the listener in the same way.
CREATE VIEW signal_connections AS
SELECT
    s.frame, least(s.end_frame, n.last_frame) AS end_frame, coalesce(n.path, s.source) AS path, s.name AS signal,
    coalesce(o.path, s.value ->> 'target') AS target, s.value ->> 'handler' AS handler,
    (s.value ->> 'one_shot') = 'true' AS one_shot, (s.value ->> 'deferred') = 'true' AS deferred, s.node_id, s.other_id
FROM states s LEFT JOIN nodes n USING (node_id) LEFT JOIN nodes o ON o.node_id = s.other_id
WHERE s.kind = 'connection';

-- The timers that `create_timer` made. A Timer node has `time_left` among its properties instead.
CREATE VIEW tree_timers AS
SELECT frame, end_frame, object_id, source AS made_at, value::DOUBLE AS seconds FROM states WHERE kind = 'timer';

CREATE VIEW tweens AS
SELECT frame, end_frame, object_id, source AS made_at, value::BOOLEAN AS running FROM states WHERE kind = 'tween';

-- A row for each time that a sound was played.
CREATE VIEW sounds AS
SELECT s.frame, s.end_frame, n.path, s.source AS stream, s.value::DOUBLE AS seconds, node_id
FROM states s JOIN nodes n USING (node_id) WHERE s.kind = 'sound';

CREATE VIEW audio_buses AS
SELECT
    frame, end_frame, name, try_cast(value ->> 'volume_db' AS DOUBLE) AS volume_db, (value ->> 'mute') = 'true' AS mute,
    (value ->> 'solo') = 'true' AS solo, value ->> 'send' AS send
FROM states WHERE kind = 'bus';

-- The node that has each `role` in the root viewport: focus, hover, camera_2d or camera_3d.
CREATE VIEW current_nodes AS
SELECT s.frame, s.end_frame, s.name AS role, n.path, node_id FROM states s JOIN nodes n USING (node_id) WHERE s.kind = 'current';

-- A row for each period in which a cell had one tile. In a GridMap, `source` is the item and `alternative` its
-- orientation.
CREATE VIEW cells AS
WITH
    runs AS (
        SELECT frame, end_frame, node_id, unnest((value ->> '$')::JSON::INTEGER[][]) AS run FROM states WHERE kind = 'cells'
    ),
    single AS (
        SELECT frame, end_frame, node_id, unnest(range(run[1], run[1] + run[4]))::INTEGER AS x, run[2] AS y, run[3] AS z,
            run[5] AS source, run[6] AS atlas_x, run[7] AS atlas_y, run[8] AS alternative
        FROM runs
    ),
    stays AS (
        SELECT *, end_frame - sum(end_frame - frame + 1) OVER (
            PARTITION BY node_id, x, y, z, source, atlas_x, atlas_y, alternative ORDER BY frame
        ) AS stay
        FROM single
    )
SELECT min(frame) AS frame, max(end_frame) AS end_frame, n.path, x, y, z, source, atlas_x, atlas_y, alternative, node_id
FROM stays JOIN nodes n USING (node_id)
GROUP BY node_id, n.path, x, y, z, source, atlas_x, atlas_y, alternative, stay;

