//! The `spatial_inspect` tool.

use theatre_core::world::EntityIndex;
use theatre_core::{inspection, query};
use theatre_schema::inspection::SpatialContext;
use theatre_schema::tools::SpatialInspectTool;
use theatre_schema::{InspectRequest, InspectSection, Inspection, Result};

use super::Handler;

impl SpatialInspectTool for Handler<'_> {
    async fn inspect(&self, mut request: InspectRequest) -> Result<Inspection> {
        if request.include.is_empty() && request.properties.is_empty() {
            request.include = (0..InspectSection::Resources.into()).collect();
        }
        let game = self.games.selected().await?;
        let mut inspection = game.ask(request).await?;
        let recorded = match inspection.signals {
            Some(_) if !inspection.object.is_empty() => game.with_history(|it| it.of_object(&inspection.object)).await,
            Some(_) => game.with_history(|history| history.of_instance(inspection.instance_id)).await,
            None => Vec::new(),
        };
        inspection::finish(&mut inspection, recorded);
        if let Some(SpatialContext { in_areas, .. }) = inspection.spatial_context.take() {
            let (world, tracking) = (game.read_world().await?, self.configuration.tracking()?);
            let entities = EntityIndex::of(&world, &tracking.static_patterns);
            let context = query::context(&entities, &inspection.path, tracking.bearing_format);
            inspection.spatial_context = context.map(|context| SpatialContext { in_areas, ..context });
        }
        Ok(inspection)
    }
}
