-- Whether the level has tiles, grid cells, CSG shapes or navigation meshes, whose geometry a clip does not record.
SELECT count(*) > 0 AS has_terrain
FROM nodes
WHERE list_has_any(inherits, ['TileMapLayer', 'GridMap', 'CSGShape3D', 'NavigationRegion2D', 'NavigationRegion3D'])
