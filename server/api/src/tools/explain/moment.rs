//! The moment that a question is about: the present, a recorded frame, or a replay of that frame.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use theatre_clips::{Need, Reader, SAMPLING_GAPS, ScratchRun, sql};
use theatre_core::explain::{self, Context, LayerNames};
use theatre_core::trace::reliability::differing_value;
use theatre_core::world::{Node, World};
use theatre_schema::{Code, Error, ErrorCode, ExamineRequest, Gap, Replayed, Result};
use theatre_state::parse_object_id;
use theatre_storage::spool::SpoolDir;

use super::Handler;
use super::run_files::RunFiles;
use crate::clips::{self, LIVE};
use crate::games::GameHandle;
use crate::replay::compare::compare;
use crate::replay::playback::Playback;
use crate::replay::recorded::RecordedRun;
use crate::replay::setup::ReplaySetup;
use crate::work::blocking;

/// A question's arguments, as they were given. `node` and `other` may be empty.
#[derive(Clone)]
pub(super) struct Arguments {
    pub(super) node: String,
    pub(super) other: String,
    pub(super) clip_id: String,
    pub(super) at_frame: Option<i32>,
}

impl Arguments {
    pub(super) fn of(node: String, clip_id: String, at_frame: Option<i32>) -> Self {
        Self { node, other: String::new(), clip_id, at_frame }
    }
}

#[derive(Clone)]
pub(super) struct Moment {
    pub(super) world: World,
    /// `node` and `other` are paths or the ids of objects, as the tools print them. Either may be empty.
    pub(super) node: String,
    pub(super) other: String,
    /// Absent for the running game as it is now.
    pub(super) clip_id: Option<String>,
    /// What opens the recording: an id, a file or `live`.
    pub(super) source: String,
    /// A game that is frozen at this moment. If there is one, the nodes have its instance ids.
    pub(super) game: Option<GameHandle>,
    /// The gap of the recording that the frame is in, so that some of its values may be older.
    pub(super) gap: Option<Gap>,
    pub(super) files: Arc<RunFiles>,
    /// Empty until `read_code`.
    pub(super) code: Arc<explain::Code>,
}

impl Moment {
    fn new(mut world: World, node: String, other: String, source: &str, files: RunFiles) -> Self {
        explain::prefix_script_variables(&mut world);
        let (source, files, (clip_id, game, gap, code)) = (source.into(), Arc::new(files), Default::default());
        Self { world, node, other, clip_id, source, game, gap, files, code }
    }

    pub(super) fn is_about_an_object(&self) -> bool {
        names_an_object([&self.node, &self.other])
    }

    pub(super) fn context(&self) -> Context<'_> {
        let uses_jolt =
            self.files.settings.get("physics/3d/physics_engine").is_some_and(|engine| engine.contains("Jolt"));
        let layer_names = LayerNames(self.files.settings.texts_under("layer_names/"));
        Context { uses_jolt, ..Context::new(&self.world, &self.code, layer_names, self.game.is_some()) }
    }

    pub(super) async fn read_code(&mut self) -> Result<()> {
        // A script that has no file can be detected only by its variables.
        let script = |node: &Node| node.kind.script.clone().or((!node.kind.variables.is_empty()).then(String::new));
        let used: BTreeSet<_> = self.world.nodes.values().filter_map(script).collect();
        let files = self.files.clone();
        self.code = Arc::new(blocking(move || Ok(files.code(used.iter().map(String::as_str)))).await?);
        Ok(())
    }

    /// Adds the game's facts to the nodes that the question is about.
    pub(super) async fn examine(&mut self, game: &GameHandle) -> Result<()> {
        let (ids, instance_ids): (Vec<_>, _) = {
            let context = self.context();
            let named = [&self.node, &self.other].into_iter().filter_map(|path| self.world.find(path).ok());
            named.flat_map(|node| context.involved(node)).map(|node| (node.id, node.instance_id)).unzip()
        };
        for (id, examined) in ids.iter().zip(game.ask(ExamineRequest { instance_ids }).await?.nodes) {
            let Some(node) = self.world.nodes.get_mut(id) else { continue };
            let facts = examined.facts.into_iter().map(|fact| (fact.name.into(), fact.value.unwrap_or_default()));
            // The examined facts go first, so that they override recorded values of the same name.
            node.properties.splice(..0, facts);
        }
        self.game = Some(game.clone());
        Ok(())
    }
}

fn names_an_object(names: [&str; 2]) -> bool {
    names.into_iter().any(|name| parse_object_id(name).is_some())
}

impl<'a> Handler<'a> {
    /// The running game if it has the nodes, or else the last recorded frame that has them. Only a question that
    /// `takes_objects` is about an object itself. Any other is about the node that holds the object.
    pub(super) async fn moment(
        &self,
        mut arguments: Arguments,
        takes_objects: bool,
        with_history: bool,
    ) -> Result<Moment> {
        let clip_id = self.clips.live_by_default(&arguments.clip_id)?.to_owned();
        if names_an_object([&arguments.node, &arguments.other]) {
            let mut moment = self.recorded_moment(&clip_id, arguments.clone(), with_history).await?;
            if takes_objects {
                explain::add_as_node(&mut moment.world, &moment.node)?;
                explain::add_as_node(&mut moment.world, &moment.other)?;
                return Ok(moment);
            }
            arguments.node = explain::only_holding_node(&moment.world, &moment.node)?;
            arguments.other = explain::only_holding_node(&moment.world, &moment.other)?;
        }
        if !clip_id.eq_ignore_ascii_case(LIVE) || arguments.at_frame.is_some() {
            return self.recorded_moment(&clip_id, arguments, with_history).await;
        }
        match self.live_moment(arguments.clone()).await {
            // A bullet that missed has usually been freed by the time that anyone asks.
            Err(gone) if gone.code() == ErrorCode::NodeNotFound => {
                self.recorded_moment(LIVE, arguments, with_history).await.or(Err(gone))
            }
            moment => moment,
        }
    }

    async fn live_moment(&self, Arguments { mut node, mut other, .. }: Arguments) -> Result<Moment> {
        let game = self.games.selected().await?;
        let world = game.survey(&mut [&mut node, &mut other]).await?;
        let project = self.client.project()?;
        let digest = SpoolDir::of(&project.state, &game.run.id).header().and_then(|header| header.clip?.code);
        // A game that the editor started reloads its scripts when they are edited.
        let files = match digest.filter(|_| game.run.launch.is_some()) {
            Some(digest) => RunFiles::kept(project, Some(&digest)),
            None => RunFiles::current(project),
        };
        let mut moment = Moment::new(world, node, other, LIVE, files);
        moment.examine(game).await?;
        Ok(moment)
    }

    async fn recorded_moment(&self, clip_id: &str, arguments: Arguments, with_history: bool) -> Result<Moment> {
        let (project, source) = (self.client.project()?, clip_id.to_owned());
        let names = Need::names([&arguments.node, &arguments.other]);
        let (node, other, frame) = clips::read(self.clips.open_for(clip_id, names).await?, move |reader| {
            let resolve = |typed: &str| if typed.is_empty() { Ok(String::new()) } else { reader.resolve_path(typed) };
            let (node, other) = (resolve(&arguments.node)?, resolve(&arguments.other)?);
            let both = [("node", json!(node)), ("other", json!(if other.is_empty() { &node } else { &other }))];
            let last = reader.one::<Value>(sql::LAST_FRAME_WITH, &both)?["frame"].as_i64().map(|frame| frame as i32);
            let frame =
                reader.check_frame("at_frame", arguments.at_frame.or(last).unwrap_or(reader.info.last_frame))?;
            Ok((node, other, frame))
        })
        .await?;
        let need = Need::Range(Some(frame).filter(|_| !with_history), Some(frame));
        clips::read(self.clips.open_for(clip_id, need).await?, move |reader| {
            let files = RunFiles::kept(project, reader.info.code.as_deref());
            let mut gaps = clips::context(reader, (frame, frame))?.gaps.into_iter();
            Ok(Moment {
                clip_id: Some(reader.info.clip_id.clone()),
                gap: gaps.find(|gap| SAMPLING_GAPS.contains(&gap.reason.as_str())),
                ..Moment::new(reader.world(frame, frame)?, node, other, &source, files)
            })
        })
        .await
    }

    /// Opens the recording for a question about the frames up to the moment.
    pub(super) async fn open_history(&self, moment: &Moment) -> Result<Reader> {
        self.clips.open_for(&moment.source, Need::Range(None, Some(moment.world.frame))).await
    }

    /// Replays a hidden game to a recorded moment and examines it. This fails if the replay differs from the clip.
    pub(super) async fn replay_to(&self, moment: &mut Moment) -> Result<(Playback<'a>, ScratchRun)> {
        let (recorded, frame) = (RecordedRun::open(self.games, self.clips, &moment.source).await?, moment.world.frame);
        let code = if recorded.info.code.is_some() { Code::Recorded } else { Code::Current };
        (self.progress)(format!("Replaying to frame {frame}"));
        let setup = ReplaySetup::of(self.client.project()?, &recorded, code, frame, frame).await?;
        let (scratch, mut playback) = Playback::replay(self.games, setup).await?;
        let replayed_clip = playback.record(self.clips, "", frame, frame).await?;
        let compared =
            compare(self.client.project()?, self.clips, recorded.with_replay(&replayed_clip), Some(frame), Vec::new())
                .await;
        self.clips.library()?.delete(&replayed_clip)?;
        let Replayed { first_divergence, later, .. } = compared?;
        // Layout can decide where a click lands, so it must match in this frame. An earlier difference in it does no harm.
        if let Some(first) = first_divergence.iter().chain(&later).find(|it| !it.layout_only() || it.frame == frame) {
            let message =
                format!("The replay differs from the clip at frame {}, in {}.", first.frame, differing_value(first));
            return Err(Error::new(ErrorCode::Unavailable, message).suggest("`replay` run names the likely cause."));
        }
        let replayed = playback.game.read_world().await?;
        let instances: HashMap<_, _> = replayed.nodes.values().map(|it| (&it.path, it.instance_id)).collect();
        for node in moment.world.nodes.values_mut() {
            node.instance_id = instances.get(&node.path).copied().unwrap_or(0);
        }
        moment.examine(&playback.game).await?;
        Ok((playback, scratch))
    }
}
