//! C2SP tlog-policy: whose signatures a checkpoint must have.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use super::claims::Claims;
use super::cosignature::{Cosignature, WitnessKey};
use super::keys::VerifierKey;
use super::note::{MAX_SIGNATURES, Note};
use super::text;
use crate::error::{Error, Result};

const MAX_POLICY_BYTES: usize = 1 << 20;
const MAX_LOGS: usize = 256;
const MAX_GROUPS: usize = 256;
/// The most witnesses in a policy. A checkpoint must have room for all their signatures and the
/// log's own.
const MAX_WITNESSES: usize = MAX_SIGNATURES - 1;

/// Which logs are trusted, and which witnesses must have cosigned their checkpoints.
///
/// It is read from a [C2SP tlog-policy](https://c2sp.org/tlog-policy) file, or made from one key:
///
/// ```text
/// log example.com/audit+15b2ae1b+AXl…
/// witness paris w1.example.org+b72bab2e+BFs… https://w1.example.org
/// witness osaka w2.example.org+0f3d91c4+BKq… https://w2.example.org
/// group both all paris osaka
/// quorum both
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    logs: Vec<VerifierKey>,
    origin: Option<String>,
    /// In the order of the file, so a group's members come before it.
    parties: Vec<Party>,
    /// The party that must have witnessed a checkpoint, or `None` for `quorum none`.
    quorum: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Party {
    name: String,
    role: Role,
    is_member: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Role {
    Witness { key: WitnessKey, url: Option<String> },
    Group { needed: usize, members: Vec<usize> },
}

/// Trusts one key, and needs no witness.
impl From<VerifierKey> for Policy {
    fn from(key: VerifierKey) -> Self {
        Self { logs: vec![key], ..Self::EMPTY }
    }
}

impl Policy {
    const EMPTY: Self = Self { logs: Vec::new(), origin: None, parties: Vec::new(), quorum: None };

    /// Reads a policy of at most 1 MiB, 256 logs, 99 witnesses and 256 groups. It may be in
    /// UTF-8, or in UTF-16 with a byte order mark, and may have any line ends.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        Self::parse_bytes(text.as_ref()).map_err(|error| error.during("read the policy"))
    }

    /// Reads a policy file, as [`parse`](Self::parse) does.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(MAX_POLICY_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::invalid(&cause).caused_by(cause))
            .and_then(|_| Self::parse_bytes(&bytes))
            .map_err(|error| error.during(format_args!("read the policy {}", path.display())))
    }

    /// Trusts only `key` to sign checkpoints. It is an error if the policy lists logs and `key` is
    /// not among them.
    pub fn key(mut self, key: VerifierKey) -> Result<Self> {
        if !self.logs.is_empty() && !self.logs.contains(&key) {
            return Err(Error::invalid(format_args!("the policy has no line \"log {key}\"")));
        }
        self.logs = vec![key];
        Ok(self)
    }

    /// Accepts only checkpoints with this origin, and so only this one log.
    ///
    /// By default, any log is accepted that a trusted key signs under its own name. Set the origin
    /// whenever you know it, because a log that is rewritten from its first entry gets a new origin
    /// and would otherwise be accepted too.
    #[must_use]
    pub fn origin(mut self, origin: impl Into<String>) -> Self {
        self.origin = Some(origin.into());
        self
    }

    /// Each witness's name in the policy, its key and its URL.
    pub(crate) fn witnesses(&self) -> impl Iterator<Item = (&str, &WitnessKey, Option<&str>)> {
        self.parties.iter().filter_map(|party| match &party.role {
            Role::Witness { key, url } => Some((party.name.as_str(), key, url.as_deref())),
            Role::Group { .. } => None,
        })
    }

    /// The key of a trusted log that has signed `note` under an origin that is allowed.
    pub(crate) fn signing_log(&self, note: &Note, claims: &Claims) -> Result<&VerifierKey> {
        if self.logs.is_empty() {
            return Err(Error::invalid("the policy lists no log, and no key was given"));
        }
        let signers: Vec<_> = self.logs.iter().filter(|key| note.names(key)).collect();
        signers.iter().try_for_each(|key| note.verify(key))?;
        let found = &claims.origin;
        let cause = match (signers.first(), &self.origin) {
            (None, _) => {
                let names: Vec<_> = self.logs.iter().map(VerifierKey::name).collect();
                format!("it is not signed by the given key of {}", names.join(" or "))
            }
            (Some(key), Some(demanded)) if demanded == found => return Ok(key),
            (Some(_), Some(demanded)) => format!("it is for the log {found}, not {demanded}"),
            (Some(first), None) => match signers.iter().find(|key| claims.is_named_for(key)) {
                Some(key) => return Ok(key),
                None => format!("its origin {found} is not named for the key {}", first.name()),
            },
        };
        Err(Error::unverified(cause))
    }

    /// Verifies the cosignatures of the policy's witnesses, and returns them. It is an error if any
    /// is invalid, or if they do not meet the quorum.
    pub(crate) fn quorum_of(&self, note: &Note, claims: &Claims) -> Result<Vec<Cosignature>> {
        let (mut cosignatures, mut absent) = (Vec::new(), Vec::new());
        let mut has_witnessed: Vec<bool> = Vec::new();
        for party in &self.parties {
            let witnessed = match &party.role {
                Role::Witness { key, .. } => {
                    let lines = note.signatures_by(key.name(), key.id());
                    let verified = lines.map(|line| key.verify(line, &note.text, claims));
                    let verified: Vec<_> = verified.collect::<Result<_>>()?;
                    // A witness counts once, however many lines it has.
                    cosignatures.extend(verified.first().cloned());
                    if verified.is_empty() {
                        absent.push(party.name.as_str());
                    }
                    !verified.is_empty()
                }
                Role::Group { needed, members } => {
                    members.iter().filter(|&&member| has_witnessed[member]).count() >= *needed
                }
            };
            has_witnessed.push(witnessed);
        }
        match self.quorum {
            Some(quorum) if !has_witnessed[quorum] => Err(Error::unverified(format_args!(
                "the quorum {:?} is not met: it has no cosignature from {}",
                self.parties[quorum].name,
                absent.join(", ")
            ))),
            _ => Ok(cosignatures),
        }
    }

    fn parse_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_POLICY_BYTES {
            return Err(text::too_large(MAX_POLICY_BYTES));
        }
        // The text is decoded lossily, because the format allows any bytes in a comment.
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        let (mut policy, mut quorums) = (Self::EMPTY, 0);
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let words: Vec<_> = line.split([' ', '\t']).filter(|word| !word.is_empty()).collect();
            quorums += usize::from(words.first() == Some(&"quorum"));
            let read = match quorums {
                0 | 1 => policy.read_line(&words),
                _ => Err(Error::invalid("there is a quorum line already")),
            };
            read.map_err(|cause| Error::invalid(format_args!("line {number}: {cause}")))?;
        }
        if quorums == 0 {
            return Err(Error::invalid(
                "it has no quorum line; write \"quorum none\" if no witness is needed",
            ));
        }
        Ok(policy)
    }

    fn read_line(&mut self, words: &[&str]) -> Result<()> {
        let is_unreadable = |c: char| c.is_ascii_control() || c == char::REPLACEMENT_CHARACTER;
        match *words {
            [] => Ok(()),
            [first, ..] if first.starts_with('#') => Ok(()),
            _ if words.iter().any(|word| word.contains(is_unreadable)) => {
                Err(Error::invalid("it holds a control character, or is not UTF-8"))
            }
            ["log", key] | ["log", key, _] => self.add_log(key.parse()?),
            ["witness", name, key] => self.add_witness(name, key.parse()?, None),
            ["witness", name, key, url] => self.add_witness(name, key.parse()?, Some(url)),
            ["group", name, needed, ref members @ ..] => self.add_group(name, needed, members),
            ["quorum", "none"] => Ok(()),
            ["quorum", name] => self.find(name).map(|party| self.quorum = Some(party)),
            _ => Err(Error::invalid(
                "expected \"log KEY [URL]\", \"witness NAME KEY [URL]\", \
                 \"group NAME all|any|NUMBER MEMBER...\" or \"quorum NAME\"",
            )),
        }
    }

    fn add_log(&mut self, key: VerifierKey) -> Result<()> {
        if self.logs.iter().any(|other| other.public_key() == key.public_key()) {
            return Err(Error::invalid("another log has the same public key"));
        }
        check_limit(self.logs.len(), MAX_LOGS, "logs")?;
        self.logs.push(key);
        Ok(())
    }

    fn add_witness(&mut self, name: &str, key: WitnessKey, url: Option<&str>) -> Result<()> {
        // One key under two names would count twice.
        if self.witnesses().any(|(_, other, _)| other.public_key() == key.public_key()) {
            return Err(Error::invalid("another witness has the same public key"));
        }
        check_limit(self.witnesses().count(), MAX_WITNESSES, "witnesses")?;
        self.define(name, Role::Witness { key, url: url.map(str::to_owned) })
    }

    fn add_group(&mut self, name: &str, needed: &str, names: &[&str]) -> Result<()> {
        check_limit(self.parties.len() - self.witnesses().count(), MAX_GROUPS, "groups")?;
        let needed = match needed {
            "any" => Some(1),
            "all" => Some(names.len()),
            number => number.parse().ok(),
        };
        let needed =
            needed.filter(|needed| (1..=names.len()).contains(needed)).ok_or_else(|| {
                Error::invalid(
                    "a group has members, and the count that it requires must be all, any or a \
                     number from 1 to that many members",
                )
            })?;
        let mut members = Vec::new();
        for member_name in names {
            let member = self.find(member_name)?;
            if std::mem::replace(&mut self.parties[member].is_member, true) {
                return Err(Error::invalid(format_args!("{member_name:?} is a member twice")));
            }
            members.push(member);
        }
        self.define(name, Role::Group { needed, members })
    }

    fn define(&mut self, name: &str, role: Role) -> Result<()> {
        if name == "none" || self.find(name).is_ok() {
            return Err(Error::invalid(format_args!("the name {name:?} is taken")));
        }
        self.parties.push(Party { name: name.to_owned(), role, is_member: false });
        Ok(())
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.parties.iter().position(|party| party.name == name).ok_or_else(|| {
            Error::invalid(format_args!("no earlier line defines a witness or group {name:?}"))
        })
    }
}

fn check_limit(count: usize, limit: usize, what: &str) -> Result<()> {
    if count >= limit {
        return Err(Error::invalid(format_args!("it is over the limit of {limit} {what}")));
    }
    Ok(())
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}
