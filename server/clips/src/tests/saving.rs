//! Writing what DuckDB has to hold in memory until the end.

use serde_json::json;
use theatre_recordings::Recording;
use theatre_schema::ScreenshotRow;

use super::Clip;

#[test]
fn screenshots_and_long_texts_are_all_saved_though_memory_is_cleared_meanwhile() {
    let mut run = Recording::default();
    run.add_scripted("Sign", "Node", &["text"], &[]);
    for index in 0..600 {
        let jpeg = vec![index as u8; 200_000];
        run.set("Sign", "text", format!("{index:04}").repeat(10_000).as_str());
        run.note(|notes, frame| notes.screenshots.push(ScreenshotRow { frame, width: 1, height: 1, jpeg })).tick();
    }
    for clip in [1, 2].map(|threads| Clip::written_by(threads, &run, None)) {
        assert_eq!(clip.sql("SELECT count(*), min(octet_length(jpeg)) FROM screenshots"), json!([[600, 200_000]]));
        assert_eq!(clip.sql("SELECT count(DISTINCT text), min(length(text)) FROM properties"), json!([[600, 40_000]]));
    }
}
