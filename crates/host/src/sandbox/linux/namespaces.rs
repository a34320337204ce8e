//! The user and network namespaces that all sandboxed commands share.
//!
//! Sharing lets a test reach the server that a background job started, and spares each command the making of a network.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::mounts::Mounts;
use crate::sandbox::{Policy, Rights};

pub(super) struct Namespaces {
    /// Absent for a process that may mount as it is. A user namespace would cost root its rights over others' files.
    user: Option<File>,
    network: File,
}

impl Namespaces {
    /// Made on first use. Containers and some distributions refuse them.
    pub fn shared() -> Result<&'static Self, &'static io::Error> {
        static SHARED: LazyLock<io::Result<Namespaces>> = LazyLock::new(Namespaces::create);
        SHARED.as_ref()
    }

    /// A short-lived process makes them and tries every kind of mount in them. Open files keep them alive afterwards.
    fn create() -> io::Result<Self> {
        let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN;
        let needs_user = !rustix::thread::capabilities(None)?.effective.contains(needed);
        let user_map = format!("{0} {0} 1", rustix::process::geteuid().as_raw());
        let group_map = format!("{0} {0} 1", rustix::process::getegid().as_raw());
        let mut trial = Policy::new(Path::new("/"), false);
        trial.set("/tmp", Rights::Hidden);
        trial.set("/dev/zero", Rights::Hidden);
        let mut trial = Mounts::plan(&trial)?;

        let make = move || {
            let flags = if needs_user { UnshareFlags::NEWUSER | UnshareFlags::NEWNET } else { UnshareFlags::NEWNET };
            // SAFETY: the file descriptor table is not among what is unshared.
            unsafe { rustix::thread::unshare_unsafe(flags) }?;
            if needs_user {
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &user_map)?;
                write(c"/proc/self/gid_map", &group_map)?;
            }
            start_loopback()?;
            trial.apply()
        };
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read _"]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `make` makes system calls on values built above; it neither allocates nor takes a lock.
        let mut holder = unsafe { command.pre_exec(make) }.spawn()?;

        let open = |kind: &str| File::open(format!("/proc/{}/ns/{kind}", holder.id()));
        let (user, network) = (needs_user.then(|| open("user")).transpose(), open("net"));
        holder.kill()?;
        holder.wait()?;
        Ok(Self { user: user?, network: network? })
    }

    /// Moves the calling process, which must have one thread, into the namespaces.
    pub fn enter(&self, keep_network: bool) -> io::Result<()> {
        if let Some(user) = &self.user {
            move_into_link_name_space(user.as_fd(), Some(LinkNameSpaceType::User))?;
        }
        if !keep_network {
            move_into_link_name_space(self.network.as_fd(), Some(LinkNameSpaceType::Network))?;
        }
        Ok(())
    }
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

/// A new network's only interface starts out down.
fn start_loopback() -> io::Result<()> {
    // SAFETY: the descriptor is checked and then owned here alone; `ifreq` is plain data, valid when zeroed.
    unsafe {
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0);
        if socket < 0 {
            return Err(io::Error::last_os_error());
        }
        let socket = OwnedFd::from_raw_fd(socket);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        if libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
