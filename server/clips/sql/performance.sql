-- A summary of the timings from $from to $to. The first frame is left out, since it includes loading the scene.
SELECT
    [min(frame), max(frame)] AS frame_range,
    {
        p50: quantile_cont(tick_ms, 0.5), p95: quantile_cont(tick_ms, 0.95), p99: quantile_cont(tick_ms, 0.99), max: max(tick_ms)
    } AS frame_time_ms,
    arg_max({
        fps: fps, process_ms: process_ms, physics_ms: physics_ms, node_count: node_count, orphan_count: orphan_count,
        object_count: object_count, draw_calls: draw_calls, memory_mb: memory_bytes / 1048576
    }, frame) AS monitors,
    {
        node_count: arg_max(node_count, frame) - arg_min(node_count, frame),
        orphan_count: arg_max(orphan_count, frame) - arg_min(orphan_count, frame),
        memory_mb: (arg_max(memory_bytes, frame) - arg_min(memory_bytes, frame)) / 1048576
    } AS growth,
    {p50: quantile_cont(sample_ms, 0.5), p99: quantile_cont(sample_ms, 0.99), max: max(sample_ms)} AS theatre_cost_ms
FROM frames
WHERE frame BETWEEN $from AND $to AND (frame > 1 OR $to = 1)
