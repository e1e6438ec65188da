-- The properties of the nodes that world_nodes.sql returns, each at the frame that it chooses for the node.
SELECT node_id, p.name, p.number, p.text, p.json, p.value_type
FROM node_properties p JOIN nodes n USING (node_id)
WHERE p.frame <= $to AND p.end_frame >= $from AND p.end_frame >= least(n.last_frame, $to)
