//! The variables that a check gets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use super::Contract;

/// What toolchains need to find themselves and their packages. `CARGO_TARGET_DIR` and its like
/// are left out, because a build cache that is shared between trees can pass broken code.
const PASSED_BY_DEFAULT: &str = "PATH HOME USER LOGNAME LANG LC_ALL TZ CI \
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOMODCACHE JAVA_HOME GRADLE_USER_HOME M2_HOME \
    NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL DENO_DIR PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX \
    GEM_HOME GEM_PATH RBENV_ROOT DOTNET_ROOT ANDROID_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR \
    SDKROOT DEVELOPER_DIR PKG_CONFIG_PATH";

/// What programs need on Windows: the system, the user's directories, and Microsoft's compiler.
const PASSED_ON_WINDOWS: &str = "SystemRoot SystemDrive windir ComSpec PATHEXT OS \
    NUMBER_OF_PROCESSORS PROCESSOR_ARCHITECTURE USERNAME USERDOMAIN COMPUTERNAME USERPROFILE \
    HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA ProgramData ALLUSERSPROFILE ProgramFiles \
    ProgramFiles(x86) ProgramW6432 CommonProgramFiles CommonProgramFiles(x86) PSModulePath \
    INCLUDE LIB LIBPATH VCINSTALLDIR VSINSTALLDIR VSCMD_ARG_TGT_ARCH WindowsSdkDir";

/// The key under which a check's environment stores a variable. On Windows it is in upper case,
/// because Windows ignores case and `Path` must replace `PATH`.
pub(crate) fn variable_key(name: &str) -> OsString {
    if cfg!(windows) { name.to_uppercase().into() } else { name.into() }
}

impl Contract {
    /// The whole environment of a check: a few of the host's variables, then the contract's own.
    pub(crate) fn check_environment(&self) -> BTreeMap<OsString, OsString> {
        let of_system = PASSED_ON_WINDOWS.split_whitespace().filter(|_| cfg!(windows));
        let usual = PASSED_BY_DEFAULT.split_whitespace().chain(of_system);
        let names = usual.chain(self.pass_env.iter().map(String::as_str));
        let passed = names.filter_map(|name| Some((variable_key(name), env::var_os(name)?)));
        let own = self.env.iter().map(|(name, value)| (variable_key(name), value.into()));
        passed.chain(own).collect()
    }

    /// The contract's own variables, if the agent is to have them too.
    pub(crate) fn shared_environment(&self) -> impl Iterator<Item = (&String, &String)> {
        self.env.iter().filter(|_| self.share_env)
    }
}
