//! Keeps `docs/reference/causes.md` equal to the catalogue. Run it with `INSTA_UPDATE=always` to rewrite the page.

use std::path::Path;
use std::{env, fs};

use theatre_core::causes::Question::{self, *};

const QUESTIONS: [Question; 11] =
    [Collision, Visibility, Click, Navigation, Signal, Input, Motion, Animation, Sound, Anomalies, Faults];
const INTRODUCTION: &str = "\
<!-- Generated from server/core/src/causes/catalogue.rs by the test causes_page. Do not edit. -->
# Causes

These are the causes that each question of [`explain`](../explain.md) can report, and the kinds of fault that
[`explore`](../explore.md) finds. The anomalies are listed from the most serious to the least.
";

#[test]
fn the_reference_page_lists_the_catalogue() {
    let mut page = INTRODUCTION.to_owned();
    for question in QUESTIONS {
        page += &format!("\n## {}\n\n| Cause | Reported when |\n|---|---|\n", format!("{question:?}").to_lowercase());
        page.extend(question.causes().map(|cause| format!("| `{}` | {} |\n", cause.name, cause.rule())));
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference/causes.md");
    if env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&file, &page).unwrap();
    }
    let stored = fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    assert!(stored == page, "docs/reference/causes.md is out of date. Run this test with INSTA_UPDATE=always.");
}
