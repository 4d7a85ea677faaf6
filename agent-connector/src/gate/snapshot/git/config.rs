//! A repository's own settings, as its copy gets them.

use std::collections::BTreeSet;

use super::{Reach, fields};

/// Prefixes of the settings that are not copied, because they would lead out of the copy, run the
/// user's hooks, or describe a layout that the copy does not have.
const DROPPED: [&str; 19] = [
    "remote.",
    "url.",
    "credential.",
    "http.",
    "include.",
    "includeif.",
    "maintenance.",
    "hook.",
    "gc.recentobjectshook",
    "core.hookspath",
    "lfs.storage",
    "lfs.url",
    "lfs.pushurl",
    "core.bare",
    "core.worktree",
    "core.fsmonitor",
    "core.sharedrepository",
    "extensions.refstorage",
    "extensions.worktreeconfig",
];

/// The settings that say how the workspace's files were checked out. They are copied even from the
/// global and system scopes, because a check may not find the user's settings, and git would then
/// report every file as changed.
const OF_CHECKOUT: [&str; 3] = ["core.autocrlf\n", "core.eol\n", "core.symlinks\n"];

/// Turns the output of `git config --list -z --show-scope` into the text of a config file.
///
/// The copy has no remote, so that it cannot push. The one exception is the remote of a partial
/// clone, from which git fetches missing objects. That remote gets a push address that always
/// fails.
pub(super) fn for_copy(listing: &[u8], reach: Reach) -> Vec<u8> {
    let fields: Vec<_> = fields(listing).collect();
    let own = fields.as_chunks().0.iter().filter(|[scope, setting]| {
        matches!(*scope, b"local" | b"worktree")
            || OF_CHECKOUT.iter().any(|key| setting.starts_with(key.as_bytes()))
    });
    let settings: Vec<_> = own
        .map(|[_, setting]| match memchr::memchr(b'\n', setting) {
            Some(end) => (String::from_utf8_lossy(&setting[..end]), &setting[end + 1..]),
            None => (String::from_utf8_lossy(setting), &b"true"[..]),
        })
        .collect();
    let promisors: BTreeSet<_> = settings
        .iter()
        .filter_map(|(key, _)| key.strip_suffix(".promisor").filter(|_| reach == Reach::Whole))
        .collect();

    let mut text = Vec::new();
    for (key, value) in &settings {
        let (section, name) = key.rsplit_once('.').unwrap_or_default();
        let is_dropped = DROPPED.iter().any(|start| key.starts_with(start));
        let would_fetch = key == "extensions.partialclone" && reach == Reach::Ancestors;
        // A branch may give a path or an address in place of a remote's name.
        let would_push = section.starts_with("branch.")
            && matches!(name, "remote" | "pushremote")
            && *value != b".";
        if !(is_dropped || would_fetch || would_push)
            || (promisors.contains(section) && name != "pushurl")
        {
            write_setting(&mut text, section, name, value);
        }
    }
    for remote in promisors {
        write_setting(&mut text, remote, "pushurl", b"/the-gate-allows-no-push");
    }
    // Git in the copy reads the user's global settings too, so hooks that are named there have to be
    // overridden.
    let has_global_hooks = fields.as_chunks().0.iter().any(|[scope, setting]| {
        matches!(*scope, b"global" | b"system") && setting.starts_with(b"core.hookspath\n")
    });
    if has_global_hooks {
        write_setting(&mut text, "core", "hookspath", b".git/hooks");
    }
    text
}

fn write_setting(text: &mut Vec<u8>, section: &str, name: &str, value: &[u8]) {
    let heading = match section.split_once('.') {
        Some((section, subsection)) => {
            [section.as_bytes(), b" ", &quoted(subsection.as_bytes())].concat()
        }
        None => section.into(),
    };
    text.extend(
        [b"[", &heading[..], b"]\n\t", name.as_bytes(), b" = ", &quoted(value), b"\n"].concat(),
    );
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for byte in text {
        match byte {
            b'\n' => quoted.extend(b"\\n"),
            b'"' | b'\\' => quoted.extend([b'\\', *byte]),
            _ => quoted.push(*byte),
        }
    }
    quoted.push(b'"');
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_machines_settings_only_those_of_the_checkout_are_carried() {
        let listing =
            b"system\0core.autocrlf\ntrue\0global\0core.editor\nvi\0local\0core.eol\nlf\0";
        let copied = String::from_utf8(for_copy(listing, Reach::Whole)).unwrap();
        assert_eq!(copied, "[core]\n\tautocrlf = \"true\"\n[core]\n\teol = \"lf\"\n");
    }
}
