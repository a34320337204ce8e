//! A policy as mounts: the whole file system read-only, with writable and hidden places laid over it.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode};
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::thread::UnshareFlags;

use crate::sandbox::{Policy, Rights};

pub(super) const TERMINALS: &CStr = c"/dev/pts";

pub(super) struct Mounts {
    steps: Vec<Step>,
    folder: CString,
}

enum Step {
    /// Covers a folder with an empty one.
    Cover(CString),
    /// Makes a mount point inside a cover.
    MakeFolder(CString),
    /// Lays `source` over `target`. `tree` is the copy of `source`, taken before anything covers it.
    Bind { source: CString, target: CString, attributes: u64, tree: Option<OwnedFd> },
}

impl Mounts {
    /// `sockets` are hidden too: each a socket, or a folder that holds some.
    pub fn plan(policy: &Policy, sockets: &[PathBuf]) -> io::Result<Self> {
        let mut places = policy.in_order();
        places.retain(|path, _| !policy.stand_ins.contains_key(*path));
        places.extend(sockets.iter().map(|socket| (socket.as_path(), Rights::Hidden)));
        let mut steps = Vec::new();
        for (&path, &access) in &places {
            let outer = path.ancestors().skip(1).find_map(|outer| places.get_key_value(outer));
            let outer_access = outer.map_or(Rights::Read, |(_, access)| *access);
            if access == outer_access && access != Rights::Write {
                continue;
            }
            if let Some((cover, Rights::Hidden)) = outer {
                if !path.is_dir() {
                    continue;
                }
                let way: Vec<_> = path.ancestors().take_while(|folder| folder != cover).collect();
                for folder in way.into_iter().rev() {
                    steps.push(Step::MakeFolder(c_string(folder)?));
                }
            }
            let target = c_string(path)?;
            let (source, attributes) = match access {
                Rights::Hidden if path.is_dir() => {
                    steps.push(Step::Cover(target));
                    continue;
                }
                // Package managers fail on a settings file that they can't open, so `~/.npmrc` reads as empty.
                Rights::Hidden if policy.areas.contains_key(path) => (c"/dev/null".to_owned(), libc::MOUNT_ATTR_RDONLY),
                // A device on a mount that allows none can't be opened, even by root. An empty file would pass for the real one.
                // It is one that nobody writes, since a server that watches `.env` would restart at each write.
                Rights::Hidden => (c"/dev/full".to_owned(), libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV),
                Rights::Read => (target.clone(), libc::MOUNT_ATTR_RDONLY),
                Rights::Write => (target.clone(), 0),
            };
            steps.push(Step::Bind { source, target, attributes, tree: None });
        }
        for (path, other) in &policy.stand_ins {
            let (source, target) = (c_string(other)?, c_string(path)?);
            steps.push(Step::Bind { source, target, attributes: libc::MOUNT_ATTR_RDONLY, tree: None });
        }
        Ok(Self { steps, folder: c_string(&policy.folder)? })
    }

    /// Moves the calling process to a mount namespace of its own, and builds the view. Doesn't allocate.
    pub fn apply(&mut self) -> io::Result<()> {
        // SAFETY: the file descriptor table is not among what is unshared.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?;
        rustix::mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        for step in &mut self.steps {
            if let Step::Bind { source, attributes, tree, .. } = step {
                let flags = OpenTreeFlags::OPEN_TREE_CLONE
                    | OpenTreeFlags::OPEN_TREE_CLOEXEC
                    | OpenTreeFlags::AT_RECURSIVE
                    | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
                let copy = rustix::mount::open_tree(CWD, source.as_c_str(), flags)?;
                set_attributes(copy.as_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, *attributes)?;
                *tree = Some(copy);
            }
        }
        set_attributes(CWD, c"/", libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY)?;
        for step in &self.steps {
            step.apply()?;
        }
        for step in &self.steps {
            if let Step::Cover(folder) = step {
                set_attributes(CWD, folder, 0, libc::MOUNT_ATTR_RDONLY)?;
            }
        }
        // The current folder still refers to what is now covered.
        Ok(rustix::process::chdir(self.folder.as_c_str())?)
    }
}

impl Step {
    fn apply(&self) -> rustix::io::Result<()> {
        match self {
            Self::Cover(folder) => {
                rustix::mount::mount(c"tmpfs", folder.as_c_str(), c"tmpfs", MountFlags::empty(), c"mode=555")
            }
            Self::MakeFolder(folder) => match rustix::fs::mkdir(folder.as_c_str(), Mode::RUSR | Mode::XUSR) {
                Err(rustix::io::Errno::EXIST) => Ok(()),
                made => made,
            },
            Self::Bind { source, target, tree, .. } => {
                let tree = tree.as_ref().ok_or(rustix::io::Errno::BADF)?;
                let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
                match rustix::mount::move_mount(tree, c"", CWD, target.as_c_str(), flags) {
                    // What has gone since the plan was made needs no hiding.
                    Err(rustix::io::Errno::NOENT) if source != target => Ok(()),
                    moved => moved,
                }
            }
        }
    }
}

/// Covers the user's terminals with an empty set, to which `/dev/ptmx` then adds. Call it after [`Mounts::apply`].
pub(super) fn own_terminals() -> rustix::io::Result<()> {
    rustix::mount::mount(c"devpts", TERMINALS, c"devpts", MountFlags::empty(), c"newinstance,ptmxmode=666")
}

fn set_attributes(folder: BorrowedFd<'_>, path: &CStr, flags: libc::c_int, attributes: u64) -> io::Result<()> {
    let request = libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: `path` and `request` outlive the call, and the size is that of `request`.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            folder.as_raw_fd(),
            path.as_ptr(),
            flags,
            &request,
            size_of_val(&request),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
