-- The five slowest ticks from $from to $to. The first frame is left out, since it includes loading the scene.
SELECT frame, tick_ms, (SELECT nullif(count(*), 0) FROM events e WHERE e.frame = f.frame AND kind = 'node_added') AS nodes_added
FROM (FROM frames WHERE frame > 1 AND frame BETWEEN $from AND $to ORDER BY tick_ms DESC, frame LIMIT 5) f
ORDER BY tick_ms DESC, frame
