//! Decides which paths are essential to a Windows machine. It looks only at their spelling.

/// Names past this depth are dropped, which keeps a script of many `cd`s cheap to follow.
const MAX_DEPTH: usize = 256;

/// Variables that name a directory, each with a typical value. The real value is not needed,
/// because the rules treat the typical one in the same way.
const VARIABLES: &[(&str, &str)] = &[
    ("allusersprofile", "c:/programdata"),
    ("home", "c:/users/~"),
    ("homedrive", "c:"),
    ("homepath", "/users/~"),
    ("programdata", "c:/programdata"),
    ("programfiles", "c:/program files"),
    ("programfiles(x86)", "c:/program files"),
    ("public", "c:/users/public"),
    ("systemdrive", "c:"),
    ("systemroot", "c:/windows"),
    ("userprofile", "c:/users/~"),
    ("windir", "c:/windows"),
];

/// Whether `path` begins with a drive or a server.
pub(in crate::executor) fn is_absolute(path: &str) -> bool {
    path.starts_with(r"\\") || drive(path).is_some_and(|(_, rest)| rest.starts_with(['\\', '/']))
}

pub(super) fn drive(path: &str) -> Option<(&str, &str)> {
    let (drive, rest) = path.split_at_checked(2)?;
    (drive.starts_with(|c: char| c.is_ascii_alphabetic()) && drive.ends_with(':'))
        .then_some((drive, rest))
}

/// The absolute path that `word` names, in lower case and without `.` or `..`.
pub(in crate::executor) fn resolve(dir: &str, word: &str) -> String {
    let (root, names) = parse(dir, word);
    format!(r"{root}\{}", names.join(r"\"))
}

/// The drive or share, and the names below it.
fn parse(dir: &str, word: &str) -> (String, Vec<String>) {
    let (dir, word) = (normalise(dir), expand(normalise(word)));
    let (dir_root, dir_rest) = split_root(&dir).unwrap_or(("c:".into(), &dir));
    let (root, rest) = split_root(&word).unwrap_or((dir_root.clone(), &word));
    let base = if root == dir_root && !rest.starts_with('/') { dir_rest } else { "" };
    let mut names = Vec::new();
    for name in base.split('/').chain(rest.split('/')) {
        // Windows drops the dots and spaces that end a name.
        match name.trim_end_matches(['.', ' ']) {
            _ if name == ".." => drop(names.pop()),
            "" => {}
            name if names.len() < MAX_DEPTH => names.push(name.to_owned()),
            _ => {}
        }
    }
    (root, names)
}

fn normalise(path: &str) -> String {
    let path = path.to_lowercase().replace('\\', "/");
    match path.strip_prefix("//?/").or(path.strip_prefix("//./")) {
        Some(rest) => rest.strip_prefix("unc/").map_or(rest.into(), |share| format!("//{share}")),
        None => path,
    }
}

fn expand(mut path: String) -> String {
    for (name, place) in VARIABLES {
        path = path.replace(&format!("%{name}%"), place);
    }
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let name = first.strip_prefix("$env:").or(first.strip_prefix('$'));
    let name = name.or((first == "~").then_some("home"));
    if let Some((_, place)) = VARIABLES.iter().find(|(it, _)| Some(*it) == name) {
        return format!("{place}{rest}");
    }
    // Git's shell writes `C:\` as `/c/`.
    match path.as_bytes() {
        [b'/', letter @ b'a'..=b'z', b'/', ..] => format!("{}:{}", char::from(*letter), &path[2..]),
        _ => path,
    }
}

fn split_root(path: &str) -> Option<(String, &str)> {
    let Some(remote) = path.strip_prefix("//") else {
        return drive(path).map(|(drive, rest)| (drive.to_owned(), rest));
    };
    let end = remote.match_indices('/').nth(1).map_or(remote.len(), |(at, _)| at);
    let rest = if end == remote.len() { "/" } else { &remote[end..] };
    Some((format!(r"\\{}", remote[..end].replace('/', r"\")), rest))
}

/// Whether `word` is a drive, a share, a system directory, a home directory, or all that is in one.
pub(in crate::executor) fn is_vital(dir: &str, word: &str) -> bool {
    let (_, mut names) = parse(dir, word);
    while names.last().is_some_and(|name| ["*", "**", "*.*"].contains(&&**name)) {
        names.pop();
    }
    let is_system = |name: &str| {
        ["boot", "program files", "program files (x86)", "programdata", "users", "windows"]
            .contains(&name)
            || name.starts_with("progra~")
            || name.contains(['*', '?'])
    };
    !word.is_empty()
        && match names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => true,
            [top] => is_system(top),
            ["windows", "temp"] => false,
            ["users" | "windows", _] | ["windows", "system32", _] => true,
            _ => false,
        }
}

/// Whether writing to `word` would overwrite a disk.
pub(in crate::executor) fn is_fatal_to_write(word: &str) -> bool {
    let path = word.to_lowercase().replace('\\', "/");
    let device = path.strip_prefix("//./").or(path.strip_prefix("//?/"));
    device.is_some_and(|it| {
        it.starts_with("physicaldrive") || drive(it).is_some_and(|(_, rest)| rest.is_empty())
    })
}
