-- The frames of the markers that someone set on purpose, in order.
SELECT frame FROM markers WHERE tier <> 'silent' AND source <> 'system' ORDER BY frame
