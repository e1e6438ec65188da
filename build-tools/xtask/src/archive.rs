//! Packs and unpacks zip and tar archives.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use theatre_fetch::files;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Tar,
    TarGz,
    Zip(CompressionMethod),
}

impl Format {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Tar => "tar",
            Self::TarGz => "tar.gz",
            Self::Zip(_) => "zip",
        }
    }
}

/// Packs the files of `folder` under the one top-level folder `top`.
pub(crate) fn pack(folder: &Path, top: &str, format: Format, archive: &Path) -> Result<()> {
    files::replace(archive, |temporary| {
        let file = BufWriter::new(File::create(temporary)?);
        let mut file = match format {
            Format::Tar => pack_tar(folder, top, file)?,
            Format::TarGz => pack_tar(folder, top, GzEncoder::new(file, Compression::default()))?.finish()?,
            Format::Zip(method) => pack_zip(folder, top, method, file)?,
        };
        anyhow::Ok(file.flush()?)
    })
}

fn pack_tar<W: Write>(folder: &Path, top: &str, writer: W) -> Result<W> {
    let mut tar = tar::Builder::new(writer);
    tar.mode(tar::HeaderMode::Deterministic);
    tar.sparse(false);
    for file in files::list(folder)? {
        tar.append_path_with_name(folder.join(&file), Path::new(top).join(&file))?;
    }
    Ok(tar.into_inner()?)
}

fn pack_zip<W: Write + io::Seek>(folder: &Path, top: &str, method: CompressionMethod, writer: W) -> Result<W> {
    let options = SimpleFileOptions::default().compression_method(method);
    let mut zip = ZipWriter::new(writer);
    zip.add_directory(top, options)?;
    for file in files::list(folder)? {
        zip.start_file(format!("{top}/{}", files::with_slashes(&file)), options)?;
        zip.write_all(&fs::read(folder.join(file))?)?;
    }
    Ok(zip.finish()?)
}

pub(crate) fn unpack_zip(archive: &Path, folder: &Path) -> Result<()> {
    let unpacked = open_zip(archive)?.extract(folder);
    unpacked.with_context(|| cannot_unpack(archive))
}

/// Unpacks one file of a zip archive.
pub(crate) fn unpack_zip_entry(archive: &Path, entry: &str, to: &Path) -> Result<()> {
    let mut zip = open_zip(archive)?;
    let content = zip.by_name(entry);
    let mut content = content.with_context(|| format!("{} has no {entry}", archive.display()))?;
    io::copy(&mut content, &mut File::create(to)?).with_context(|| cannot_unpack(archive))?;
    Ok(())
}

fn open_zip(archive: &Path) -> Result<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(archive)?)).with_context(|| cannot_unpack(archive))
}

fn cannot_unpack(archive: &Path) -> String {
    format!("cannot unpack {}", archive.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_packed_unpacks_under_the_top_folder() -> Result<()> {
        type Unpack = fn(&Path, &Path) -> Result<()>;
        let formats: [(Format, Unpack); 2] =
            [(Format::TarGz, files::unpack_tar_gz), (Format::Zip(CompressionMethod::Deflated), unpack_zip)];
        for (format, unpack) in formats {
            let scratch = tempfile::tempdir()?;
            let [source, archive, out] = ["in", "archive", "out"].map(|n| scratch.path().join(n));
            files::write(&source.join("a b/ü.txt"), "content")?;
            pack(&source, "top", format, &archive)?;
            unpack(&archive, &out)?;
            assert_eq!(files::list(&out)?, [Path::new("top/a b/ü.txt")]);
            assert_eq!(fs::read_to_string(out.join("top/a b/ü.txt"))?, "content");

            fs::write(&archive, &fs::read(&archive)?[..40])?;
            let error = unpack(&archive, &out).unwrap_err().to_string();
            assert!(error.starts_with("cannot unpack"), "{error}");
        }
        Ok(())
    }
}
