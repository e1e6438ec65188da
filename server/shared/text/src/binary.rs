//! The strings of a binary scene or resource. They are read and replaced in place, so nothing is loaded, no script
//! runs, and a dependency that is missing costs no value.

use std::ops::Range;

use crate::mentions::Syntax;

pub const MAGIC: &[u8] = b"RSRC";
/// A compressed file starts with this, and its decompressed content lacks [`MAGIC`].
pub const COMPRESSED_MAGIC: &[u8] = b"RSCC";

const NEWEST_FORMAT: usize = 6;
const HAS_UIDS: usize = 2;
const HAS_DOUBLES: usize = 4;
const HAS_SCRIPT_CLASS: usize = 8;
const RESERVED_BYTES: usize = 44;
/// When a name's index has this bit, the name itself follows, and the other bits are its length.
const INLINE_NAME: usize = 1 << 31;
const MAX_DEPTH: u32 = 256;

pub struct BinaryResource<'a> {
    bytes: &'a [u8],
    /// The strings, in the order of the file.
    pub strings: Vec<BinaryString<'a>>,
    /// The uids of the file's dependencies.
    pub uids: Vec<i64>,
    /// For each resource, the position at which the file stores its offset, and that offset.
    offsets: Vec<(usize, usize)>,
}

pub struct BinaryString<'a> {
    pub text: &'a str,
    pub syntax: Syntax,
    /// The string's bytes, including the length before it and the NUL after it.
    span: Range<usize>,
}

impl<'a> BinaryResource<'a> {
    /// Returns `None` for a file that is damaged, big-endian or of a later format.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = Self { bytes, strings: Vec::new(), uids: Vec::new(), offsets: Vec::new() };
        let at = if bytes.starts_with(MAGIC) { MAGIC.len() } else { 0 };
        let mut reader = Reader { file, at, real: 4, names: Vec::new() };
        reader.tables()?;
        for (_, offset) in reader.file.offsets.clone() {
            (reader.at == offset).then(|| reader.resource())??;
        }
        bytes[reader.at..].starts_with(MAGIC).then_some(reader.file)
    }

    /// The file with `texts` in place of its strings.
    pub fn with_strings(&self, texts: &[String]) -> Vec<u8> {
        let changes: Vec<_> = self.strings.iter().zip(texts).filter(|(old, new)| old.text != *new).collect();
        let moved = |offset: usize| {
            let earlier = changes.iter().filter(|(old, _)| old.span.end <= offset);
            earlier.fold(offset, |offset, (old, new)| offset + size_of::<u32>() + new.len() + 1 - old.span.len())
        };
        let (mut bytes, mut copied) = (Vec::with_capacity(self.bytes.len()), 0);
        for (old, new) in &changes {
            bytes.extend_from_slice(&self.bytes[copied..old.span.start]);
            bytes.extend((new.len() as u32 + 1).to_le_bytes().into_iter().chain(new.bytes()).chain([0]));
            copied = old.span.end;
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        for &(place, offset) in &self.offsets {
            bytes[moved(place)..][..size_of::<u64>()].copy_from_slice(&(moved(offset) as u64).to_le_bytes());
        }
        bytes
    }
}

/// Each method returns `None` if the file is cut short, damaged or in a format that is not supported.
struct Reader<'a> {
    file: BinaryResource<'a>,
    at: usize,
    /// The size in bytes of one component of a vector.
    real: usize,
    names: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.file.bytes.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(taken)
    }

    fn number(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?) as usize)
    }

    fn long(&mut self) -> Option<i64> {
        Some(i64::from_le_bytes(self.take(8)?.try_into().ok()?))
    }

    fn text(&mut self, length: usize) -> Option<&'a str> {
        Some(str::from_utf8(self.take(length)?).ok()?.trim_end_matches('\0'))
    }

    fn string(&mut self) -> Option<&'a str> {
        self.number().and_then(|length| self.text(length))
    }

    fn keep_string(&mut self, syntax: Syntax) -> Option<()> {
        let (start, text) = (self.at, self.string()?);
        self.file.strings.push(BinaryString { text, syntax, span: start..self.at });
        Some(())
    }

    fn name(&mut self) -> Option<&'a str> {
        match self.number()? {
            number if number & INLINE_NAME == 0 => self.names.get(number).copied(),
            number => self.text(number & !INLINE_NAME),
        }
    }

    /// Reads the header, the names of properties, the dependencies and the list of resources.
    fn tables(&mut self) -> Option<()> {
        let is_big_endian = self.number()? != 0;
        // These fields say whether reals have 64 bits, and give the engine's version.
        self.take(12)?;
        if is_big_endian || self.number()? > NEWEST_FORMAT {
            return None;
        }
        let (_class, _import_offset, flags, _uid) = (self.string()?, self.long()?, self.number()?, self.long()?);
        if flags & HAS_DOUBLES != 0 {
            self.real = 8;
        }
        if flags & HAS_SCRIPT_CLASS != 0 {
            self.string()?;
        }
        self.take(RESERVED_BYTES)?;
        self.names = (0..self.number()?).map(|_| self.string()).collect::<Option<_>>()?;
        for _ in 0..self.number()? {
            self.string()?;
            self.keep_string(Syntax::Dependency)?;
            let uid = if flags & HAS_UIDS == 0 { -1 } else { self.long()? };
            self.file.uids.extend((uid >= 0).then_some(uid));
        }
        for _ in 0..self.number()? {
            self.string()?;
            let entry = (self.at, self.long()?.try_into().ok()?);
            self.file.offsets.push(entry);
        }
        Some(())
    }

    fn resource(&mut self) -> Option<()> {
        let class = self.string()?;
        for _ in 0..self.number()? {
            let syntax = match (class, self.name()?) {
                ("GDScript", "script/source") => Syntax::GdScript,
                ("Shader" | "ShaderInclude", "code") => Syntax::Shader,
                _ => Syntax::Value,
            };
            self.value(syntax, 0)?;
        }
        Some(())
    }

    /// The numbers are the format's own tags, and not those of `Variant.Type`.
    fn value(&mut self, syntax: Syntax, depth: u32) -> Option<()> {
        let (real, tag) = (self.real, self.number().filter(|_| depth < MAX_DEPTH)?);
        let length = match tag {
            // Null, Callable and Signal.
            1 | 42 | 43 => 0,
            // bool, int and RID.
            2 | 3 | 23 => 4,
            // The wide int and float, and Vector2i.
            40 | 41 | 45 => 8,
            // Vector3i.
            47 => 12,
            // Color, Rect2i and Vector4i.
            20 | 46 | 51 => 16,
            // float, Vector2 and Vector3.
            4 => real,
            10 => 2 * real,
            12 => 3 * real,
            // Rect2, Plane, Quaternion and Vector4.
            11 | 13 | 14 | 50 => 4 * real,
            // AABB and Transform2D, Basis, Transform3D, and Projection.
            15 | 18 => 6 * real,
            16 => 9 * real,
            17 => 12 * real,
            52 => 16 * real,
            // Packed bytes, 32-bit numbers, 64-bit numbers, colours and the three vectors.
            31 => self.number()?.next_multiple_of(4),
            32 | 33 => self.number()? * 4,
            48 | 49 => self.number()? * 8,
            36 => self.number()? * 16,
            37 => self.number()? * 2 * real,
            35 => self.number()? * 3 * real,
            53 => self.number()? * 4 * real,
            // String and StringName, and packed strings.
            5 | 44 => return self.keep_string(syntax),
            34 => return (0..self.number()?).try_for_each(|_| self.keep_string(syntax)),
            // A NodePath counts its names and its subnames in 16 bits each. The top bit says that it is absolute.
            22 => {
                let counts = self.number()?;
                return (0..(counts & 0xffff) + ((counts >> 16) & 0x7fff)).try_for_each(|_| self.name().map(drop));
            }
            // An object is null, a class and a path, or the number of a resource or a dependency.
            24 => match self.number()? {
                0 => 0,
                1 => return self.string().and_then(|_| self.keep_string(Syntax::Dependency)),
                2 | 3 => 4,
                _ => return None,
            },
            // Dictionary and Array. The top bit of the count was once a flag.
            26 | 30 => {
                let count = (self.number()? & 0x7fff_ffff) * if tag == 26 { 2 } else { 1 };
                return (0..count).try_for_each(|_| self.value(syntax, depth + 1));
            }
            _ => return None,
        };
        self.take(length).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// A file with one dependency and two resources, each of which has an array with one string.
    fn file([dependency, first, second]: &[String; 3]) -> Vec<u8> {
        let numbers = |numbers: &[u32]| numbers.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
        let string = |text: &str| [&numbers(&[text.len() as u32 + 1])[..], text.as_bytes(), &[0]].concat();
        let resource = |text: &str| [string("Resource"), numbers(&[1, 0, 30, 1, 5]), string(text)].concat();
        let header = [MAGIC.into(), numbers(&[0, 0, 4, 6, 6]), string("Resource"), numbers(&[0, 0, 3]), vec![0; 52]];
        let tables = [numbers(&[1]), string("list"), numbers(&[1]), string("Script"), string(dependency)];
        let start = [header.concat(), tables.concat(), numbers(&[7, 0, 2])].concat();
        let entry = |offset: usize| [string("local://a"), numbers(&[offset as u32, 0])].concat();
        let offset = start.len() + 2 * entry(0).len();
        let entries = [entry(offset), entry(offset + resource(first).len())].concat();
        [start, entries, resource(first), resource(second), MAGIC.into()].concat()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn new_strings_give_the_file_that_has_them(old in ["[aé/]{0,9}"; 3], new in ["[aé/]{0,9}"; 3]) {
            let bytes = file(&old);
            let read = BinaryResource::parse(&bytes).unwrap();
            prop_assert_eq!(&read.uids, &[7]);
            prop_assert_eq!(read.with_strings(&new), file(&new));
        }

        #[test]
        fn a_damaged_file_is_refused_or_kept(damage in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4)) {
            let mut bytes = file(&["a", "b", "c"].map(String::from));
            damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
            if let Some(read) = BinaryResource::parse(&bytes) {
                let unchanged: Vec<_> = read.strings.iter().map(|it| it.text.to_owned()).collect();
                prop_assert_eq!(&read.with_strings(&unchanged), &bytes);
            }
        }
    }
}
