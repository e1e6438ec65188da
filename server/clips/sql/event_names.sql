-- The names that `events` could have of the node at $path, or of any if that is null, whether or not
-- they ever came. They repeat.
SELECT unnest(list_concat(
    recorded_signals,
    [path],
    if(list_has_any(inherits, ['CharacterBody2D', 'CharacterBody3D']), ['move_and_slide'], [])
)) AS name
FROM nodes WHERE $path IS NULL OR path = $path
