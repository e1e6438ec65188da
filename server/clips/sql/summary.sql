-- The summary of the clip that is attached as `listed`.
SELECT
    -- The columns are chosen by a pattern, which does not fail on a file that is too old to have one of them.
    COLUMNS('^(format_version|name|reason|tier|game_id|mode|first_frame|last_frame|tick_rate)$'),
    epoch_ms(created_at) AS created_unix_ms,
    (SELECT count(*) FROM listed.frames) AS frames,
    coalesce(round((SELECT max(time_ms) - min(time_ms) FROM listed.frames) + 1000 / tick_rate), 0)::BIGINT AS duration_ms,
    (SELECT count(*) FROM listed.markers) AS markers
FROM listed.clip
