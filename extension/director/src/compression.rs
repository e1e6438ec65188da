//! Godot's compressed binary resources, which hold a header, the size of each block, and then the blocks.

use std::borrow::Cow;

use godot::classes::file_access::CompressionMode;
use godot::prelude::*;
use theatre_text::binary::COMPRESSED_MAGIC;

/// The header holds the magic number, the mode, the block size and the size of the contents.
const HEADER_NUMBERS: usize = 4;

fn number(file: &[u8], index: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(index * 4..)?.first_chunk()?) as usize)
}

/// Returns the compression mode and the block size.
fn settings(file: &[u8]) -> Option<(CompressionMode, usize)> {
    Some((CompressionMode::try_from_ord(number(file, 1)? as i32)?, number(file, 2).filter(|size| *size > 0)?))
}

pub(crate) fn is_compressed(file: &[u8]) -> bool {
    file.starts_with(COMPRESSED_MAGIC)
}

/// Returns the file's contents, decompressed if necessary, or `None` if the file is damaged.
pub(crate) fn decompress(file: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !is_compressed(file) {
        return Some(file.into());
    }
    let ((mode, block_size), total) = (settings(file)?, number(file, 3)?);
    let (mut rest, mut contents) = (file.get((HEADER_NUMBERS + total / block_size + 1) * 4..)?, Vec::new());
    for index in 0..total.div_ceil(block_size) {
        let (block, others) = rest.split_at_checked(number(file, HEADER_NUMBERS + index)?)?;
        contents.extend_from_slice(PackedByteArray::from(block).decompress(block_size, mode).ok()?.as_slice());
        rest = others;
    }
    (contents.len() == total).then_some(contents.into())
}

/// Returns a file that holds `contents` and is compressed in the same way as `original`.
pub(crate) fn stored_like(original: &[u8], mut contents: Vec<u8>) -> Option<Vec<u8>> {
    if !is_compressed(original) {
        return Some(contents);
    }
    let (mode, block_size) = settings(original)?;
    // The format expects a partial last block, and Godot cannot compress an empty one, so an unread byte is added.
    contents.extend(contents.len().is_multiple_of(block_size).then_some(0));
    let blocks = contents.chunks(block_size).map(|block| PackedByteArray::from(block).compress(mode).ok());
    let blocks = blocks.collect::<Option<Vec<_>>>()?;
    let sizes = [contents.len()].into_iter().chain(blocks.iter().map(PackedByteArray::len));
    let mut file = original[..(HEADER_NUMBERS - 1) * 4].to_vec();
    file.extend(sizes.flat_map(|size| (size as u32).to_le_bytes()));
    blocks.iter().for_each(|block| file.extend_from_slice(block.as_slice()));
    file.extend_from_slice(COMPRESSED_MAGIC);
    Some(file)
}
