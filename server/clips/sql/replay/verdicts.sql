-- Runs the query $sql as an assertion: whether its column is boolean, how many rows it has, and how many are not true.
SELECT typeof(first(verdict)) = 'BOOLEAN' AS is_boolean, count(*) AS total,
    count(*) FILTER (verdict::VARCHAR IS DISTINCT FROM 'true') AS untrue
FROM query($sql) AS assertion(verdict)
