-- Whether the clip has an obstacle whose shape is too complex for `anomaly_tunnelling` to check.
SELECT EXISTS (FROM nodes WHERE regexp_matches(class, '^(TileMap|GridMap|CSG|CollisionPolygon)'))
    OR EXISTS (FROM node_properties WHERE name = 'shape' AND regexp_matches(json ->> 'class', '^(Concave|Convex|HeightMap|WorldBoundary)'))
    AS has_any
