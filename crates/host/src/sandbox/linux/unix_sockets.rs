//! Finds the Unix sockets outside the sandbox, for mounts to hide where Landlock can't keep a command from them.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sandbox::Policy;

/// Where services keep their sockets. A folder in it is hidden whole, so that one which restarts stays hidden.
const SERVICES: &str = "/run";
const MOST_DEPTH: usize = 3;
const MOST_ENTRIES: usize = 2000;

/// Sockets, and folders that hold some.
pub(super) fn to_hide(policy: &Policy) -> io::Result<Vec<PathBuf>> {
    let (bound, mounts) = (fs::read("/proc/self/net/unix")?, fs::read("/proc/self/mountinfo")?);
    let (bound, mounts) = (String::from_utf8_lossy(&bound), String::from_utf8_lossy(&mounts));
    let mut named: BTreeSet<PathBuf> =
        bound.lines().filter_map(|row| Some(row[row.find(" /")? + 1..].into())).collect();
    // A container is handed sockets of another network, which that table lacks, as mounts of a part of a file system.
    let handed_in = mounts.lines().filter_map(|row| {
        let mut fields = row.split(' ').skip(3);
        fields.next().filter(|part| *part != "/").and(fields.next())
    });
    named.extend(handed_in.map(|target| target.replace("\\040", " ").into()));
    named.extend(under_services());

    let mut needed: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    needed.extend(Path::new("/etc/resolv.conf").canonicalize());
    needed.extend(policy.in_order().into_keys().map(Path::to_owned));
    let can_cover = |folder: &&Path| {
        folder.parent().is_some_and(|outer| outer.starts_with(SERVICES))
            && !needed.iter().any(|path| path.starts_with(folder))
    };
    let sockets = named.into_iter().filter(|path| path.metadata().is_ok_and(|it| it.file_type().is_socket()));
    let sockets = sockets.filter_map(|socket| socket.canonicalize().ok());
    Ok(sockets.map(|socket| socket.parent().filter(can_cover).unwrap_or(&socket).to_owned()).collect())
}

/// Those that were bound under a relative name, or moved afterwards, are in no table.
fn under_services() -> Vec<PathBuf> {
    let (mut sockets, mut folders) = (Vec::new(), vec![PathBuf::from(SERVICES)]);
    for _ in 0..MOST_DEPTH {
        let listings = std::mem::take(&mut folders).into_iter().flat_map(fs::read_dir);
        for entry in listings.flat_map(|listing| listing.flatten().take(MOST_ENTRIES)) {
            // The user's disks and remote folders are mounted there too, and may be slow.
            let is_mounted = ["media", "gvfs", "doc", "udev"].iter().any(|name| entry.file_name() == *name);
            match entry.file_type() {
                Ok(kind) if kind.is_dir() && !is_mounted => folders.push(entry.path()),
                Ok(kind) if kind.is_socket() => sockets.push(entry.path()),
                _ => {}
            }
        }
    }
    sockets
}
