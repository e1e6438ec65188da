//! Adding up what probes have counted.

use crate::probe_log::Tally;

impl Tally {
    /// Adds a later tally of the same site. An empty tally takes its site from `later`.
    pub fn add(&mut self, later: &Self) {
        if self.last_frame == 0 {
            (self.site, self.first_frame) = (later.site, later.first_frame);
        }
        self.last_frame = later.last_frame;
        self.count += later.count;
        self.self_ns += later.self_ns;
        self.total_ns += later.total_ns;
    }
}
