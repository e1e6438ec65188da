//! What a server asks of the recorder.

use theatre_schema::engine::RingRecorder;
use theatre_schema::{
    Claim, Error, ErrorCode, KeepRequest, Keeping, LogEntries, MarkRequest, Marked, MarkerRow, PullRequest, Pulled,
    ReadLogRequest, RecorderReport, ReportRequest, Result,
};
use theatre_storage::spool::SILENT;

use super::recording::Recording;

impl Recording {
    fn require_recording(&self) -> Result<()> {
        if !self.settings.dashcam.enabled {
            return Err(Error::new(ErrorCode::Unavailable, "This game is not being recorded.")
                .suggest("Set `enabled = true` under [dashcam] in stage.toml, and restart the game."));
        }
        self.halted.as_ref().map_or(Ok(()), |cause| Err(Error::internal(cause)))
    }
}

impl RingRecorder for Recording {
    fn pull(&mut self, request: PullRequest) -> Result<Pulled> {
        self.require_recording()?;
        let from = request.from.or_else(|| self.ring.place_of(request.from_frame?));
        let pulled = match request.latest_events {
            0 => self.ring.pull(from),
            latest => self.ring.pull_events(from, latest as usize),
        };
        Ok(Pulled { header: Some(self.header.clone()), ..pulled })
    }

    fn report(&mut self, _: ReportRequest) -> Result<RecorderReport> {
        self.flush();
        Ok(self.summary())
    }

    fn mark(&mut self, request: MarkRequest) -> Result<Marked> {
        self.require_recording()?;
        let (oldest, now) = (self.ring.first_frame(), self.now());
        let frame = request.frame.unwrap_or(now);
        if !(oldest..=now).contains(&frame) {
            return Err(Error::invalid(format!("Frame {frame} is not in the ring."))
                .suggest(format!("It holds frames {oldest} to {now}.")));
        }
        let marker = MarkerRow { frame, source: request.source, label: request.label, tier: request.tier };
        let clip = Recording::mark(self, marker, "marker");
        self.claims.advance(now);
        self.write().map_err(Error::io("the spool"))?;
        Ok(Marked { frame, clip })
    }

    fn keep(&mut self, request: KeepRequest) -> Result<Claim> {
        self.require_recording()?;
        let (oldest, now) = (self.ring.first_frame(), self.now());
        let label = &request.label;
        let reason = |usual: &'static str| if request.reason.is_empty() { usual } else { &request.reason };
        let claim = match (request.what(), &self.claims.recording) {
            (Keeping::Ring, _) => self.claims.save(label, reason("save"), oldest, now),
            (Keeping::Start, None) => self.claims.start(label, reason("recording"), now),
            (Keeping::Start, Some(running)) => {
                let message = format!("A recording has been running since frame {}.", running.first_frame);
                return Err(Error::invalid(message).suggest("End it with the action `stop`."));
            }
            (Keeping::Stop, _) => self.claims.stop(label, now).ok_or_else(|| {
                Error::invalid("No recording is running.")
                    .suggest("Use `start` to begin one, or `save` for the last minute.")
            })?,
        };
        if !label.is_empty() {
            let marker = MarkerRow { frame: now, source: "agent".into(), label: label.clone(), tier: SILENT.into() };
            Recording::mark(self, marker, "");
        }
        self.write().map_err(Error::io("the spool"))?;
        Ok(claim)
    }

    fn read_log(&mut self, request: ReadLogRequest) -> Result<LogEntries> {
        Ok(match request.new_errors_for.as_str() {
            "" => self.run_log.all(),
            client => self.run_log.take_new_errors(client),
        })
    }
}
