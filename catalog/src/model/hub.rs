//! Downloading a model's files from the Hugging Face hub.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::text::Fault;

const HUB: &str = "https://huggingface.co";
const MAX_FILE_BYTES: u64 = 2 << 30;
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(3600);

/// Returns the folder under `cache` that holds these files of the model `name`. Missing files are
/// downloaded, and each is renamed into place only once it is complete.
pub(super) fn fetch(name: &str, files: &[&str], cache: &Path) -> Result<PathBuf, Fault> {
    let (owner, model) = name.split_once('/').unwrap_or(("sentence-transformers", name));
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !is_plain(owner) || !is_plain(model) {
        return Err(Fault::new(None, "a model's name must be NAME or OWNER/NAME"));
    }
    let folder = cache.join(owner).join(model);
    for file in files.iter().filter(|file| !folder.join(file).exists()) {
        if env::var("HF_HUB_OFFLINE")
            .is_ok_and(|on| ["1", "true", "yes", "on"].contains(&&*on.to_lowercase()))
        {
            let cause = format!("{file} is not in {}, and HF_HUB_OFFLINE is set", folder.display());
            return Err(Fault::new(None, cause));
        }
        let hub = env::var("HF_ENDPOINT").unwrap_or(HUB.to_owned());
        let url = format!("{}/{owner}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
        download(&url, &folder.join(file)).map_err(|fault| fault.in_file(file))?;
    }
    Ok(folder)
}

fn download(url: &str, path: &Path) -> Result<(), Fault> {
    let mut request = agent().get(url);
    if let Ok(token) = env::var("HF_TOKEN") {
        request = request.header("Authorization", format!("Bearer {}", token.trim()));
    }
    let response = request.call().map_err(|error| match error {
        ureq::Error::Io(cause) => Fault::from(cause),
        other => Fault::new(None, other.to_string()),
    })?;
    let mut body = response.into_body().into_with_config().limit(MAX_FILE_BYTES).reader();

    path.parent().map(fs::create_dir_all).transpose()?;
    let partial = path.with_extension(format!("{}.partial", std::process::id()));
    let mut save = || {
        let mut file = File::create(&partial)?;
        io::copy(&mut body, &mut file)?;
        file.sync_all()?;
        fs::rename(&partial, path)
    };
    Ok(save().inspect_err(|_| drop(fs::remove_file(&partial)))?)
}

/// A client that trusts the system's certificates, because a company's proxy may sign with its own.
fn agent() -> Agent {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    #[allow(deprecated, reason = "the other provider needs CMake and takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots));
    let config = Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
        .timeout_connect(Some(PATIENCE))
        .timeout_recv_body(Some(LONGEST_DOWNLOAD));
    config.build().into()
}
