//! Reads the uid in the header of a binary resource, such as a `.res`, `.scn` or `.material` file.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ruzstd::decoding::StreamingDecoder;

const HAS_UID: u32 = 2;

/// `None` if the file is not a binary resource, and `Some(None)` if it is one without a uid.
pub(super) fn read_binary_uid(path: &Path) -> Option<Option<u64>> {
    let mut file = BufReader::new(File::open(path).ok()?);
    match &read_bytes(&mut file)? {
        b"RSRC" => Some(read_header(file)),
        b"RSCC" => Some(first_block(file).and_then(read_header)),
        _ => None,
    }
}

/// A compressed file has its compression mode, its block size, its full size, the size of each block, and the blocks.
fn first_block(mut file: impl Read) -> Option<impl Read> {
    let [_mode, block_size, full_size] = [read_number(&mut file)?, read_number(&mut file)?, read_number(&mut file)?];
    skip(&mut file, (u64::from(full_size.checked_div(block_size)?) + 1) * 4)?;
    StreamingDecoder::new(file).ok()
}

fn read_header(mut file: impl Read) -> Option<u64> {
    // These are the byte order, the precision and three version numbers.
    skip(&mut file, 5 * 4)?;
    let class_length = read_number(&mut file)?;
    // The offset of the import's metadata follows the name of the class.
    skip(&mut file, u64::from(class_length) + 8)?;
    let (flags, uid) = (read_number(&mut file)?, i64::from_le_bytes(read_bytes(&mut file)?));
    u64::try_from(uid).ok().filter(|_| flags & HAS_UID != 0)
}

fn read_number(file: &mut impl Read) -> Option<u32> {
    read_bytes(file).map(u32::from_le_bytes)
}

fn read_bytes<const COUNT: usize>(file: &mut impl Read) -> Option<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn skip(file: &mut impl Read, count: u64) -> Option<()> {
    (io::copy(&mut file.take(count), &mut io::sink()).ok()? == count).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_header_gives_no_uid_and_no_panic() {
        let header = [&[0; 20][..], &[4, 0, 0, 0], b"Box\0", &[0; 8], &[3, 0, 0, 0], &59_u64.to_le_bytes()].concat();
        assert_eq!(read_header(&header[..]), Some(59));
        assert!((0..header.len()).all(|length| read_header(&header[..length]).is_none()));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let bytes: Vec<_> = (0..64).map(|_| if random.u8(..4) == 0 { random.u8(..) } else { 0 }).collect();
            assert_eq!(first_block(&bytes[..]).and_then(read_header), None);
        }
    }
}
