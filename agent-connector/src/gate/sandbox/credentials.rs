//! The usual places of the user's credentials, which isolation puts out of reach.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

/// The credential stores, relative to the home directory.
const STORES: [&str; 27] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".docker/config.json",
    ".docker/run",
    ".docker/desktop/docker.sock",
    ".config/gcloud",
    ".config/gh",
    ".config/glab-cli",
    ".config/hub",
    ".config/git/credentials",
    ".config/containers/auth.json",
    ".git-credentials",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    ".password-store",
    ".local/share/keyrings",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".cache/huggingface/token",
];
/// Settings files, relative to the home directory. They lose their secrets but are not hidden,
/// because they also say which registry to use.
const SETTINGS: [&str; 7] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
];
/// Through any of these, a program could have a daemon act for it outside the sandbox.
const SYSTEM_SOCKETS: [&str; 5] =
    ["/run/docker.sock", "/var/run/docker.sock", "/run/podman", "/run/containerd", "/run/dbus"];
/// Sockets, relative to `XDG_RUNTIME_DIR`. That directory cannot be hidden as a whole, because
/// Node's version managers put programs there.
const USER_SOCKETS: [&str; 9] = [
    "bus",
    "systemd",
    "gnupg",
    "keyring",
    "gcr",
    "openssh_agent",
    "ssh-agent.socket",
    "docker.sock",
    "podman",
];

/// The agent inherits the host's environment, but not these unless the contract passes them on.
const VARIABLES: [&str; 17] = [
    "SSH_AUTH_SOCK",
    "DOCKER_HOST",
    "DBUS_SESSION_BUS_ADDRESS",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "NPM_TOKEN",
    "NODE_AUTH_TOKEN",
    "CARGO_REGISTRY_TOKEN",
    "TWINE_PASSWORD",
    "UV_PUBLISH_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_CLIENT_SECRET",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "VAULT_TOKEN",
];

/// Each row has a variable that makes a CLI reach its model through a cloud, that cloud's
/// credential store, and the prefix of that cloud's variables.
const PROVIDERS: [(&str, &str, &str); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", ".aws", "AWS_"),
    ("CLAUDE_CODE_USE_VERTEX", ".config/gcloud", "GOOGLE_"),
    ("GOOGLE_GENAI_USE_VERTEXAI", ".config/gcloud", "GOOGLE_"),
];

/// Every credential store that a user with this `home` may have, and the sockets of daemons such as
/// Docker and the SSH agent.
pub(super) fn stores(home: &Path) -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let mut stores: Vec<_> = STORES
        .iter()
        .map(|store| home.join(store))
        .chain(SYSTEM_SOCKETS.map(PathBuf::from))
        .collect();
    stores.extend(
        variable("XDG_RUNTIME_DIR").iter().flat_map(|dir| USER_SOCKETS.map(|name| dir.join(name))),
    );
    stores.extend(
        variable("CARGO_HOME")
            .iter()
            .flat_map(|dir| ["credentials.toml", "credentials"].map(|name| dir.join(name))),
    );
    stores.extend(
        variable("KUBECONFIG").iter().flat_map(env::split_paths).filter(|file| file.is_absolute()),
    );
    stores.extend(
        variable("XDG_CONFIG_HOME")
            .iter()
            .flat_map(|dir| ["gcloud", "gh", "git/credentials"].map(|name| dir.join(name))),
    );
    let files = ["SSH_AUTH_SOCK", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE"];
    stores.extend(files.into_iter().filter_map(variable));
    stores.extend(
        env::var("DOCKER_HOST").ok().and_then(|host| Some(host.strip_prefix("unix://")?.into())),
    );
    stores
}

/// Returns each settings file that holds a secret, together with its text after the secrets are
/// removed.
pub(super) fn settings_without_secrets(home: &Path) -> Vec<(PathBuf, String)> {
    let cleaned = |name: &&str| {
        let text = String::from_utf8_lossy(&fs::read(home.join(name)).ok()?).into_owned();
        Some((home.join(name), without_secrets(&text))).filter(|(_, cleaned)| *cleaned != text)
    };
    SETTINGS.iter().filter_map(cleaned).collect()
}

fn without_secrets(settings: &str) -> String {
    let mut settings = settings.to_owned();
    // Maven keeps the secrets of its registries and proxies in these elements, which may share a
    // line with others.
    for element in ["servers", "password", "passphrase"] {
        let (open, close) = (format!("<{element}>"), format!("</{element}>"));
        while let Some(start) = settings.find(&open)
            && let Some(length) = settings[start..].find(&close)
        {
            settings.replace_range(start..start + length + close.len(), "");
        }
    }
    let is_secret = |line: &str| {
        let name =
            line.split(['=', ' ']).find(|word| !word.is_empty()).unwrap_or_default().to_lowercase();
        !name.starts_with('<')
            && ["token", "password", "_auth", "authident", "secret"]
                .iter()
                .any(|word| name.contains(word))
    };
    let without_login = |line: &str| {
        let mut parts = line.split("://");
        let before_the_first_url = parts.next().unwrap_or_default().to_owned();
        parts.fold(before_the_first_url, |line, rest| {
            let authority = rest.split(['/', ' ']).next().unwrap_or_default();
            line + "://" + &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
        })
    };
    settings.split_inclusive('\n').filter(|line| !is_secret(line)).map(without_login).collect()
}

/// The stores that an agent needs in order to reach its model, given which variables it `has`.
pub(super) fn providers_stores(home: &Path, has: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let used = PROVIDERS.iter().filter(|(switch, ..)| has(switch));
    let key_file = |prefix: &str| {
        env::var_os("GOOGLE_APPLICATION_CREDENTIALS")
            .filter(|_| prefix == "GOOGLE_")
            .map(PathBuf::from)
    };
    used.flat_map(|(_, store, prefix)| [Some(home.join(store)), key_file(prefix)])
        .flatten()
        .collect()
}

/// The variables to keep from an agent, given which ones it `has`.
pub(crate) fn secret_variables(has: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let is_providers = |name: &str| {
        PROVIDERS.iter().any(|(switch, _, prefix)| name.starts_with(prefix) && has(switch))
    };
    VARIABLES.into_iter().filter(|name| !is_providers(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_keep_their_registry_and_lose_their_secrets() {
        let cases = [
            (
                "registry=https://r.example/\n//r.example/:_authToken=abc\nfund=false",
                "registry=https://r.example/\nfund=false",
            ),
            (
                "[global]\nindex-url = https://me:abc@r.example/a@b\n",
                "[global]\nindex-url = https://r.example/a@b\n",
            ),
            (
                "<settings><servers>\n<password>abc</password></servers><mirrors/></settings>",
                "<settings><mirrors/></settings>",
            ),
            (
                "<proxy><host>p.example</host><password>abc</password></proxy>",
                "<proxy><host>p.example</host></proxy>",
            ),
            (
                "extra-index-url = https://a.example https://me:abc@b.example/simple",
                "extra-index-url = https://a.example https://b.example/simple",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(without_secrets(text), expected);
        }
    }
}
