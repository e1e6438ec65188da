//! Decides which ranges of frames become clips. All windows are measured in game time.

use theatre_schema::{Claim, MarkerRow};
use theatre_storage::id::new_id;
use theatre_storage::settings::Dashcam;
use theatre_storage::spool::{DELIBERATE, REPLAY, SYSTEM};
use theatre_storage::time::unix_ms;

#[derive(Default)]
pub(super) struct Claims {
    settings: Dashcam,
    tick_rate: f64,
    /// `open` is the clip that a marker started, and `recording` is the one that the action `start` did.
    pub(super) open: Option<Claim>,
    pub(super) recording: Option<Claim>,
    /// The claims that have changed since they were last written to the spool.
    pub(super) unwritten: Vec<Claim>,
    last_system_start: Option<i32>,
}

impl Claims {
    pub(super) fn new(settings: Dashcam, tick_rate: i32) -> Self {
        Self { settings, tick_rate: tick_rate.into(), ..Self::default() }
    }

    pub(super) fn frames(&self, seconds: f64) -> i32 {
        (seconds * self.tick_rate).round().min(1e9) as i32
    }

    /// The clip that the marker starts or joins. `oldest` and `now` bound what the ring holds.
    pub(super) fn trigger(&mut self, marker: &MarkerRow, reason: &str, oldest: i32, now: i32) -> Option<Claim> {
        let settings = &self.settings;
        let deliberate = marker.tier == DELIBERATE;
        let (before, after) = match marker.tier.as_str() {
            DELIBERATE => (settings.pre_window_deliberate_sec, settings.post_window_deliberate_sec),
            SYSTEM => (settings.pre_window_system_sec, settings.post_window_system_sec),
            _ => return None,
        };
        let longest = self.frames(settings.max_window_sec).max(1);
        let least_after = self.frames(settings.min_after_sec).min(longest - 1);
        // The clip never ends before now, or it would miss the record of its own marker.
        let must_reach = (marker.frame + least_after).max(now);
        let wanted_first = (marker.frame - self.frames(before) + 1).clamp(oldest, marker.frame.max(oldest));
        let wanted_last = (marker.frame + self.frames(after)).max(must_reach);
        let rate_limited = self
            .last_system_start
            .is_some_and(|last| marker.frame - last < self.frames(settings.system_min_interval_sec));

        // A deliberate marker needs the frames after it, so a new clip starts if the open one has no room for them.
        if deliberate && self.open.as_ref().is_some_and(|open| open.first_frame + longest <= must_reach) {
            self.close(now);
        }
        let mut claim = match self.open.take() {
            Some(open) if deliberate => {
                let upgraded = open.tier != DELIBERATE;
                Claim {
                    first_frame: open.first_frame.min(wanted_first.max(must_reach - longest + 1)),
                    last_frame: open.last_frame.max(wanted_last),
                    name: if upgraded { marker.label.clone() } else { open.name },
                    reason: if upgraded { reason.into() } else { open.reason },
                    tier: DELIBERATE.into(),
                    ..open
                }
            }
            Some(open) => Claim { last_frame: open.last_frame.max(must_reach), ..open },
            None if !deliberate && rate_limited => return None,
            None => {
                if !deliberate {
                    self.last_system_start = Some(marker.frame);
                }
                let first_frame = wanted_first.max(must_reach - longest + 1);
                Claim { first_frame, last_frame: wanted_last, ..new_claim(&marker.label, reason, &marker.tier) }
            }
        };
        claim.last_frame = claim.last_frame.min(claim.first_frame + longest - 1);
        self.changed(&claim);
        self.open = Some(claim.clone());
        Some(claim)
    }

    pub(super) fn advance(&mut self, now: i32) {
        if self.open.as_ref().is_some_and(|open| open.last_frame <= now) {
            self.close(now);
        }
    }

    /// Claims the deliberate window that ends now. An open clip is merged into this claim and ends with it.
    pub(super) fn save(&mut self, label: &str, reason: &str, oldest: i32, now: i32) -> Claim {
        let window = self.settings.pre_window_deliberate_sec.min(self.settings.max_window_sec);
        let first_frame = (now - self.frames(window).max(1) + 1).max(oldest);
        let mut claim = Claim { first_frame, last_frame: now, closed: true, ..new_claim(label, reason, DELIBERATE) };
        if let Some(open) = self.open.take() {
            claim.clip_id = open.clip_id;
            claim.first_frame = first_frame.min(open.first_frame);
            if label.is_empty() {
                claim.name = open.name;
            }
        }
        self.changed(&claim);
        claim
    }

    pub(super) fn start(&mut self, label: &str, reason: &str, now: i32) -> Claim {
        // A replay can be made again, so its clip may be deleted to make room.
        let tier = if reason == REPLAY { SYSTEM } else { DELIBERATE };
        let claim = Claim { first_frame: now.max(1), last_frame: i32::MAX, ..new_claim(label, reason, tier) };
        self.changed(&claim);
        self.recording.insert(claim).clone()
    }

    pub(super) fn stop(&mut self, label: &str, now: i32) -> Option<Claim> {
        let mut claim = Claim { last_frame: now, closed: true, ..self.recording.take()? };
        if !label.is_empty() {
            claim.name = label.into();
        }
        self.changed(&claim);
        Some(claim)
    }

    /// Marks the open claims as unwritten, so that they are written again.
    pub(super) fn forget_written(&mut self) {
        self.open.clone().iter().chain(&self.recording.clone()).for_each(|claim| self.changed(claim));
    }

    fn close(&mut self, now: i32) {
        if let Some(open) = self.open.take() {
            self.changed(&Claim { last_frame: open.last_frame.min(now), closed: true, ..open });
        }
    }

    fn changed(&mut self, claim: &Claim) {
        self.unwritten.retain(|earlier| earlier.clip_id != claim.clip_id);
        self.unwritten.push(claim.clone());
    }
}

fn new_claim(name: &str, reason: &str, tier: &str) -> Claim {
    Claim {
        clip_id: new_id("clip"),
        name: name.into(),
        reason: reason.into(),
        tier: tier.into(),
        created_unix_ms: unix_ms(),
        ..Claim::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At one tick a second, so that frames read as the default settings' seconds.
    fn clips_after(markers: &[(i32, &str)], settings: Dashcam) -> Vec<(i32, i32, String)> {
        let mut claims = Claims::new(settings, 1);
        for now in 1..2000 {
            for (frame, tier) in markers.iter().filter(|(frame, _)| *frame == now) {
                let marker = MarkerRow { frame: *frame, tier: tier.to_string(), ..MarkerRow::default() };
                claims.trigger(&marker, "marker", (now - 59).max(1), now);
            }
            claims.advance(now);
        }
        claims.unwritten.into_iter().map(|claim| (claim.first_frame, claim.last_frame, claim.tier)).collect()
    }

    fn check(markers: &[(i32, &str)], expected: &[(i32, i32, &str)]) {
        let expected: Vec<_> = expected.iter().map(|(first, last, tier)| (*first, *last, tier.to_string())).collect();
        assert_eq!(clips_after(markers, Dashcam::default()), expected);
    }

    #[test]
    fn each_tier_has_its_window() {
        check(&[(100, "system")], &[(71, 110, "system")]);
        check(&[(100, "deliberate")], &[(41, 130, "deliberate")]);
        check(&[(100, "silent")], &[]);
    }

    #[test]
    fn later_markers_join_an_open_clip() {
        check(&[(100, "system"), (108, "system")], &[(71, 113, "system")]);
        check(&[(100, "system"), (105, "deliberate")], &[(46, 135, "deliberate")]);
    }

    #[test]
    fn a_deliberate_marker_at_the_end_of_a_full_clip_starts_another() {
        let markers = [100, 125, 150, 158].map(|frame| (frame, "deliberate"));
        check(&markers, &[(41, 158, "deliberate"), (99, 188, "deliberate")]);
    }

    #[test]
    fn system_markers_are_rate_limited() {
        let settings = Dashcam { system_min_interval_sec: 50.0, ..Dashcam::default() };
        let clips = clips_after(&[(100, "system"), (120, "system"), (160, "system")], settings);
        assert_eq!(clips.iter().map(|clip| clip.1).collect::<Vec<_>>(), [110, 170]);
    }
}
