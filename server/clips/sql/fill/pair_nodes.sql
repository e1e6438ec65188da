-- Pairs the nodes of a replay with those of `run` in the frames {first} to {last}. Godot numbers unnamed nodes from a
-- counter, so nodes are paired by their paths without those numbers, and then in the order in which they were added.
CREATE TEMP TABLE node_pairs AS
WITH
    both_nodes AS (
        FROM (SELECT true AS of_run, * FROM run.nodes UNION ALL BY NAME SELECT false AS of_run, * FROM nodes)
        WHERE first_frame <= {last} AND greatest(first_frame, last_frame + 1) >= {first}
    ),
    -- The run's record of a node that was added in lost frames begins after them.
    appearing AS (
        SELECT n.*, greatest(coalesce(g.end_frame + 1, first_frame), {first}) AS appears
        FROM both_nodes n LEFT JOIN (FROM run.gaps WHERE reason = 'lost') g ON first_frame BETWEEN g.frame AND g.end_frame
    ),
    ranked AS (
        SELECT of_run, node_id, path, instance_id, appears, regexp_replace(path, '@\d+', '@', 'g') AS plain,
            row_number() OVER (PARTITION BY of_run, plain, appears ORDER BY last_frame < appears, node_id) AS nth
        FROM appearing
    )
SELECT
    replayed.node_id AS replay_id, replayed.path AS replay_path, replayed.instance_id AS replay_instance,
    -- A running game will give the ids that follow its own to other nodes.
    coalesce(recorded.node_id, replayed.node_id + 1000000000) AS run_id, coalesce(recorded.path, replayed.path) AS run_path,
    coalesce(recorded.instance_id, replayed.instance_id) AS run_instance
FROM (FROM ranked WHERE NOT of_run) replayed LEFT JOIN (FROM ranked WHERE of_run) recorded USING (plain, appears, nth);

UPDATE nodes SET path = run_path, instance_id = run_instance FROM node_pairs WHERE node_id = replay_id;
UPDATE events SET name = run_path FROM node_pairs
WHERE node_id = replay_id AND name = replay_path AND kind <> 'signal' AND replay_path <> run_path;
