//! Everything that the recorder thread holds, and what it does with each sample and note.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use theatre_schema::record::Kind;
use theatre_schema::{
    Claim, FileAccessRow, GapRow, InputRow, LogRow, MarkRequest, MarkerRow, Notes, RecorderReport, SpoolHeader, Tick,
};
use theatre_storage::settings::Settings;
use theatre_storage::spool::{SYSTEM, append_framed};
use theatre_storage::state_dir::StateDir;

use super::checksums::Checksums;
use super::claims::Claims;
use super::mirror::Mirror;
use super::ring::Ring;
use super::run_log::RunLog;
use super::secret_inputs::SecretInputs;
use super::spool::Spool;
use super::{LogLine, Note, Sample, Shared};
use crate::{cause_of, secrets};

const MEGABYTE: f64 = (1 << 20) as f64;
const MAX_INPUT_LOG_BYTES: usize = 256 << 20;
const MAX_LABEL_CHARS: usize = 200;
const SPOOL_RETRY: Duration = Duration::from_secs(1);
/// Whatever is deleting the spool gets this long to finish before it is written again.
const DELETION_GRACE: Duration = Duration::from_millis(300);

pub(super) struct Recording {
    pub(super) header: SpoolHeader,
    pub(super) settings: Settings,
    pub(super) ring: Ring,
    pub(super) claims: Claims,
    pub(super) run_log: RunLog,
    /// Why nothing more is recorded. The log is still kept, and requests are still answered.
    pub(super) halted: Option<String>,
    shared: Arc<Shared>,
    mirror: Mirror,
    /// Whether the mirror has taken in ticks that the ring lacks.
    is_ring_behind: bool,
    checksums: Checksums,
    spool: Spool,
    spool_failure: Option<(Instant, io::Error)>,
    spool_missed_at: Option<Instant>,
    unwritten_inputs: Vec<u8>,
    secret_inputs: SecretInputs,
    input_log_bytes: usize,
    input_count: i32,
    /// The frame from which the run's input log is incomplete.
    inputs_lost_from: Option<i32>,
}

impl Recording {
    pub(super) fn open(state: &StateDir, mut header: SpoolHeader, settings: Settings, shared: Arc<Shared>) -> Self {
        let clip = header.clip.clone().unwrap_or_default();
        let dashcam = &settings.dashcam;
        let claims = Claims::new(dashcam.clone(), clip.tick_rate);
        let window = claims.frames(dashcam.pre_window_deliberate_sec.max(dashcam.pre_window_system_sec));
        header.crash_window_frames = window;
        let mut mirror = Mirror::default();
        mirror.frame.frame = (clip.sampled_from - 1).max(0);
        let mut recording = Self {
            ring: Ring::new(window, (dashcam.byte_cap_mb * MEGABYTE) as usize, mirror.keyframe()),
            spool: Spool::new(state, &clip.game_id, header.clone(), (dashcam.disk_cap_mb * MEGABYTE) as u64),
            header,
            settings,
            claims,
            run_log: RunLog::default(),
            shared,
            mirror,
            is_ring_behind: false,
            checksums: Checksums::default(),
            halted: None,
            spool_failure: None,
            spool_missed_at: None,
            unwritten_inputs: Vec::new(),
            secret_inputs: SecretInputs::new(state, &clip.game_id),
            input_log_bytes: 0,
            input_count: 0,
            inputs_lost_from: None,
        };
        recording.guarded(Self::flush);
        recording
    }

    /// A panic may leave the ring half written, so it ends the recording, but not the thread.
    pub(super) fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| work(self)))
            && self.halted.is_none()
        {
            let (frame, cause) = (self.now(), cause_of(&*panic));
            let message = format!("Theatre's recorder panicked, and has recorded nothing after frame {frame}: {cause}");
            self.run_log.add_fault(self.halted.insert(message), frame);
        }
    }

    fn is_on(&self) -> bool {
        self.settings.dashcam.enabled && self.halted.is_none()
    }

    fn is_recorded(&self, frame: i32) -> bool {
        self.header.clip.as_ref().is_none_or(|clip| frame >= clip.sampled_from)
    }

    pub(super) fn now(&self) -> i32 {
        self.mirror.frame.frame
    }

    pub(super) fn record(&mut self, sample: Sample) {
        let Sample { mut tick, poses, gaps } = sample;
        if !self.is_on() {
            self.mirror.frame = tick.frame.unwrap_or_default();
            return;
        }
        if self.ring.wants_keyframe(self.now()) {
            self.ring.start_segment(self.mirror.keyframe());
            if let Some(frame) = self.inputs_lost_from {
                self.gap(GapRow { frame, end_frame: self.now() + 1, reason: "inputs".into(), ..GapRow::default() });
            }
        }
        self.mirror.apply(&mut tick, &poses);
        self.checksums.add(&tick, &gaps);
        // A replay samples its earlier frames only for their checksums, so its first recorded tick holds the whole state.
        if !self.is_recorded(self.now()) {
            self.is_ring_behind = true;
            return;
        }
        if std::mem::take(&mut self.is_ring_behind) {
            tick = Tick { events: tick.events, ..self.mirror.keyframe() };
        }
        self.ring.append(Kind::Tick(tick));
        gaps.into_iter().for_each(|gap| self.gap(gap));
        self.claims.advance(self.now());
        if self.ring.has_surplus(self.now()) {
            self.flush();
            while self.ring.has_surplus(self.now()) {
                self.ring.segments.pop_front();
            }
            self.spool.prune(self.ring.segments[0].keyframe, &self.claims.unwritten);
        }
    }

    pub(super) fn note(&mut self, note: Note, frame: i32, repeats: i32) {
        match note {
            Note::Log(line) => self.log(line, frame, repeats),
            Note::Checksums(writer) => self.checksums.writer = Some(writer),
            Note::Fault(message) => self.run_log.add_fault(&message, frame),
            Note::Marker(MarkRequest { frame, source, label, tier }) => {
                self.mark(MarkerRow { frame: frame.unwrap_or(self.now()), source, label, tier }, "marker");
            }
            Note::Input(input) => self.input(InputRow { frame, sequence: self.input_count, ..input }),
            Note::SecretInput(input) => {
                let (input, is_recorded) =
                    (InputRow { frame, sequence: self.input_count, ..input }, self.logs_inputs());
                let placeholder = self.secret_inputs.withhold(input, is_recorded);
                self.input(placeholder);
            }
            Note::FileAccess(access) => {
                let access = FileAccessRow { frame, path: secrets::mask(access.path), ..access };
                self.append(Notes { file_accesses: vec![access], ..Notes::default() });
            }
            Note::Screenshot(screenshot) => {
                let (count, bytes) = &mut self.ring.newest().screenshots;
                *count += 1;
                *bytes += screenshot.jpeg.len() as u64;
                self.append(Notes { screenshots: vec![screenshot], ..Notes::default() });
            }
        }
    }

    pub(super) fn mark(&mut self, marker: MarkerRow, reason: &str) -> Option<Claim> {
        let label = secrets::mask(marker.label).chars().take(MAX_LABEL_CHARS).collect();
        let marker = MarkerRow { label, frame: marker.frame.max(1), ..marker };
        self.append(Notes { markers: vec![marker.clone()], ..Notes::default() });
        let (oldest, now) = (self.ring.first_frame(), self.now());
        if self.is_on() && self.is_recorded(marker.frame) {
            self.claims.trigger(&marker, reason, oldest, now)
        } else {
            None
        }
    }

    pub(super) fn lost(&mut self, reason: &str, count: i32) {
        let frame = self.now().max(1);
        self.gap(GapRow { frame, end_frame: frame, reason: reason.into(), count, ..GapRow::default() });
    }

    fn log(&mut self, line: LogLine, frame: i32, repeats: i32) {
        // An error that repeats in every frame starts only one clip.
        if self.run_log.add(&line, frame, repeats) && line.from_script {
            let label = line.message.clone();
            self.mark(MarkerRow { frame, source: SYSTEM.into(), label, tier: SYSTEM.into() }, "error");
        }
        let level = line.level.as_str_name().trim_start_matches("LOG_LEVEL_").to_lowercase();
        let LogLine { message, file, line, stack, .. } = line;
        let row = LogRow { frame, level, message, file, line, stack, count: repeats };
        self.append(Notes { logs: vec![row], ..Notes::default() });
    }

    fn logs_inputs(&self) -> bool {
        self.input_log_bytes + self.secret_inputs.len() < MAX_INPUT_LOG_BYTES && self.is_on()
    }

    fn input(&mut self, input: InputRow) {
        self.input_count += 1;
        if self.logs_inputs() {
            let before = self.unwritten_inputs.len();
            append_framed(&mut self.unwritten_inputs, &input);
            self.input_log_bytes += self.unwritten_inputs.len() - before;
        } else {
            self.inputs_lost_from.get_or_insert(input.frame);
        }
        self.append(Notes { inputs: vec![input], ..Notes::default() });
    }

    fn gap(&mut self, gap: GapRow) {
        self.append(Notes { gaps: vec![gap], ..Notes::default() });
    }

    /// Logs are limited per segment, because a frozen or hung game starts no new segment and would fill the memory.
    fn append(&mut self, notes: Notes) {
        const MAX_SEGMENT_WITH_NOTES: usize = 32 << 20;
        let room = self.ring.newest().bytes.len() < MAX_SEGMENT_WITH_NOTES || notes.logs.is_empty();
        if self.is_on() && room {
            self.ring.append(Kind::Notes(notes));
        }
    }

    /// Whether there is something to write even though nothing new has come.
    pub(super) fn is_spool_behind(&self) -> bool {
        self.spool_failure.is_some() || self.spool.is_deleted()
    }

    pub(super) fn flush(&mut self) {
        let has_just_failed = self.spool_failure.as_ref().is_some_and(|(when, _)| when.elapsed() < SPOOL_RETRY);
        let is_being_deleted =
            self.spool.is_deleted() && self.spool_missed_at.get_or_insert_with(Instant::now).elapsed() < DELETION_GRACE;
        if has_just_failed || is_being_deleted || self.halted.is_some() {
            return;
        }
        let failure = self.write().err();
        if let (Some(cause), None) = (&failure, &self.spool_failure) {
            let message =
                format!("Theatre cannot write to .theatre/spool, and can save no clip until it can: {cause}.");
            self.run_log.add_fault(&message, self.now());
        }
        self.spool_failure = failure.map(|cause| (Instant::now(), cause));
    }

    /// Claims come last, so that a server that finds a closed one also finds all of its frames.
    pub(super) fn write(&mut self) -> io::Result<()> {
        if self.spool.is_deleted() {
            self.spool.start_again()?;
            self.ring.segments.iter_mut().for_each(|segment| segment.spooled = 0);
            self.claims.forget_written();
        }
        self.spool_missed_at = None;
        self.spool.create()?;
        // Secrets are written first, so that a crash never leaves a row in the spool whose secret the store lacks.
        self.secret_inputs.write()?;
        self.spool.write_log(&mut self.run_log)?;
        if self.settings.dashcam.enabled {
            for segment in self.ring.segments.iter_mut().filter(|segment| segment.spooled < segment.bytes.len()) {
                self.spool.write_segment(segment)?;
            }
        }
        if self.claims.unwritten.iter().any(|claim| claim.closed) {
            self.checksums.flush();
        }
        self.checksums.append_rows(&mut self.unwritten_inputs);
        self.spool.write_inputs(&mut self.unwritten_inputs)?;
        while let Some(claim) = self.claims.unwritten.first() {
            self.spool.write_claim(claim)?;
            self.claims.unwritten.remove(0);
        }
        Ok(())
    }

    pub(super) fn summary(&self) -> RecorderReport {
        let screenshots = self.ring.segments.iter().map(|segment| segment.screenshots);
        let spool_failure = self.spool_failure.as_ref().map(|(_, cause)| cause.to_string());
        let seen = self.shared.main_thread_seen_ms.load(Ordering::Relaxed);
        RecorderReport {
            frozen: self.shared.frozen.load(Ordering::Relaxed),
            enabled: self.settings.dashcam.enabled,
            first_frame: self.ring.first_frame(),
            last_frame: self.now().min(self.shared.coming_frame.load(Ordering::Relaxed) - 1),
            ring_bytes: self.ring.bytes() as u64,
            screenshot_count: screenshots.clone().map(|(count, _)| count).sum(),
            screenshot_bytes: screenshots.map(|(_, bytes)| bytes).sum(),
            tracked_nodes: self.mirror.node_count() as u32,
            open_clip: self.claims.open.clone(),
            recording: self.claims.recording.clone(),
            spool_error: self.halted.clone().or(spool_failure).unwrap_or_default(),
            main_thread_silent_ms: (self.shared.started.elapsed().as_millis() as u64).saturating_sub(seen),
            settings: self.settings.text.clone(),
            sample_ms: self.mirror.frame.sample_ms,
            running_frame: self.shared.coming_frame.load(Ordering::Relaxed),
            site: super::LAST_SITE.load(Ordering::Relaxed).checked_sub(1),
        }
    }

    pub(super) fn finish(&mut self) {
        self.checksums.flush();
        // The process is leaving, and there is nobody left to tell of a failure.
        let _ = self.write();
        let _ = self.spool.write_end();
    }
}
