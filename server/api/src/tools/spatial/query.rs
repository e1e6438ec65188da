//! The `spatial_query` tool.

use theatre_core::query::{Location, Pair, neighbours};
use theatre_core::world::{EntityIndex, Filter, Observer, World};
use theatre_schema::tools::SpatialQueryTool;
use theatre_schema::traced::Hit;
use theatre_schema::{
    NearestRequest, Neighbours, PathAnswer, PathDistanceRequest, QueryEcho, RadiusRequest, RaycastAnswer,
    RaycastRequest, RelationshipAnswer, RelationshipRequest, Result, TraceRequest, Variant,
};
use theatre_storage::settings::Tracking;

use super::Handler;

const RADIUS_IN_3D: f32 = 20.0;

/// The places that a query is about, and the world that they are in.
struct Query {
    world: World,
    tracking: Tracking,
    from: Location,
    to: Option<Location>,
}

impl Query {
    async fn new(handler: &Handler<'_>, from: Option<Variant>, to: Option<Variant>) -> Result<Self> {
        let mut from = Location::parse("from", &from.unwrap_or_default())?;
        let mut to = to.map(|to| Location::parse("to", &to)).transpose()?;
        let mut paths: Vec<_> =
            [Some(&mut from), to.as_mut()].into_iter().flatten().filter_map(Location::path_mut).collect();
        let world = handler.games.selected().await?.survey(&mut paths).await?;
        Ok(Self { world, tracking: handler.configuration.tracking()?, from, to })
    }

    fn entities(&self) -> EntityIndex<'_> {
        EntityIndex::of(&self.world, &self.tracking.static_patterns)
    }

    fn pair<'a, 'w>(&self, entities: &'a EntityIndex<'w>) -> Result<Pair<'a, 'w>> {
        Pair::new(entities, &self.from, self.to.as_ref().unwrap_or(&self.from))
    }

    fn echo(&self, query: &str) -> Option<QueryEcho> {
        Some(QueryEcho { query: query.into(), from: Some(self.from.echo()), to: self.to.as_ref().map(Location::echo) })
    }

    fn around(
        &self,
        query: &str,
        filter: Filter,
        most: usize,
        radius: impl Fn(&Observer) -> f32,
    ) -> Result<Neighbours> {
        let entities = self.entities();
        let from = Observer::new(&entities, self.from.focus())?;
        let radius = radius(&from);
        Ok(Neighbours {
            echo: self.echo(query),
            radius: Some(radius).filter(|radius| radius.is_finite()),
            results: neighbours(&entities, &from, filter, (most, radius), self.tracking.bearing_format),
            note: filter.unknown_name_note(&self.world),
        })
    }
}

impl SpatialQueryTool for Handler<'_> {
    async fn nearest(&self, request: NearestRequest) -> Result<Neighbours> {
        let filter = Filter { groups: &request.groups, classes: &request.class_filter };
        Query::new(self, request.from, None).await?.around("nearest", filter, request.k as usize, |_| f32::INFINITY)
    }

    async fn radius(&self, request: RadiusRequest) -> Result<Neighbours> {
        let filter = Filter { groups: &request.groups, classes: &request.class_filter };
        let radius = |from: &Observer| request.radius.unwrap_or_else(|| from.default_radius(RADIUS_IN_3D));
        Query::new(self, request.from, None).await?.around("radius", filter, usize::MAX, radius)
    }

    async fn raycast(&self, request: RaycastRequest) -> Result<RaycastAnswer> {
        let query = Query::new(self, request.from, request.to).await?;
        let entities = query.entities();
        let pair = query.pair(&entities)?;
        let hit = first_hit(self, pair.ray(request.collision_mask)).await?;
        Ok(RaycastAnswer { echo: query.echo("raycast"), result: Some(pair.raycast(hit)) })
    }

    async fn path_distance(&self, request: PathDistanceRequest) -> Result<PathAnswer> {
        let query = Query::new(self, request.from, request.to).await?;
        let entities = query.entities();
        let pair = query.pair(&entities)?;
        let routed = self.games.ask(pair.route()).await?;
        Ok(PathAnswer { echo: query.echo("path_distance"), result: Some(pair.path(&routed)) })
    }

    async fn relationship(&self, request: RelationshipRequest) -> Result<RelationshipAnswer> {
        let query = Query::new(self, request.from, request.to).await?;
        let entities = query.entities();
        let pair = query.pair(&entities)?;
        let result = pair.relationship(first_hit(self, pair.ray(None)).await?, query.tracking.bearing_format);
        Ok(RelationshipAnswer { echo: query.echo("relationship"), result: Some(result) })
    }
}

async fn first_hit(handler: &Handler<'_>, request: TraceRequest) -> Result<Hit> {
    Ok(handler.games.ask(request).await?.hits.pop().unwrap_or_default())
}
