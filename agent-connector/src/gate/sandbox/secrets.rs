//! Files that look like credentials, and so are never lent.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const NAMES: [&str; 14] = [
    ".envrc",
    ".dev.vars",
    ".git-credentials",
    ".htpasswd",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".aws",
    ".gnupg",
    ".kube",
    ".secrets",
    ".ssh",
    "kubeconfig",
];
const BEGINNINGS: [&str; 6] = [".env.", ".env-", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const ENDINGS: [&str; 12] = [
    ".env",
    ".key",
    ".p8",
    ".p12",
    ".pfx",
    ".ppk",
    ".jks",
    ".keystore",
    ".secret",
    ".tfstate",
    ".tfstate.backup",
    ".tfvars",
];
/// These words mark a secret only in the name of a settings file, since source files have such
/// names too.
const WORDS: [&str; 5] = ["secret", "credential", "service-account", "service_account", "token."];
const SETTINGS: [&str; 6] = ["json", "yaml", "yml", "toml", "ini", "txt"];

pub(super) fn looks_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    if extension == Some("pem") {
        return !holds_only_certificates(path);
    }
    let is_settings = extension.is_some_and(|extension| SETTINGS.contains(&extension));
    NAMES.contains(&&*name)
        || BEGINNINGS.iter().any(|start| name.starts_with(start))
        || ENDINGS.iter().any(|end| name.ends_with(end))
        || (is_settings && WORDS.iter().any(|word| name.contains(word)))
}

/// Whether a `.pem` file has certificates and no private key. Such a file is lent, because packages
/// need their bundles of public certificates.
fn holds_only_certificates(path: &Path) -> bool {
    let mut text = String::new();
    let read = path.is_file()
        && File::open(path).and_then(|file| file.take(1 << 20).read_to_string(&mut text)).is_ok();
    read && text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_code_with_similar_names() {
        for name in
            [".env", "a/.env.local", "prod.env", "id_rsa", "tls.KEY", "x.pem", "client_secret.json"]
        {
            assert!(looks_secret(Path::new(name)), "{name}");
        }
        for name in
            ["env", "environment.yml", "secrets.py", "credentials.go", "keys.js", "tokenizer.json"]
        {
            assert!(!looks_secret(Path::new(name)), "{name}");
        }
    }
}
