//! Package managers in the sandbox get the user's choice of registry, and not the credentials that go with it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use benchmate_workspace::{read_text, write_private};

use super::{Policy, Rights, caches};
use crate::secrets::{MASK, credential_variables, without_credentials, without_logins};

/// Without a network, trying again only takes time: over a minute for npm.
pub(crate) const NO_RETRIES: &[(&str, &str)] = &[
    ("npm_config_fetch_retries", "0"),
    ("npm_config_update_notifier", "false"),
    ("YARN_HTTP_RETRY", "0"),
    ("PIP_RETRIES", "0"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("UV_HTTP_RETRIES", "0"),
    ("CARGO_NET_RETRY", "0"),
];

/// Settings under the home folder that may hold credentials too.
const IN_HOME: &[&str] = &[
    ".config/pnpm/rc",
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".condarc",
    ".gemrc",
    ".gradle/gradle.properties",
];
const NPM_SETTINGS: [&str; 2] = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"];

/// What a command doesn't get.
#[derive(Default)]
pub(crate) struct Withheld {
    /// The settings files that it sees without their credentials.
    pub files: Vec<PathBuf>,
    /// What to set in its environment.
    pub variables: Vec<(OsString, OsString)>,
    has_variables: bool,
}

impl Withheld {
    pub fn is_anything(&self) -> bool {
        self.has_variables || !self.files.is_empty()
    }
}

/// Has copies without credentials, which are kept in `folder`, stand in for the user's settings and those `in_project`.
/// Unless `all`, that is only for npm's in the home folder, and the environment stays as it is.
pub(crate) fn withhold_credentials(
    policy: &mut Policy,
    in_project: &[PathBuf],
    folder: &Path,
    all: bool,
) -> io::Result<Withheld> {
    let mut withheld = Withheld::default();
    if all {
        withheld.variables = addresses_without_logins();
        // They stay set, since many programs refuse to start without them.
        withheld.variables.extend(credential_variables().map(|name| (name, MASK.into())));
        withheld.has_variables = !withheld.variables.is_empty();
    }
    let home = std::env::home_dir().unwrap_or_default();
    let npm = NPM_SETTINGS.iter().find_map(std::env::var_os).map_or_else(|| home.join(".npmrc"), PathBuf::from);
    let others = IN_HOME.iter().map(|name| home.join(name)).chain(in_project.iter().cloned());
    let others = others.chain(caches::cargo_home().map(|cargo| cargo.join("config.toml")));
    let others =
        others.chain(["PIP_CONFIG_FILE", "UV_CONFIG_FILE"].iter().filter_map(std::env::var_os).map(PathBuf::from));

    for file in others.filter(|file| all && *file != npm && super::has_mounts()).chain([npm.clone()]) {
        let Ok(Some(text)) = read_text(&file) else { continue };
        let shown = without_credentials(&text);
        let has_credentials = shown != text;
        // npm's is among the key stores, and so is hidden whatever it holds.
        if !has_credentials && file != npm {
            continue;
        }
        let copy = folder.join(&blake3::hash(shown.as_bytes()).to_hex()[..16]);
        if !copy.exists() {
            write_private(&copy, shown.as_bytes()).map_err(io::Error::other)?;
        }
        if file == npm && !super::has_mounts() {
            policy.set(folder, Rights::Read);
            withheld.variables.extend(NPM_SETTINGS.map(|name| (name.into(), copy.clone().into())));
        }
        policy.stand_in(&file, copy);
        withheld.files.extend(has_credentials.then_some(file));
    }
    Ok(withheld)
}

/// The variables that name a registry together with a login, such as `PIP_INDEX_URL`.
fn addresses_without_logins() -> Vec<(OsString, OsString)> {
    let changed = std::env::vars_os().filter_map(|(name, value)| {
        let (upper, value) = (name.to_str()?.to_ascii_uppercase(), value.to_str()?);
        let names_registry = ["INDEX", "REGISTRY", "GOPROXY"].iter().any(|word| upper.contains(word));
        let shown = names_registry.then(|| without_logins(value)).filter(|shown| shown != value)?;
        Some((name, shown.as_ref().into()))
    });
    changed.collect()
}
