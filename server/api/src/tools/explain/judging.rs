//! Hands each question's rules the facts that they need.

use glam::Vec2;
use serde_json::json;
use theatre_clips::sql;
use theatre_core::explain::collision::{self, Meeting};
use theatre_core::explain::navigation::Journey;
use theatre_core::explain::past::Past;
use theatre_core::explain::sweep::Sweep;
use theatre_core::explain::{Case, animation, click, input, motion, signal, sound, visibility};
use theatre_core::world::Node;
use theatre_schema::{Error, ErrorCode, Explanation, Result, UiSurveyRequest};

use super::Handler;
use super::scene::Scene;
use crate::clips::read;

pub(super) enum Question {
    Collision,
    Visibility,
    /// At a place, or on the middle of the node.
    Click(Option<Vec2>),
    Navigation,
    Signal(String),
    Input(String),
    Motion,
    Animation(String),
    Sound,
}

impl Question {
    pub(super) fn needs_a_game(&self) -> bool {
        matches!(self, Self::Navigation | Self::Click(Some(_)))
    }

    pub(super) fn reads_code(&self) -> bool {
        !matches!(self, Self::Visibility | Self::Navigation | Self::Sound)
    }

    /// Whether it is also about the frames that led up to the moment.
    pub(super) fn reads_history(&self) -> bool {
        !matches!(self, Self::Visibility | Self::Navigation | Self::Click(_))
    }

    pub(super) fn is_all_in_the_clip(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Sound)
    }
}

impl Handler<'_> {
    pub(super) async fn judge(&self, question: &Question, scene: &Scene) -> Result<Explanation> {
        let (case, find) = (scene.case(), |path: &str| scene.world.find(path));
        let named = |path: &str| if path.is_empty() { Ok(None) } else { find(path).map(Some) };
        match question {
            Question::Collision => self.collision_in(scene, &case).await,
            Question::Visibility => Ok(visibility::explain(&case, find(&scene.node)?)),
            Question::Click(point) => click_in(scene, *point).await,
            Question::Navigation => {
                let journey = Journey::plan(&case, find(&scene.node)?, named(&scene.other)?)?;
                let game = scene.game.as_ref().ok_or_else(|| Error::internal("Navigation needs a game."))?;
                Ok(journey.explain(&case, &game.ask(journey.request()).await?))
            }
            Question::Signal(name) => {
                let node = find(&scene.node)?;
                let past = self.past(scene, case.family(node), name, None).await?;
                signal::explain(&case, &past, case.code, node, name, named(&scene.other)?)
            }
            Question::Input(name) => {
                let (past, map) = (self.past(scene, Vec::new(), "", None).await?, scene.files.texts_under("input/"));
                Ok(input::explain(&case, &past, case.code, &map, name, named(&scene.node)?))
            }
            Question::Motion => {
                let body = motion::mover(&case, find(&scene.node)?)?;
                let past = self.past(scene, vec![body], "", Some(body)).await?;
                Ok(motion::explain(&case, &past, case.code, body))
            }
            Question::Animation(name) => {
                let node = find(&scene.node)?;
                let past = self.past(scene, case.family(node), "", None).await?;
                animation::explain(&case, &past, case.code, node, name)
            }
            Question::Sound => {
                let node = find(&scene.node)?;
                sound::explain(&case, &self.past(scene, case.family(node), "", None).await?, node)
            }
        }
    }

    async fn collision_in(&self, scene: &Scene, case: &Case<'_>) -> Result<Explanation> {
        let world = case.entities.world;
        let node = collision::collider(case, world.find(&scene.node)?)?;
        if scene.other.is_empty() {
            return Ok(collision::alone(case, node));
        }
        let other = collision::collider(case, world.find(&scene.other)?)?;
        let parameters = [("a", node.id.into()), ("b", other.id.into()), ("frame", world.frame.into())];
        let mut meeting = match self.clips.open(&scene.source).await {
            Err(unrecorded) if unrecorded.code() == ErrorCode::Unavailable => {
                return collision::between(case, node, other, None);
            }
            reader => read(reader?, move |reader| reader.one::<Meeting>(sql::MEETING, &parameters)).await?,
        };
        if let Some((game, sweep)) = scene.game.as_ref().zip(Sweep::plan(case, [node, other], &meeting)) {
            let past = self.past(scene, Vec::new(), "", Some(sweep.shape)).await?;
            meeting.swept = match game.ask(sweep.request(&past)).await {
                Err(on_a_thread) if on_a_thread.code() == ErrorCode::Unavailable => None,
                swept => sweep.finding(&past, &meeting, &swept?),
            };
        }
        collision::between(case, node, other, Some(meeting))
    }

    /// Of `nodes`, with the connections of any `signal` and the way that `mover` went.
    async fn past(&self, scene: &Scene, nodes: Vec<&Node>, signal: &str, mover: Option<&Node>) -> Result<Past> {
        let parameters = [
            ("ids", nodes.iter().map(|node| node.id).collect()),
            ("id", json!(mover.map_or(0, |node| node.id))),
            ("name", signal.into()),
            ("frame", scene.world.frame.into()),
        ];
        read(self.clips.open(&scene.source).await?, move |clip| {
            let mut past: Past = clip.one(sql::PAST_MOMENT, &parameters)?;
            past.has_states = clip.info.has_states();
            past.values = clip.rows(sql::PAST_VALUES, &parameters)?;
            past.events = clip.rows(sql::PAST_EVENTS, &parameters)?;
            past.states = clip.rows(sql::PAST_STATES, &parameters)?;
            past.errors = clip.rows(sql::PAST_ERRORS, &parameters)?;
            past.inputs = clip.rows(sql::PAST_INPUTS, &parameters)?;
            past.poses = clip.rows(sql::PAST_POSES, &parameters)?;
            Ok(past)
        })
        .await
    }
}

async fn click_in(scene: &Scene, point: Option<Vec2>) -> Result<Explanation> {
    let Some(game) = &scene.game else {
        return click::explain(&scene.case(), scene.world.find(&scene.node)?, None, None);
    };
    let (survey, mut scene) = (game.ask(UiSurveyRequest::default()).await?, scene.clone());
    if let Some(point) = point.filter(|_| scene.node.is_empty()) {
        scene.node = match click::meant_at(&survey, point) {
            Ok(path) => path,
            Err(explanation) => return Ok(*explanation),
        };
        scene.examine(game).await?;
    }
    click::explain(&scene.case(), scene.world.find(&scene.node)?, Some(survey), point)
}
