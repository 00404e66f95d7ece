//! Pretrained weights from huggingface.co, kept in the cache that its own clients use.

use std::{
    env, fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Error, Result, Weights};

const FILE: &str = "model.safetensors";
const LARGEST_DOWNLOAD: u64 = 2 << 30;
const PATIENCE: Duration = Duration::from_secs(30);

/// One published checkpoint. It is pinned, so that a recipe always starts from the same weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pretrained {
    pub repository: &'static str,
    pub revision: &'static str,
    pub sha256: &'static str,
}

/// Where checkpoints come from, and where they are kept.
#[derive(Debug, Clone)]
pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub offline: bool,
}

impl Hub {
    /// Reads `HF_ENDPOINT`, `HF_HUB_OFFLINE`, and `HF_HUB_CACHE`, `HF_HOME` or `XDG_CACHE_HOME`.
    pub fn from_environment() -> Self {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty());
        let folder = |name, below: &str| Some(PathBuf::from(set(name)?).join(below));
        let text = |name| set(name)?.into_string().ok();
        let home = env::home_dir().unwrap_or_default();
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            cache: folder("HF_HUB_CACHE", "")
                .or_else(|| folder("HF_HOME", "hub"))
                .or_else(|| folder("XDG_CACHE_HOME", "huggingface/hub"))
                .unwrap_or_else(|| home.join(".cache/huggingface/hub")),
            offline: text("HF_HUB_OFFLINE").is_some_and(is_true),
        }
    }

    /// Reads a checkpoint, downloading it unless the cache holds it whole. A download reports the
    /// bytes that it has, and the total where the server states one.
    pub fn load(
        &self,
        checkpoint: &Pretrained,
        progress: &mut dyn FnMut(u64, Option<u64>),
    ) -> Result<Weights> {
        let Pretrained {
            repository,
            revision,
            sha256,
        } = checkpoint;
        let is_whole = |bytes: &Vec<u8>| hex::encode(Sha256::digest(bytes)) == *sha256;
        let model = format!("models--{}", repository.replace('/', "--"));
        let folder = self.cache.join(model).join("snapshots").join(revision);
        if let Some(bytes) = fs::read(folder.join(FILE)).ok().filter(is_whole) {
            return Weights::from_safetensors(&bytes);
        }

        let endpoint = self.endpoint.trim_end_matches('/');
        let url = format!("{endpoint}/{repository}/resolve/{revision}/{FILE}");
        let failed = |cause: String| Error::Download {
            url: url.clone(),
            cause,
        };
        if self.offline {
            let cause = "they are not in the cache, and HF_HUB_OFFLINE is set";
            return Err(failed(cause.to_owned()));
        }
        // A connection that drops once usually holds the second time.
        let bytes = match download(&url, progress) {
            Err(ureq::Error::Io(_)) => download(&url, progress),
            outcome => outcome,
        };
        let bytes = bytes.map_err(|error| failed(error.to_string()))?;
        if !is_whole(&bytes) {
            return Err(failed("what arrived has the wrong checksum".to_owned()));
        }
        keep(&folder, &bytes).map_err(|source| Error::Cache {
            path: folder,
            source,
        })?;
        Weights::from_safetensors(&bytes)
    }
}

fn download(
    url: &str,
    progress: &mut dyn FnMut(u64, Option<u64>),
) -> std::result::Result<Vec<u8>, ureq::Error> {
    let certificates = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let agent = ureq::Agent::config_builder()
        .tls_config(certificates.build())
        .timeout_connect(Some(PATIENCE))
        .timeout_recv_response(Some(PATIENCE * 120))
        .build()
        .new_agent();
    let body = agent.get(url).call()?.into_body();
    let total = body.content_length();
    let mut reader = body.into_with_config().limit(LARGEST_DOWNLOAD).reader();
    let mut bytes = Vec::new();
    while reader.by_ref().take(1 << 18).read_to_end(&mut bytes)? > 0 {
        progress(bytes.len() as u64, total);
    }
    Ok(bytes)
}

fn keep(folder: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(FILE))?;
    Ok(())
}
