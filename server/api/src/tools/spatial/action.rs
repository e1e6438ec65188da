//! The `spatial_action` tool.

use theatre_core::step::click_note;
use theatre_core::value_names::name_of;
use theatre_schema::tools::SpatialActionTool;
use theatre_schema::variant::Kind;
use theatre_schema::*;

use super::Handler;
use crate::isolation;
use crate::work::blocking;

/// Defines the actions that the game carries out by itself. The server only adds notes and the delta.
macro_rules! forwarded_actions {
    ($($action:ident($request:ty),)*) => {$(
        async fn $action(&self, request: $request) -> Result<Acted> {
            self.act(stringify!($action), request.return_delta, self.games.ask(request)).await
        }
    )*};
}

impl SpatialActionTool for Handler<'_> {
    forwarded_actions! {
        teleport(TeleportRequest),
        set_property(SetPropertyRequest),
        call_method(CallMethodRequest),
        emit_signal(EmitSignalRequest),
        remove_node(RemoveNodeRequest),
        action_press(ActionPressRequest),
        action_release(ActionReleaseRequest),
        inject_key(InjectKeyRequest),
        inject_mouse_button(InjectMouseButtonRequest),
    }

    async fn spawn_node(&self, request: SpawnNodeRequest) -> Result<Acted> {
        self.refresh_files().await?;
        self.act("spawn_node", request.return_delta, self.games.ask(request)).await
    }

    async fn eval(&self, request: EvalRequest) -> Result<Acted> {
        if request.expression.contains("://") || request.script.contains("://") {
            self.refresh_files().await?;
        }
        self.act("eval", request.return_delta, self.games.ask(request)).await
    }

    async fn pause(&self, request: PauseRequest) -> Result<Acted> {
        let pausing = async {
            let state = self.games.ask(FreezeRequest { frozen: request.paused }).await?;
            let details = vec![Property::new("paused", Kind::Boolean(state.frozen))];
            Ok(Acted { frame: state.frame, details, ..Acted::default() })
        };
        self.act("pause", request.return_delta, pausing).await
    }

    async fn advance_frames(&self, request: AdvanceFramesRequest) -> Result<Acted> {
        self.act("advance_frames", request.return_delta, self.advance(request.frames)).await
    }

    async fn advance_time(&self, request: AdvanceTimeRequest) -> Result<Acted> {
        let tick_rate = self.games.ask(DescribeRequest {}).await?.tick_rate;
        let frames = ((request.seconds * f64::from(tick_rate)).round() as u32).max(1);
        self.act("advance_time", request.return_delta, self.advance(frames)).await
    }
}

impl Handler<'_> {
    async fn act(&self, action: &str, with_delta: bool, request: impl Future<Output = Result<Acted>>) -> Result<Acted> {
        let game = self.games.selected().await?;
        if with_delta {
            self.observing.ensure_baseline(game).await?;
        }
        let mut acted = request.await?;
        acted.notes.extend(acted.click.as_ref().and_then(click_note));
        acted.details.extend(names_of_values(&acted));
        // A failed delta becomes a note. The action has already happened, and an error would make the agent repeat it.
        let failed = |error: Error| Delta { note: error.to_string(), ..Delta::default() };
        if with_delta {
            acted.delta = Some(self.observing.delta(game, DeltaRequest::default(), false).await.unwrap_or_else(failed));
        }
        Ok(Acted { action: action.into(), result: "ok".into(), ..acted })
    }

    /// Updates a launched game's private copy, because the agent may be about to load a file that it has just written.
    async fn refresh_files(&self) -> Result<()> {
        let game = self.games.selected().await?.clone();
        blocking(move || game.run.launch.iter().try_for_each(|launch| isolation::refresh(&game.project, launch))).await
    }

    async fn advance(&self, frames: u32) -> Result<Acted> {
        let stepped = self.games.ask(StepRequest { frames, ..StepRequest::default() }).await?;
        if stepped.stopped_by() == StoppedBy::Exit {
            return Err(Error::new(ErrorCode::GameExited, format!("The game quit at frame {}.", stepped.frame))
                .suggest("`game` logs has its output. `game` launch starts it again."));
        }
        let details = vec![Property::new("new_frame", Kind::Integer(stepped.frame.into()))];
        Ok(Acted { frame: stepped.frame, details, ..Acted::default() })
    }
}

/// The names of the values of a property that was set, if it is an enum or flags.
fn names_of_values(acted: &Acted) -> Option<Property> {
    let enumeration = acted.enumeration.as_ref()?;
    let named = |detail: &Property| {
        Some(Property::new(&detail.name, Variant::text(name_of(enumeration, detail.value.as_ref()?)?)))
    };
    Some(Property::new("value_names", Variant::map(acted.details.iter().filter_map(named))))
}
