-- The last id that `other` shares with this clip before its own ids begin. It has no row unless `other` replayed this clip.
SELECT first_own_object_id - 1 AS last FROM other.clip WHERE object_ids_from = (SELECT clip_id FROM clip)
