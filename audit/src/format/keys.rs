//! Ed25519 keys in the text forms of C2SP signed notes.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::Zeroizing;

use super::hash::Hash;
use super::text;
use crate::disk::{Disk, OsDisk, create_private_file};
use crate::error::{Error, IoContext, Result};

const ED25519: u8 = 1;
pub(super) const SECRET_PREFIX: &str = "PRIVATE+KEY+";
const MAX_NAME_BYTES: usize = 1024;
const MAX_KEY_FILE_BYTES: usize = 8192;

/// Signs checkpoints with Ed25519. Implement it for a key in an HSM or a key service.
pub trait Signer: Send + Sync {
    /// The key that verifies this signer's signatures.
    fn verifier_key(&self) -> VerifierKey;

    /// Returns the RFC 8032 signature of `message`, with no prehash and no context. The log checks
    /// the signature against the verifier key before it uses it.
    fn sign(&self, message: &[u8]) -> Result<[u8; 64]>;
}

impl dyn Signer + '_ {
    /// Signs `message` and verifies the result. A signer can be the user's own code, and a wrong
    /// signature must never be handed out.
    pub(crate) fn sign_checked(&self, message: &[u8]) -> Result<[u8; 64]> {
        let signature = self.sign(message)?;
        if !self.verifier_key().verifies(message, &signature) {
            return Err(Error::other("the signer's signature does not match its verifier key"));
        }
        Ok(signature)
    }
}

/// The first four bytes of the hash of a key's name, type and public key.
pub(super) fn key_id(name: &str, key_type: u8, public_key: &[u8]) -> [u8; 4] {
    let Hash([a, b, c, d, ..]) = Hash::of(&[name.as_bytes(), &[b'\n', key_type], public_key]);
    [a, b, c, d]
}

/// A named public key, written `name+id+key`. Its JSON form is that string.
#[derive(Clone, PartialEq, Eq)]
pub struct VerifierKey {
    name: String,
    key: VerifyingKey,
}

impl VerifierKey {
    /// Names an Ed25519 public key. The name must not contain white space or `+`. By custom it is
    /// a URL without its scheme.
    pub fn new(name: impl Into<String>, public_key: &[u8; 32]) -> Result<Self> {
        let name = name.into();
        if !text::is_name(&name) || name.len() > MAX_NAME_BYTES {
            return Err(Error::invalid(format_args!(
                "a key's name is 1 to {MAX_NAME_BYTES} bytes without white space, control \
                 characters or '+', such as example.com/audit"
            )));
        }
        let key = VerifyingKey::from_bytes(public_key).ok().filter(|key| !key.is_weak());
        Ok(Self { name, key: key.ok_or_else(|| Error::invalid("not a usable Ed25519 key"))? })
    }

    /// The key's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key as a PEM `PUBLIC KEY`, for `cosign` and `openssl`. PEM does not hold the key's name.
    pub fn to_pem(&self) -> String {
        // RFC 8410 puts these bytes before every Ed25519 public key.
        const DER_PREFIX: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
        let der = BASE64.encode([DER_PREFIX, self.public_key()].concat());
        format!("-----BEGIN PUBLIC KEY-----\n{der}\n-----END PUBLIC KEY-----\n")
    }

    pub(crate) fn public_key(&self) -> &[u8] {
        self.key.as_bytes()
    }

    pub(crate) fn id(&self) -> [u8; 4] {
        key_id(&self.name, ED25519, self.public_key())
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).and_then(|s| self.key.verify_strict(message, &s)).is_ok()
    }

    fn id_hex(&self) -> String {
        format!("{:08x}", u32::from_be_bytes(self.id()))
    }

    fn expect_id(&self, id: &str) -> Result<()> {
        let cause = "its id does not match its name and key";
        if self.id_hex() == id { Ok(()) } else { Err(Error::invalid(cause)) }
    }
}

/// Splits `name+id+key` into its parts. No error quotes the text, because it may be a secret.
fn split_key(text: &str) -> Result<(&str, &str, Zeroizing<[u8; 32]>)> {
    let mut parts = text.splitn(3, '+');
    let (Some(name), Some(id), Some(encoded)) = (parts.next(), parts.next(), parts.next()) else {
        return Err(Error::invalid("it does not have the form name+id+key"));
    };
    let mut bytes = Zeroizing::new([0; 36]);
    if BASE64.decode_slice(encoded, &mut *bytes).ok() != Some(33) || bytes[0] != ED25519 {
        return Err(Error::invalid("its last part is not an Ed25519 key in base64"));
    }
    Ok((name, id, Zeroizing::new(std::array::from_fn(|at| bytes[at + 1]))))
}

fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{FEFF}').trim()
}

impl FromStr for VerifierKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |text: &str| {
            if text.starts_with(SECRET_PREFIX) {
                return Err(Error::invalid("this is a signer key, which must be kept secret"));
            }
            let (name, id, public_key) = split_key(text)?;
            let key = Self::new(name, &public_key)?;
            key.expect_id(id).map(|()| key)
        };
        parse(trim(text)).map_err(|error| error.during("read the verifier key"))
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = BASE64.encode([&[ED25519][..], self.key.as_bytes()].concat());
        write!(f, "{}+{}+{key}", self.name, self.id_hex())
    }
}

impl fmt::Debug for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VerifierKey({}+{})", self.name, self.id_hex())
    }
}

impl Serialize for VerifierKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for VerifierKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A secret Ed25519 key, written `PRIVATE+KEY+name+id+key` as Go's `sumdb/note` does.
///
/// It is zeroed when dropped, and `Debug` shows only its name and id.
pub struct SignerKey {
    /// The secret is boxed, so that moving the key leaves no copies of it in memory.
    secret: Box<SigningKey>,
    public: VerifierKey,
}

impl SignerKey {
    /// Makes a key from the system's source of randomness. See [`VerifierKey::new`] for names.
    pub fn generate(name: impl Into<String>) -> Result<Self> {
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed)
            .map_err(|cause| Error::from_cause(cause).during("make a key"))?;
        Self::from_seed(name.into(), &seed)
    }

    fn from_seed(name: String, seed: &[u8; 32]) -> Result<Self> {
        let secret = Box::new(SigningKey::from_bytes(seed));
        Ok(Self { public: VerifierKey::new(name, secret.verifying_key().as_bytes())?, secret })
    }

    /// Reads a key file in UTF-8, or in UTF-16 with a byte order mark.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // The buffer is larger than what is read, so that it is never reallocated. Reallocating it
        // would leave a copy of the key that is not zeroed.
        let mut bytes = Zeroizing::new(Vec::with_capacity(2 * MAX_KEY_FILE_BYTES));
        File::open(path)
            .and_then(|file| file.take(MAX_KEY_FILE_BYTES as u64).read_to_end(&mut bytes))
            .at("read the signer key", path)?;
        let action = format!("read the signer key {}", path.display());
        let key = text::decode_text(&bytes).and_then(|text| Self::parse(&Zeroizing::new(text)));
        key.map_err(|error| error.during(action))
    }

    /// Writes the key, durably, to a new file that only its owner can read. It never replaces
    /// a file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.write_new(path).at("save the signer key as", path)
    }

    /// Loads the key at `path`, or makes one called `name` and saves it there. If several
    /// processes do so at once, they all get the same key.
    pub fn load_or_generate(path: impl AsRef<Path>, name: impl Into<String>) -> Result<Self> {
        let path = path.as_ref();
        if !path.exists() {
            let key = Self::generate(name)?;
            match key.write_new(path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                saved => return saved.at("save the signer key as", path).map(|()| key),
            }
        }
        Self::load(path)
    }

    /// The public key that verifies this key's signatures.
    pub fn verifier_key(&self) -> VerifierKey {
        self.public.clone()
    }

    fn write_new(&self, path: &Path) -> std::io::Result<()> {
        let path = std::path::absolute(path)?;
        let dir = path.parent().unwrap_or(&path);
        let disk = OsDisk { group_readable: false };
        disk.create_dir_all(dir)?;
        // The key is written to a draft, which is then linked to its name. This way nobody
        // can read a half-written key, and linking fails if the name is taken.
        let unique = getrandom::u64().map_err(|cause| std::io::Error::other(cause.to_string()))?;
        let draft = dir.join(format!(".key-{unique:016x}.tmp"));
        let linked = self.write_file(&draft).map(|()| fs::hard_link(&draft, &path));
        let _ = fs::remove_file(&draft);
        // If linking failed, the key is written directly, because some file systems have no links.
        // Writing directly also fails if the name is taken.
        linked?.or_else(|_| self.write_file(&path))?;
        disk.sync_dir(dir)
    }

    fn write_file(&self, path: &Path) -> std::io::Result<()> {
        let mut tagged = Zeroizing::new([ED25519; 33]);
        tagged[1..].copy_from_slice(self.secret.as_bytes());
        let encoded = Zeroizing::new(BASE64.encode(&tagged[..]));
        let (name, id) = (&self.public.name, self.public.id_hex());
        let text = Zeroizing::new([SECRET_PREFIX, name, "+", &id, "+", &encoded, "\n"].concat());

        let mut file = create_private_file(path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    }

    fn parse(text: &str) -> Result<Self> {
        let text = trim(text).strip_prefix(SECRET_PREFIX);
        let text = text.ok_or_else(|| Error::invalid("it does not begin with PRIVATE+KEY+"))?;
        let (name, id, seed) = split_key(text)?;
        let key = Self::from_seed(name.to_owned(), &seed)?;
        key.public.expect_id(id).map(|()| key)
    }
}

impl FromStr for SignerKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).map_err(|error| error.during("read the signer key"))
    }
}

impl Signer for SignerKey {
    fn verifier_key(&self) -> VerifierKey {
        self.public.clone()
    }

    fn sign(&self, message: &[u8]) -> Result<[u8; 64]> {
        Ok(self.secret.sign(message).to_bytes())
    }
}

impl fmt::Debug for SignerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SignerKey({}+{})", self.public.name, self.public.id_hex())
    }
}
