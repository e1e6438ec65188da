//! Gathers the facts that each question's checks need, and runs the checks.

use glam::Vec2;
use serde_json::json;
use theatre_clips::sql;
use theatre_core::explain::collision::{self, ContactHistory};
use theatre_core::explain::history::History;
use theatre_core::explain::navigation::Route;
use theatre_core::explain::sweep::Sweep;
use theatre_core::explain::{Context, animation, click, input, motion, signal, sound, visibility};
use theatre_core::world::Node;
use theatre_schema::{Error, ErrorCode, Explanation, Result, UiSurveyRequest};

use super::Handler;
use super::moment::Moment;
use crate::clips::read;

pub(super) enum Question {
    Collision,
    Visibility,
    /// A click at this position, or else on the middle of the node.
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

    /// Whether the question is also about the frames that led up to the moment.
    pub(super) fn reads_history(&self) -> bool {
        !matches!(self, Self::Visibility | Self::Navigation | Self::Click(_))
    }

    pub(super) fn is_all_in_the_clip(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Sound)
    }
}

impl Handler<'_> {
    pub(super) async fn run_checks(&self, question: &Question, moment: &Moment) -> Result<Explanation> {
        let (context, find) = (moment.context(), |path: &str| moment.world.find(path));
        let named = |path: &str| if path.is_empty() { Ok(None) } else { find(path).map(Some) };
        match question {
            Question::Collision => self.explain_collision(moment, &context).await,
            Question::Visibility => Ok(visibility::explain(&context, find(&moment.node)?)),
            Question::Click(point) => explain_click(moment, *point).await,
            Question::Navigation => {
                let route = Route::plan(&context, find(&moment.node)?, named(&moment.other)?)?;
                let game = moment.game.as_ref().ok_or_else(|| Error::internal("Navigation needs a game."))?;
                Ok(route.explain(&context, &game.ask(route.request()).await?))
            }
            Question::Signal(name) => {
                let node = find(&moment.node)?;
                let history = self.history(moment, context.subtree(node), name, None).await?;
                signal::explain(&context, &history, node, name, named(&moment.other)?)
            }
            Question::Input(name) => {
                let (history, map) =
                    (self.history(moment, Vec::new(), "", None).await?, moment.files.settings.texts_under("input/"));
                Ok(input::explain(&context, &history, &map, name, named(&moment.node)?))
            }
            Question::Motion => {
                let body = motion::mover(&context, find(&moment.node)?)?;
                let history = self.history(moment, vec![body], "", Some(body)).await?;
                Ok(motion::explain(&context, &history, body))
            }
            Question::Animation(name) => {
                let node = find(&moment.node)?;
                let history = self.history(moment, context.subtree(node), "", None).await?;
                animation::explain(&context, &history, node, name)
            }
            Question::Sound => {
                let node = find(&moment.node)?;
                sound::explain(&context, &self.history(moment, context.subtree(node), "", None).await?, node)
            }
        }
    }

    async fn explain_collision(&self, moment: &Moment, context: &Context<'_>) -> Result<Explanation> {
        let world = context.entities.world;
        let node = collision::collider(context, world.find(&moment.node)?)?;
        if moment.other.is_empty() {
            return Ok(collision::alone(context, node));
        }
        let other = collision::collider(context, world.find(&moment.other)?)?;
        let parameters = [("a", node.id.into()), ("b", other.id.into()), ("frame", world.frame.into())];
        let mut contacts = match self.open_history(moment).await {
            Err(unrecorded) if unrecorded.code() == ErrorCode::Unavailable => {
                return collision::between(context, node, other, None);
            }
            reader => {
                read(reader?, move |reader| reader.one::<ContactHistory>(sql::CONTACT_HISTORY, &parameters)).await?
            }
        };
        if let Some((game, sweep)) = moment.game.as_ref().zip(Sweep::plan(context, [node, other], &contacts)) {
            let history = self.history(moment, Vec::new(), "", Some(sweep.shape)).await?;
            contacts.swept = match game.ask(sweep.request(&history)).await {
                Err(physics_on_a_thread) if physics_on_a_thread.code() == ErrorCode::Unavailable => None,
                swept => sweep.finding(&history, &contacts, &swept?),
            };
        }
        collision::between(context, node, other, Some(contacts))
    }

    /// Reads the history of `nodes`, the connections of every signal named `signal`, and the path of `mover`.
    async fn history(&self, moment: &Moment, nodes: Vec<&Node>, signal: &str, mover: Option<&Node>) -> Result<History> {
        let parameters = [
            ("ids", nodes.iter().map(|node| node.id).collect()),
            ("id", json!(mover.map_or(0, |node| node.id))),
            ("name", signal.into()),
            ("frame", moment.world.frame.into()),
        ];
        read(self.open_history(moment).await?, move |clip| {
            let mut history: History = clip.one(sql::HISTORY_MOMENT, &parameters)?;
            history.has_states = clip.info.has_states();
            history.values = clip.rows(sql::HISTORY_VALUES, &parameters)?;
            history.events = clip.rows(sql::HISTORY_EVENTS, &parameters)?;
            history.states = clip.rows(sql::HISTORY_STATES, &parameters)?;
            history.errors = clip.rows(sql::HISTORY_ERRORS, &parameters)?;
            history.inputs = clip.rows(sql::HISTORY_INPUTS, &parameters)?;
            history.poses = clip.rows(sql::HISTORY_POSES, &parameters)?;
            Ok(history)
        })
        .await
    }
}

async fn explain_click(moment: &Moment, point: Option<Vec2>) -> Result<Explanation> {
    let Some(game) = &moment.game else {
        return click::explain(&moment.context(), moment.world.find(&moment.node)?, None, None);
    };
    let (survey, mut moment) = (game.ask(UiSurveyRequest::default()).await?, moment.clone());
    if let Some(point) = point.filter(|_| moment.node.is_empty()) {
        moment.node = match click::target_at(&survey, point) {
            Ok(path) => path,
            Err(explanation) => return Ok(*explanation),
        };
        moment.examine(game).await?;
    }
    click::explain(&moment.context(), moment.world.find(&moment.node)?, Some(survey), point)
}
