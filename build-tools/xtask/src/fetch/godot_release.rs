//! Downloads the official builds of Godot, and checks them against the checksums that they publish.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use theatre_fetch::{Cache, download, files};

use crate::archive;

const SITE: &str = "https://github.com/godotengine/godot/releases/download";

pub(super) struct Release {
    site: String,
    /// Such as `4.6.3-stable`.
    tag: String,
    /// The end of the editor's file name on this platform.
    editor: &'static str,
    /// The file name of this platform's release template, in the archive of export templates.
    template: &'static str,
}

impl Release {
    pub(super) fn new(tag: &str) -> Result<Self> {
        let (editor, template) = match (OS, ARCH) {
            ("linux", "x86_64") => ("linux.x86_64", "linux_release.x86_64"),
            ("linux", "aarch64") => ("linux.arm64", "linux_release.arm64"),
            ("macos", _) => ("macos.universal", "macos.zip"),
            ("windows", "x86_64") => ("win64.exe", "windows_release_x86_64.exe"),
            ("windows", "aarch64") => ("windows_arm64.exe", "windows_release_arm64.exe"),
            _ => bail!("Godot has no release for {OS} on {ARCH}"),
        };
        Ok(Self { site: SITE.into(), tag: tag.into(), editor, template })
    }

    pub(super) fn editor(&self, cache: &Cache) -> Result<PathBuf> {
        let name = format!("Godot_v{}_{}", self.tag, self.editor);
        let program = match self.editor {
            "macos.universal" => "Godot.app/Contents/MacOS/Godot",
            _ => &name,
        };
        let entry = cache.entry(&format!("godot-{}", self.tag), |folder| {
            let zip = self.download(&format!("{name}.zip"), folder)?;
            archive::unpack_zip(&zip, folder)?;
            fs::remove_file(zip)?;
            files::make_executable(&folder.join(program))
        })?;
        Ok(entry.join(program))
    }

    /// The templates of all platforms come as one download of over a gigabyte. Only this platform's is kept.
    pub(super) fn template(&self, cache: &Cache) -> Result<PathBuf> {
        let entry = cache.entry(&format!("godot-template-release-{}", self.tag), |folder| {
            let name = format!("Godot_v{}_export_templates.tpz", self.tag);
            let zip = self.download(&name, folder)?;
            let template = folder.join(self.template);
            archive::unpack_zip_entry(&zip, &format!("templates/{}", self.template), &template)?;
            fs::remove_file(zip)?;
            files::make_executable(&template)
        })?;
        Ok(entry.join(self.template))
    }

    fn download(&self, name: &str, folder: &Path) -> Result<PathBuf> {
        let base = format!("{}/{}", self.site, self.tag);
        let sums = download::text(&format!("{base}/SHA512-SUMS.txt"))?;
        let (sha512, _) = sums
            .lines()
            .filter_map(|line| line.split_once(' '))
            .find(|(_, file)| file.trim() == name)
            .with_context(|| format!("Godot {} publishes no checksum for {name}", self.tag))?;
        let path = folder.join(name);
        download::verified(&format!("{base}/{name}"), sha512, &path)?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use zip::ZipWriter;
    use zip::write::SimpleFileOptions;

    use super::*;
    use theatre_fetch::test_server::{response, serve, sha512};

    const EDITOR: &str = "Godot_v4.5-stable_linux.x86_64";

    /// A zip in which each file holds its own name.
    fn zip(names: &[&str]) -> Vec<u8> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for name in names {
            zip.start_file(*name, SimpleFileOptions::default()).unwrap();
            zip.write_all(name.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    /// A release on a local server, whose checksum file has the lines that `line` makes.
    fn release(line: fn(&str, &[u8]) -> String) -> Release {
        let templates = zip(&["templates/linux_release.x86_64", "templates/web.zip"]);
        let mut assets = vec![
            (format!("{EDITOR}.zip"), zip(&[EDITOR])),
            ("Godot_v4.5-stable_export_templates.tpz".into(), templates),
        ];
        let sums: String = assets.iter().map(|(name, body)| line(name, body)).collect();
        assets.push(("SHA512-SUMS.txt".into(), sums.into()));
        let routes = assets.iter();
        let routes = routes.map(|(name, body)| (format!("/4.5-stable/{name}"), response(body)));
        Release {
            site: serve(routes.collect()),
            tag: "4.5-stable".into(),
            editor: "linux.x86_64",
            template: "linux_release.x86_64",
        }
    }

    #[test]
    fn each_version_and_system_gets_its_own_download() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let cache = Cache::new(scratch.path().into());
        for (tag, editor, program) in [
            ("4.5.1-stable", "linux.x86_64", "Godot_v4.5.1-stable_linux.x86_64"),
            ("4.6.3-stable", "win64.exe", "Godot_v4.6.3-stable_win64.exe"),
            ("4.7-stable", "macos.universal", "Godot.app/Contents/MacOS/Godot"),
        ] {
            let (name, body) = (format!("Godot_v{tag}_{editor}.zip"), zip(&[program]));
            let sums = format!("{}  {name}\n", sha512(&body));
            let routes = [(&*name, &*body), ("SHA512-SUMS.txt", sums.as_bytes())];
            let site = serve(routes.map(|(name, body)| (format!("/{tag}/{name}"), response(body))).into());
            let fetched = Release { site, editor, ..Release::new(tag)? }.editor(&cache)?;
            assert_eq!(fetched, scratch.path().join(format!("godot-{tag}")).join(program));
            assert_eq!(fs::read_to_string(fetched)?, program);
        }
        Ok(())
    }

    #[test]
    fn a_release_is_unpacked_only_if_it_has_its_published_checksum() -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let cache = Cache::new(scratch.path().into());
        let altered = release(|name, _| format!("{}  {name}\n", sha512(b"other")));
        let unlisted = release(|name, body| format!("{}  {name}.sig\n", sha512(body)));
        for (release, cause) in [(altered, "wrong checksum"), (unlisted, "no checksum")] {
            let error = format!("{:#}", release.editor(&cache).unwrap_err());
            assert!(error.contains(cause), "{error}");
            assert!(files::list(&scratch.path().join("godot-4.5-stable"))?.is_empty());
        }

        let intact = release(|name, body| format!("{}  {name}\n", sha512(body)));
        for (program, content) in
            [(intact.editor(&cache)?, EDITOR), (intact.template(&cache)?, "templates/linux_release.x86_64")]
        {
            assert_eq!(fs::read_to_string(&program)?, content);
            let kept = files::list(program.parent().unwrap())?;
            assert_eq!(kept, [program.file_name().unwrap(), "ready".as_ref()]);
            #[cfg(unix)]
            assert_eq!(which::which(&program)?, program);
        }
        Ok(())
    }
}
