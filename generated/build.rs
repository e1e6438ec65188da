//! Generates this crate's Rust from `schema/` during the build, so that the code always matches the schema.

use std::env;
use std::path::{Path, PathBuf};

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=../schema");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    theatre_generator::write_bindings(Path::new("../schema"), &out_dir)
}
