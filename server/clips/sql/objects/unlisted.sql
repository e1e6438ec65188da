-- The nodes that have the member $name, although `properties` does not list it for them. $path may narrow them to one.
SELECT node_id FROM member_values(coalesce($path, '%'), $name) WHERE node_id IS NOT NULL
EXCEPT
SELECT node_id FROM properties WHERE name = $name
