//! Small pictures, sounds and models.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use theatre_harness::json;

/// A sprite sheet with cells of 16 pixels. The cells from the column `drawn` onwards are transparent.
pub fn sheet(columns: u32, rows: u32, drawn: u32) -> Vec<u8> {
    let (width, height, mut bytes) = (columns * 16, rows * 16, Vec::new());
    let pixels: Vec<_> =
        (0..width * height).flat_map(|at| [200, if at % width < drawn * 16 { 255 } else { 0 }]).collect();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::GrayscaleAlpha);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    bytes
}

/// A tenth of a second of 16-bit silence.
pub fn wav() -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let format = words(&[16, 0x1_0001, 8000, 16000, 0x10_0002]);
    [&b"RIFF"[..], &words(&[1636]), b"WAVEfmt ", &format, b"data", &words(&[1600]), &[0; 1600]].concat()
}

/// A box that stands on the origin.
pub fn gltf_box([width, height, length]: [f32; 3]) -> String {
    let (least, most) = ([-width / 2.0, 0.0, -length / 2.0], [width / 2.0, height, length / 2.0]);
    let corner = |bits: usize| [0, 1, 2].map(|axis| if bits >> axis & 1 == 1 { most[axis] } else { least[axis] });
    let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
    let corners = faces.iter().flat_map(|[a, b, c, d]| [a, b, c, a, c, d]).flat_map(|bits| corner(*bits));
    let bytes: Vec<_> = corners.flat_map(f32::to_le_bytes).collect();
    json!({
        "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"name": "Box", "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 36, "type": "VEC3", "min": least, "max": most}],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"byteLength": bytes.len(), "uri": format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&bytes))}],
    })
    .to_string()
}
