use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::{committed_outputs, undescribed_fields};

const PETS: &str = r#"
syntax = "proto3";
package theatre;
import "options.proto";

service Pets {
  option (tool) = {name: "pets" selector: "action"};
  rpc Feed(FeedRequest) returns (Fed);
}
message FeedRequest {
  // Default: all.
  string pet = 1;  // Whom to feed.
  uint32 grams = 2 [(arg).default = "5"];
}
message Fed {
  // Before the meal.
  Bowl full = 1;
  // After it.
  Bowl empty = 2;
  Mood mood = 3 [(out).flatten = true];
}
message Bowl {
  // With the food.
  float weight = 1;
  float depth = 2;
}
message Mood {
  bool purrs = 1;
}
message MealRow {
  option (table) = "meals";
  int32 frame = 1;
}
message NeverPrinted {
  int32 secret = 1;
}
"#;

fn repository() -> TempDir {
    let root = TempDir::new().unwrap();
    let (real, schema) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schema"), root.path().join("schema"));
    fs::create_dir(&schema).unwrap();
    for file in ["options.proto", "common.proto"] {
        fs::copy(real.join(file), schema.join(file)).unwrap();
    }
    fs::write(schema.join("pets.proto"), PETS).unwrap();
    root
}

fn output(path: &str) -> String {
    String::from_utf8(committed_outputs(repository().path()).unwrap().remove(Path::new(path)).unwrap()).unwrap()
}

#[test]
fn each_printed_field_without_a_comment_is_named_once() {
    let named = undescribed_fields(repository().path()).unwrap();
    assert_eq!(named, ["Bowl.depth", "FeedRequest.grams", "MealRow.frame", "Mood.purrs"]);
}

#[test]
fn a_comment_after_a_field_is_in_the_reference_and_not_in_the_tool_list() {
    assert!(output("docs/reference/pets.md").contains("| `pet` | string | Whom to feed. Default: all. |"));
    let listing = output("generated/out/tools/pets.json");
    assert!(listing.contains("Default: all.") && !listing.contains("Whom"), "{listing}");
}

#[test]
fn a_shared_type_is_printed_once_and_any_other_in_its_place() {
    let page = output("docs/reference/pets.md");
    assert!(page.contains("| `empty` | [Bowl](types.md#bowl) | After it. |\n| `purrs` | boolean |"), "{page}");
    assert!(!page.contains("weight"), "{page}");
    let types = output("docs/reference/types.md");
    assert!(types.contains("## Bowl") && types.contains("| `weight` | number | With the food. |"), "{types}");
    assert!(!types.contains("Mood"), "{types}");
}
