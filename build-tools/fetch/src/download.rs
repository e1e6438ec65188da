//! Downloads over HTTP, with progress and a checksum.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256, Sha512};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::files;

const TIMEOUT: Duration = Duration::from_secs(120);

pub fn text(url: &str) -> Result<String> {
    get(url)?.read_to_string().with_context(|| failure(url))
}

/// Downloads to `path`, and keeps the file only if it has the given checksum, a SHA-256 or SHA-512 in hexadecimal.
pub fn verified(url: &str, checksum: &str, path: &Path) -> Result<()> {
    eprintln!("Downloading {url}");
    let body = get(url)?;
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    files::replace(path, |temporary| {
        let mut content = BufReader::with_capacity(1 << 16, bar.wrap_read(body.into_reader()));
        io::copy(&mut content, &mut File::create(temporary)?).with_context(|| failure(url))?;
        bar.set_position(0);
        let downloaded = bar.wrap_read(File::open(temporary)?);
        let is_sha256 = checksum.len() == 2 * Sha256::output_size();
        let found = if is_sha256 { digest::<Sha256>(downloaded)? } else { digest::<Sha512>(downloaded)? };
        bar.finish_and_clear();
        ensure!(
            found.eq_ignore_ascii_case(checksum),
            "{url} has the wrong checksum: it is {found}, and should be {checksum}"
        );
        Ok(())
    })
}

fn digest<D: Digest + io::Write>(mut content: impl io::Read) -> Result<String> {
    let mut hasher = D::new();
    io::copy(&mut content, &mut hasher)?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn get(url: &str) -> Result<Body> {
    #[expect(deprecated, reason = "public files need no post-quantum secrecy, and ring builds fast")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .build();
    let config = Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(TIMEOUT))
        .timeout_recv_response(Some(TIMEOUT))
        .build();
    let response = config.new_agent().get(url).call();
    Ok(response.with_context(|| failure(url))?.into_body())
}

fn failure(url: &str) -> String {
    format!("cannot download {url}")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::test_server::{response, serve, sha512};

    #[test]
    fn only_a_whole_download_with_the_right_checksum_is_kept() -> Result<()> {
        let mut cut = response(b"engine");
        cut.pop();
        let server = serve(vec![
            ("/right".into(), response(b"engine")),
            ("/altered".into(), response(b"Engine")),
            ("/cut".into(), cut),
        ]);
        let scratch = tempfile::tempdir()?;
        let path = scratch.path().join("file");
        let download = |name| verified(&format!("{server}/{name}"), &sha512(b"engine"), &path);

        for (name, cause) in [("altered", "wrong checksum"), ("cut", "cannot download"), ("absent", "404")] {
            let error = format!("{:#}", download(name).unwrap_err());
            assert!(error.contains(cause) && error.contains(name), "{error}");
            assert_eq!(fs::read_dir(scratch.path())?.count(), 0);
        }
        download("right")?;
        assert_eq!(fs::read(&path)?, b"engine");
        Ok(())
    }
}
