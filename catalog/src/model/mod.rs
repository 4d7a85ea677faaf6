//! Sentence-transformer models of the BERT family, such as all-MiniLM-L6-v2, run in this process.

mod bert;
mod hub;
mod wordpiece;

use std::path::Path;
use std::{fmt, fs, io};

use rayon::prelude::*;
use serde_json::Value;
use sha2::{Digest, Sha256};

use self::bert::Bert;
use self::wordpiece::WordPiece;
use crate::embedder::Embedder;
use crate::error::{Error, Result};
use crate::text::{self, Fault};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const POOLING: &str = "1_Pooling/config.json";
/// Texts are cut to this many tokens. These models are trained on that length, and each further
/// token costs time.
const MAX_TOKENS: usize = 128;
/// More threads than this do not speed up one short text.
const MAX_THREADS: usize = 4;

/// An [`Embedder`] that runs all-MiniLM-L6-v2, or another sentence-transformer that is a BERT with
/// a WordPiece vocabulary and mean pooling. It is pure Rust, and needs no GPU.
pub struct SentenceModel {
    id: String,
    tokenizer: WordPiece,
    bert: Bert,
    /// The model has its own thread pool, because starting rayon's global pool would affect the
    /// whole process.
    threads: rayon::ThreadPool,
}

impl SentenceModel {
    /// The model that the catalog's ranking is tuned for: 90 MB, for English, under Apache-2.0.
    pub const ALL_MINILM_L6_V2: &str = "sentence-transformers/all-MiniLM-L6-v2";

    /// Loads a model from a folder that has its `config.json`, `tokenizer.json` and
    /// `model.safetensors`. Nothing is downloaded. This blocks.
    ///
    /// # Errors
    ///
    /// A file is missing or damaged, or the model is of another kind.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        Self::load(folder)
            .map_err(|cause| Error::new(format!("load the model in {}", folder.display()), cause))
    }

    /// Loads the model `name` of the Hugging Face hub from under `cache`, and downloads it to there
    /// first if need be. A name without an owner is one of `sentence-transformers`. The variables
    /// `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE` are honoured. This blocks.
    ///
    /// # Errors
    ///
    /// The download fails, or as for [`from_folder`](Self::from_folder).
    #[tracing::instrument(name = "catalog.model", skip_all)]
    pub fn from_hub(name: &str, cache: impl AsRef<Path>) -> Result<Self> {
        let folder = hub::fetch(name, &[CONFIG, TOKENIZER, POOLING, WEIGHTS], cache.as_ref());
        Self::from_folder(
            folder.map_err(|cause| Error::new(format!("download the model {name:?}"), cause))?,
        )
    }

    fn load(folder: &Path) -> Result<Self, Fault> {
        let unusable = |cause: String| Fault::new(None, cause);
        let mut digest = Sha256::new();
        let mut read = |name: &str| {
            let bytes =
                fs::read(folder.join(name)).map_err(|error| Fault::from(error).in_file(name))?;
            digest.update(&bytes);
            Ok::<_, Fault>(bytes)
        };
        let (config, tokenizer, weights) = (read(CONFIG)?, read(TOKENIZER)?, read(WEIGHTS)?);
        let pooling: Value = match fs::read(folder.join(POOLING)) {
            Ok(bytes) => parse(POOLING, &bytes)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Value::Null,
            Err(error) => return Err(Fault::from(error).in_file(POOLING)),
        };
        if pooling["pooling_mode_mean_tokens"] == false {
            return Err(Fault::new(None, "it is not pooled by the mean of its tokens"));
        }

        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS));
        let threads = threads
            .thread_name(|_| "catalog-model".into())
            .build()
            .map_err(|error| unusable(error.to_string()))?;
        let config = parse(CONFIG, &config)?;
        let bert = threads.install(|| Bert::load(&config, &weights)).map_err(unusable)?;
        let tokenizer = WordPiece::new(parse(TOKENIZER, &tokenizer)?, bert.vocabulary_size())
            .map_err(unusable)?;
        let digest = base16ct::lower::encode_string(&digest.finalize());
        Ok(Self { id: format!("bert-mean-{MAX_TOKENS}-{digest}"), tokenizer, bert, threads })
    }
}

fn parse<T: serde::de::DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Fault> {
    let parsed = text::decode(bytes).and_then(|json| Ok(serde_json::from_str(&json)?));
    parsed.map_err(|fault| fault.in_file(name))
}

impl Embedder for SentenceModel {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str]) -> io::Result<Vec<Vec<f32>>> {
        let most = MAX_TOKENS.min(self.bert.max_tokens());
        let embed = |text: &&str| {
            self.bert.embed(&self.tokenizer.tokens(text, most)).map_err(io::Error::other)
        };
        self.threads.install(|| texts.par_iter().map(embed).collect())
    }
}

impl fmt::Debug for SentenceModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SentenceModel").field("id", &self.id).finish_non_exhaustive()
    }
}
