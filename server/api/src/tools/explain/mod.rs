//! The `explain` tool: gathers the facts, and leaves the reasoning to `theatre_core::explain`.

mod anomalies;
mod judging;
mod run_files;
mod scene;

use serde_json::Value;
use theatre_clips::sql;
use theatre_core::explain::{admit_gaps, locate};
use theatre_core::trace::next_calls::Source;
use theatre_schema::tools::ExplainTool;
use theatre_schema::*;

use self::judging::Question;
use self::scene::{Asked, Scene};
use crate::call_games::CallGames;
use crate::client::Client;
use crate::clips::{self, Clips, LIVE};
use crate::work::{Progress, blocking};

/// These say only that something did not happen. The running game may know why.
const SYMPTOMS: [&str; 5] = ["no_overlap", "never_emitted", "never_played", "at_rest", "engine_error"];

pub(super) struct Handler<'a> {
    pub(super) client: &'a Client,
    pub(super) games: &'a CallGames<'a>,
    pub(super) clips: Clips<'a>,
    pub(super) progress: &'a Progress,
}

impl ExplainTool for Handler<'_> {
    async fn collision(&self, PairQuestion { node, other, clip_id, at_frame }: PairQuestion) -> Result<Explanation> {
        self.answer(Question::Collision, Asked { node, other, clip_id, at_frame }).await
    }

    async fn visibility(
        &self,
        NodeQuestion { node, clip_id, at_frame, position }: NodeQuestion,
    ) -> Result<Explanation> {
        if !position.is_empty() {
            return Err(Error::invalid("Only a click has a `position`.").suggest("Leave it out."));
        }
        self.answer(Question::Visibility, Asked::of(required(node)?, clip_id, at_frame)).await
    }

    async fn click(&self, NodeQuestion { node, clip_id, at_frame, position }: NodeQuestion) -> Result<Explanation> {
        if position.is_empty() {
            return self.answer(Question::Click(None), Asked::of(required(node)?, clip_id, at_frame)).await;
        }
        let point = <[f32; 2]>::try_from(position).map_err(|_| Error::invalid("`position` is [x, y]."))?.into();
        self.answer(Question::Click(Some(point)), Asked::of(node, clip_id, at_frame)).await
    }

    async fn navigation(&self, question: NavigationQuestion) -> Result<Explanation> {
        let NavigationQuestion { node, other, clip_id, at_frame } = question;
        self.answer(Question::Navigation, Asked { node, other, clip_id, at_frame }).await
    }

    async fn signal(
        &self,
        SignalQuestion { node, name, other, clip_id, at_frame }: SignalQuestion,
    ) -> Result<Explanation> {
        self.answer(Question::Signal(name.trim().into()), Asked { node, other, clip_id, at_frame }).await
    }

    async fn input(&self, InputQuestion { name, node, clip_id, at_frame }: InputQuestion) -> Result<Explanation> {
        let (name, clip_id) = (name.trim().to_owned(), self.clips.live_by_default(&clip_id)?.to_owned());
        let typed = name.clone();
        let frame = clips::read(self.clips.open(&clip_id).await?, move |clip| {
            let last = clip.check_frame("at_frame", at_frame.unwrap_or(clip.info.last_frame))?;
            let press: Value = clip.one(sql::LAST_PRESS, &[("name", typed.into()), ("frame", last.into())])?;
            Ok(press["frame"].as_i64().map_or(last, |frame| frame as i32))
        });
        self.answer(Question::Input(name), Asked::of(node, clip_id, Some(frame.await?))).await
    }

    async fn motion(&self, MotionQuestion { node, clip_id, at_frame }: MotionQuestion) -> Result<Explanation> {
        self.answer(Question::Motion, Asked::of(node, clip_id, at_frame)).await
    }

    async fn animation(
        &self,
        AnimationQuestion { node, name, clip_id, at_frame }: AnimationQuestion,
    ) -> Result<Explanation> {
        self.answer(Question::Animation(name.trim().into()), Asked::of(node, clip_id, at_frame)).await
    }

    async fn sound(&self, SoundQuestion { node, clip_id, at_frame }: SoundQuestion) -> Result<Explanation> {
        self.answer(Question::Sound, Asked::of(node, clip_id, at_frame)).await
    }

    async fn anomalies(&self, question: AnomaliesQuestion) -> Result<Explanation> {
        let reader = self.clips.open(self.clips.live_by_default(&question.clip_id)?).await?;
        clips::read(reader, move |reader| anomalies::find(reader, &question)).await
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
    /// A replay takes seconds, so a clip is first asked by itself.
    async fn answer(&self, question: Question, asked: Asked) -> Result<Explanation> {
        let mut scene = self.scene(asked).await?;
        if question.reads_code() {
            scene.read_code().await?;
        }
        let mut first = None;
        if scene.game.is_some() || !question.needs_a_game() {
            let explanation = self.judge(&question, &scene).await?;
            let has_cause = explanation.findings.iter().any(|finding| !SYMPTOMS.contains(&finding.cause.as_str()));
            if has_cause || scene.source.eq_ignore_ascii_case(LIVE) || question.is_all_in_the_clip() {
                return self.signed(&question, &scene, explanation).await;
            }
            first = Some(explanation);
        }
        let explanation = match (self.replay_to(&mut scene).await, first) {
            (Ok((mut playback, _scratch)), _) => {
                let explanation = self.judge(&question, &scene).await;
                playback.end().await?;
                Explanation { replayed: true, ..explanation? }
            }
            (Err(failure), Some(mut explanation)) => {
                explanation.not_checked.push(format!("What only a replay shows. {}", failure.message));
                explanation
            }
            (Err(failure), None) => return Err(failure),
        };
        self.signed(&question, &scene, explanation).await
    }

    /// Those from the start of the recording to the scene's frame.
    async fn gaps(&self, scene: &Scene) -> Result<Vec<Gap>> {
        let frame = scene.world.frame;
        match self.clips.open(&scene.source).await {
            Err(unrecorded) if unrecorded.code() == ErrorCode::Unavailable => Ok(Vec::new()),
            clip => {
                clips::read(clip?, move |clip| Ok(clips::context(clip, (clip.info.first_frame, frame))?.gaps)).await
            }
        }
    }

    /// With the clip that it is about, what could not be seen, and the scene file for each fix.
    async fn signed(&self, question: &Question, scene: &Scene, mut explanation: Explanation) -> Result<Explanation> {
        if question.reads_history() {
            explanation = admit_gaps(explanation, &self.gaps(scene).await?);
        }
        explanation.not_checked.extend(scene.code.doubt.clone());
        let files = scene.files.clone();
        explanation.changed_files = blocking(move || Ok(files.changed())).await?;
        let root = self.client.project()?.root;
        let read = |path: &str| {
            let file = path.strip_prefix("res://").filter(|file| file.ends_with(".tscn"))?;
            std::fs::read_to_string(root.join(file)).ok()
        };
        locate(&mut explanation, &scene.world, &read);
        let saved = scene.clip_id.as_deref().filter(|_| !scene.source.eq_ignore_ascii_case(LIVE));
        Source(saved.unwrap_or_default()).point(&mut explanation.findings);
        if scene.is_in_gap {
            explanation.not_checked.push("This frame was not recorded in full: see the table `gaps`.".into());
        }
        Ok(Explanation { clip_id: scene.clip_id.clone().unwrap_or_default(), ..explanation })
    }
}
