-- The clip that is attached as `listed`, for a list.
SELECT
    -- An older file has no column `mode`, and a pattern does not fail on that.
    COLUMNS('^(format_version|name|reason|tier|game_id|mode|first_frame|last_frame|tick_rate)$'),
    epoch_ms(created_at) AS created_unix_ms,
    (SELECT count(*) FROM listed.frames) AS frames,
    coalesce(round((SELECT max(time_ms) - min(time_ms) FROM listed.frames) + 1000 / tick_rate), 0)::BIGINT AS duration_ms,
    (SELECT count(*) FROM listed.markers) AS markers
FROM listed.clip
