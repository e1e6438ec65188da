-- The names that `events` can have for the node at $path, or for any node if that is null. It includes signals that
-- were never emitted, and may list a name twice.
SELECT unnest(list_concat(
    recorded_signals,
    [path],
    if(list_has_any(inherits, ['CharacterBody2D', 'CharacterBody3D']), ['move_and_slide'], [])
)) AS name
FROM nodes WHERE $path IS NULL OR path = $path
UNION ALL
SELECT unnest(recorded_signals) FROM objects WHERE $path IS NULL OR '#' || object_id = $path
