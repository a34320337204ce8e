//! A policy as a Landlock ruleset.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, make_bitflags, path_beneath_rules,
};

use crate::sandbox::{Policy, Rights};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx"];
const USE_DEVICE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{WriteFile | Truncate | IoctlDev});

fn kernel_handles(access: AccessFs) -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access).is_ok()
}

/// The first Landlock forbade every rename between folders, which breaks compilers and git.
pub(super) fn is_supported() -> bool {
    kernel_handles(AccessFs::Refer)
}

/// Whether Landlock can tell a command's own Unix sockets from those of Docker, D-Bus or tmux.
pub(super) fn limits_unix_sockets(newest: ABI) -> bool {
    AccessFs::from_all(newest).contains(AccessFs::ResolveUnix) && kernel_handles(AccessFs::ResolveUnix)
}

/// The same for sockets that have no path.
pub(super) fn limits_abstract_sockets(newest: ABI) -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    Scope::from_all(newest).contains(Scope::AbstractUnixSocket) && strict.scope(Scope::AbstractUnixSocket).is_ok()
}

/// With `has_mounts`, mounts already enforce the exceptions inside each area.
pub(super) fn ruleset(policy: &Policy, has_mounts: bool, newest: ABI) -> Result<RulesetCreated, RulesetError> {
    let areas = |wanted: fn(Rights) -> bool| -> Vec<&Path> {
        policy.areas.iter().filter(|(_, access)| wanted(**access)).map(|(path, _)| path.as_path()).collect()
    };
    let granted = |areas: Vec<&Path>, exceptions: Vec<&Path>| -> Vec<PathBuf> {
        areas.into_iter().flat_map(|area| without(area, if has_mounts { &[] } else { &exceptions })).collect()
    };
    let mut visible = areas(|access| access != Rights::Hidden);
    visible.push(Path::new("/"));
    let readable = granted(visible, areas(|access| access == Rights::Hidden));
    let writable = granted(areas(|access| access == Rights::Write), areas(|access| access != Rights::Write));
    let write = AccessFs::from_all(newest) & !(AccessFs::ResolveUnix | AccessFs::MakeBlock | AccessFs::MakeChar);

    Ruleset::default()
        .handle_access(AccessFs::from_all(newest))?
        .scope(Scope::AbstractUnixSocket | Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(newest)))?
        .add_rules(path_beneath_rules(writable, write))?
        .add_rules(path_beneath_rules(DEVICES, USE_DEVICE))
}

/// Opens the terminals in `folder`. Doesn't allocate.
pub(super) fn allow_terminals(ruleset: RulesetCreated, folder: OwnedFd) -> Option<RulesetCreated> {
    ruleset.add_rule(PathBeneath::new(folder, USE_DEVICE)).ok()
}

/// Landlock only allows, so an area with exceptions inside is granted as everything that lies beside the way to them.
fn without(area: &Path, exceptions: &[&Path]) -> Vec<PathBuf> {
    if !exceptions.iter().any(|exception| exception.starts_with(area)) {
        return vec![area.to_owned()];
    }
    let entries = std::fs::read_dir(area).into_iter().flatten().flatten();
    entries
        // A rule on a link would be a rule on its target.
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .map(|entry| entry.path())
        .filter(|path| !exceptions.contains(&path.as_path()))
        .flat_map(|path| without(&path, exceptions))
        .collect()
}
