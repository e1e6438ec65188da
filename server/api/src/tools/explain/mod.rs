//! The `explain` tool. It gathers the facts, and `theatre_core::explain` checks them.

mod anomalies;
mod moment;
mod questions;
mod run_files;

use serde_json::Value;
use theatre_clips::{Need, sql};
use theatre_core::causes::Cause;
use theatre_core::explain::{account_for_gaps, add_scene_files, describe_gap};
use theatre_core::trace::next_calls::Suggestions;
use theatre_schema::tools::ExplainTool;
use theatre_schema::*;

use self::moment::{Arguments, Moment};
use self::questions::Question;
use crate::call_games::CallGames;
use crate::client::Client;
use crate::clips::{self, Clips, LIVE};
use crate::work::{Progress, blocking};

pub(super) struct Handler<'a> {
    pub(super) client: &'a Client,
    pub(super) games: &'a CallGames<'a>,
    pub(super) clips: Clips<'a>,
    pub(super) progress: &'a Progress,
}

impl ExplainTool for Handler<'_> {
    async fn collision(&self, PairQuestion { node, other, clip_id, at_frame }: PairQuestion) -> Result<Explanation> {
        self.answer(Question::Collision, Arguments { node, other, clip_id, at_frame }).await
    }

    async fn visibility(&self, question: NodeQuestion) -> Result<Explanation> {
        let NodeQuestion { node, clip_id, at_frame, position } = question;
        if !position.is_empty() {
            return Err(Error::invalid("Only a click has a `position`.").suggest("Leave it out."));
        }
        self.answer(Question::Visibility, Arguments::of(required(node)?, clip_id, at_frame)).await
    }

    async fn click(&self, NodeQuestion { node, clip_id, at_frame, position }: NodeQuestion) -> Result<Explanation> {
        if position.is_empty() {
            return self.answer(Question::Click(None), Arguments::of(required(node)?, clip_id, at_frame)).await;
        }
        let point = <[f32; 2]>::try_from(position).map_err(|_| Error::invalid("`position` is [x, y]."))?.into();
        self.answer(Question::Click(Some(point)), Arguments::of(node, clip_id, at_frame)).await
    }

    async fn navigation(&self, question: NavigationQuestion) -> Result<Explanation> {
        let NavigationQuestion { node, other, clip_id, at_frame } = question;
        self.answer(Question::Navigation, Arguments { node, other, clip_id, at_frame }).await
    }

    async fn signal(&self, question: SignalQuestion) -> Result<Explanation> {
        let SignalQuestion { node, name, other, clip_id, at_frame } = question;
        self.answer(Question::Signal(name.trim().into()), Arguments { node, other, clip_id, at_frame }).await
    }

    async fn input(&self, InputQuestion { name, node, clip_id, at_frame }: InputQuestion) -> Result<Explanation> {
        let (name, clip_id) = (name.trim().to_owned(), self.clips.live_by_default(&clip_id)?.to_owned());
        let typed = name.clone();
        let frame = clips::read(self.clips.open_for(&clip_id, Need::Nothing).await?, move |clip| {
            let last = clip.check_frame("at_frame", at_frame.unwrap_or(clip.info.last_frame))?;
            let press: Value = clip.one(sql::LAST_PRESS, &[("name", typed.into()), ("frame", last.into())])?;
            Ok(press["frame"].as_i64().map_or(last, |frame| frame as i32))
        });
        self.answer(Question::Input(name), Arguments::of(node, clip_id, Some(frame.await?))).await
    }

    async fn motion(&self, MotionQuestion { node, clip_id, at_frame }: MotionQuestion) -> Result<Explanation> {
        self.answer(Question::Motion, Arguments::of(node, clip_id, at_frame)).await
    }

    async fn animation(&self, question: AnimationQuestion) -> Result<Explanation> {
        let AnimationQuestion { node, name, clip_id, at_frame } = question;
        self.answer(Question::Animation(name.trim().into()), Arguments::of(node, clip_id, at_frame)).await
    }

    async fn sound(&self, SoundQuestion { node, clip_id, at_frame }: SoundQuestion) -> Result<Explanation> {
        self.answer(Question::Sound, Arguments::of(node, clip_id, at_frame)).await
    }

    async fn anomalies(&self, question: AnomaliesQuestion) -> Result<Explanation> {
        let reader = self.clips.open(self.clips.live_by_default(&question.clip_id)?).await?;
        let project = self.client.project()?;
        clips::read(reader, move |reader| anomalies::find(reader, project, &question)).await
    }
}

fn required(node: String) -> Result<String> {
    if node.is_empty() {
        Err(Error::invalid("`node` is required.").suggest("Add `node` to the arguments."))
    } else {
        Ok(node)
    }
}

impl Handler<'_> {
    /// A replay takes seconds, so it is used only if the clip alone shows no cause.
    async fn answer(&self, question: Question, arguments: Arguments) -> Result<Explanation> {
        let mut moment =
            self.moment(arguments, matches!(question, Question::Signal(_)), question.reads_history()).await?;
        if question.reads_code() {
            moment.read_code().await?;
        }
        let mut first = None;
        if moment.game.is_some() || !question.needs_a_game() {
            let explanation = self.run_checks(&question, &moment).await?;
            let mut causes = explanation.findings.iter().filter_map(|finding| Cause::named(&finding.cause));
            let has_cause = causes.any(|cause| !cause.is_symptom);
            if has_cause
                || moment.source.eq_ignore_ascii_case(LIVE)
                || question.is_all_in_the_clip()
                || moment.is_about_an_object()
            {
                return self.finish(&question, &moment, explanation).await;
            }
            first = Some(explanation);
        }
        let explanation = match (self.replay_to(&mut moment).await, first) {
            (Ok((mut playback, _scratch)), _) => {
                let explanation = self.run_checks(&question, &moment).await;
                playback.end().await?;
                Explanation { replayed: true, ..explanation? }
            }
            (Err(failure), Some(mut explanation)) => {
                explanation.not_checked.push(format!("The causes that need a replay. {}", failure.message));
                explanation
            }
            (Err(failure), None) => return Err(failure),
        };
        self.finish(&question, &moment, explanation).await
    }

    /// The gaps between the start of the recording and the moment.
    async fn gaps(&self, moment: &Moment) -> Result<Vec<Gap>> {
        let frame = moment.world.frame;
        match self.open_history(moment).await {
            Err(unrecorded) if unrecorded.code() == ErrorCode::Unavailable => Ok(Vec::new()),
            clip => {
                clips::read(clip?, move |clip| Ok(clips::context(clip, (clip.info.first_frame, frame))?.gaps)).await
            }
        }
    }

    /// Adds the clip's id, what could not be seen, and the scene file for each fix.
    async fn finish(&self, question: &Question, moment: &Moment, mut explanation: Explanation) -> Result<Explanation> {
        if question.reads_history() {
            explanation = account_for_gaps(explanation, &self.gaps(moment).await?, moment.is_about_an_object());
        }
        explanation.not_checked.extend(moment.code.doubt.clone());
        let files = moment.files.clone();
        explanation.changed_files = blocking(move || Ok(files.changed())).await?;
        let root = self.client.project()?.root;
        let read = |path: &str| {
            let file = path.strip_prefix("res://").filter(|file| file.ends_with(".tscn"))?;
            std::fs::read_to_string(root.join(file)).ok()
        };
        add_scene_files(&mut explanation, &moment.world, &read);
        let clip_id = moment.clip_id.as_deref().filter(|_| !moment.source.eq_ignore_ascii_case(LIVE));
        Suggestions { clip_id }.add_to(&mut explanation.findings);
        if let Some(gap) = &moment.gap {
            explanation.not_checked.push(format!("This frame may hold older values, because {}", describe_gap(gap)));
            explanation.ruled_out.clear();
        }
        Ok(Explanation { clip_id: moment.clip_id.clone().unwrap_or_default(), ..explanation })
    }
}
