//! Tells whether a CLI would read the word after the caller's extra arguments as the value of one
//! of their flags.

use std::ffi::OsString;

/// The flags of one CLI that are known to take no value or exactly one. Any other flag is assumed
/// to take a list, which would include a prompt that follows it.
pub(super) struct Flags {
    pub(super) switches: &'static [&'static str],
    pub(super) one_value: &'static [&'static str],
    /// Flags that go on taking words even when written `--flag=value`.
    pub(super) always_greedy: &'static [&'static str],
}

impl Flags {
    pub(super) fn may_swallow_next(&self, args: &[OsString]) -> bool {
        let Some(at) = args.iter().rposition(|arg| arg.as_encoded_bytes().starts_with(b"-")) else {
            return false;
        };
        let flag = args[at].to_string_lossy();
        let has_value = at + 1 < args.len();
        match flag.split_once('=') {
            Some((name, _)) => self.always_greedy.contains(&name),
            None if flag == "--" || self.switches.contains(&&*flag) => false,
            None => !(has_value && self.one_value.contains(&&*flag)),
        }
    }
}

/// The values given to any of `names`, as `--name value`, `--name=value` or `-nvalue`.
pub(super) fn values_of(names: &[&str], args: &[OsString]) -> Vec<String> {
    let mut values = Vec::new();
    let mut words = args.iter().map(|arg| arg.to_string_lossy());
    while let Some(word) = words.next() {
        let attached = names.iter().find_map(|name| {
            let rest = word.strip_prefix(name)?;
            let is_short = !name.starts_with("--");
            rest.strip_prefix('=').or((is_short && !rest.is_empty()).then_some(rest))
        });
        if let Some(value) = attached {
            values.push(value.to_owned());
        } else if names.contains(&&*word) {
            values.extend(words.next().map(String::from));
        }
    }
    values
}
