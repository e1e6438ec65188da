-- Gives a value in {table} that is a node's path or instance id the form that it had in `run`.
UPDATE {table} SET text = run_path FROM (FROM node_pairs WHERE replay_path <> run_path) WHERE text = replay_path;
UPDATE {table} SET number = run_instance
FROM (SELECT DISTINCT replay_instance, run_instance FROM node_pairs WHERE replay_instance <> run_instance)
WHERE number = replay_instance::DOUBLE AND value_type = 'int';
