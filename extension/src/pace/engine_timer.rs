//! Changes the length of the next frame of a game that has `--fixed-fps`.
//!
//! Godot has no function for that. Scaling `Engine.time_scale` and the tick rate comes close, but scripts can see it,
//! it shifts the ticks against the frames, and it leaves out timers and tweens that ignore the time scale. So this
//! module finds the engine's `MainTimerSync` in memory, and adds to the time that it carries into the next frame. The
//! engine then divides that frame into ticks and deltas as it does a frame of real time.
#![allow(unsafe_code)]

use std::array;
use std::ptr::{self, NonNull};

use findshlibs::{IterationControl, Segment, SharedLibrary, TargetSharedLibrary};

/// What ELF, PE and Mach-O files call the parts that may hold static variables.
const DATA_SEGMENTS: [&str; 4] = ["LOAD", ".data", ".bss", "__DATA"];

/// The last members of `MainTimerSync`, as the engine's `main/main_timer_sync.h` declares them.
#[repr(C)]
struct Members {
    timing: Timing,
    fixed_fps: i32,
}

#[repr(C)]
#[derive(PartialEq)]
struct Timing {
    /// The time since the last tick.
    since_tick: f64,
    /// The time that the next frame gets in addition to its own.
    carried: f64,
    /// Two lists of how many ticks the recent frames had.
    tick_counts: [[i32; 12]; 2],
}

impl Timing {
    fn initial() -> Self {
        Self { since_tick: 0.0, carried: 0.0, tick_counts: [array::from_fn(|index| index as i32); 2] }
    }
}

/// Use it only on the main thread, between frames.
pub(super) struct EngineTimer(NonNull<Members>);

impl EngineTimer {
    /// Looks for the timer's initial values, so it must be called before the first frame.
    pub(super) fn find() -> Option<Self> {
        let mut found = None;
        // The first entry is the engine's executable.
        TargetSharedLibrary::each(|executable| {
            let is_data = |segment: &<TargetSharedLibrary as SharedLibrary>::Segment| {
                DATA_SEGMENTS.contains(&segment.name()) && !segment.is_code()
            };
            let segments: Vec<_> = executable.segments().filter(is_data).collect();
            // The search starts at the last segment, because variables come after the constants, which are far larger.
            found = segments.iter().rev().find_map(|segment| {
                let start = segment.actual_virtual_memory_address(executable).0;
                let last = (start + segment.len()).checked_sub(size_of::<Members>())?;
                (start.next_multiple_of(align_of::<Members>())..=last).step_by(align_of::<Members>()).find_map(Self::at)
            });
            IterationControl::Break
        });
        found
    }

    /// `address` must be aligned, and have room for the members within a segment of the executable.
    fn at(address: usize) -> Option<Self> {
        let members = ptr::with_exposed_provenance_mut::<Members>(address);
        // SAFETY: The segment is mapped and readable for as long as the process runs, and any bits are valid numbers.
        let is_timer = unsafe {
            (&raw const (*members).timing.tick_counts[0][11]).read_volatile() == 11
                && (&raw const (*members).timing).read_volatile() == Timing::initial()
        };
        NonNull::new(members).filter(|_| is_timer).map(Self)
    }

    /// Whether the engine has stored its fixed rate here, as it does in every frame. That proves that the memory is the
    /// running timer and can be written, so nothing is written without it.
    pub(super) fn runs_at(&self, fps: u32) -> bool {
        self.members().fixed_fps == fps as i32
    }

    /// The time that counts towards the next frame's ticks, besides that frame's own length.
    pub(super) fn pending_seconds(&self) -> f64 {
        let Timing { since_tick, carried, .. } = self.members().timing;
        since_tick + carried
    }

    /// A negative number of seconds shortens the frame.
    pub(super) fn lengthen_next_frame(&mut self, seconds: f64) {
        let timing = self.members().timing;
        self.set(Timing { carried: timing.carried + seconds, ..timing });
    }

    /// Makes ticks and frames line up again as they do at the start of a run.
    pub(super) fn reset(&mut self) {
        self.set(Timing::initial());
    }

    fn members(&self) -> Members {
        // SAFETY: `at` has checked the address, and the engine uses the timer only on this thread.
        unsafe { self.0.read_volatile() }
    }

    fn set(&mut self, timing: Timing) {
        // SAFETY: As in `members`. The engine itself writes to this variable, as `runs_at` has shown.
        unsafe { (&raw mut (*self.0.as_ptr()).timing).write_volatile(timing) }
    }
}
