//! Holding up whoever is about to write to a file, until it has been read. Only Linux can: see `F_SETLEASE` in fcntl(2).
//!
//! A writer waits in `open` or `truncate`, for 45 seconds at most. One that asks not to block gets `EWOULDBLOCK`.

use std::fs::File;

/// Takes a lease on a file that is open for reading. It can't be had on another user's file, nor on one that anybody
/// has open for writing. It ends with [`release`], or when the file is closed.
pub fn take(file: &File) -> bool {
    system::take(file)
}

/// Whether a writer waits for the lease on this file.
pub fn is_wanted(file: &File) -> bool {
    system::is_wanted(file)
}

/// Lets writers go on.
pub fn release(file: &File) {
    system::release(file);
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    use libc::{F_GETLEASE, F_RDLCK, F_SETLEASE, F_UNLCK, SIGURG, c_int};

    const F_SETSIG: c_int = 10;

    fn control(file: &File, command: c_int, argument: c_int) -> c_int {
        // SAFETY: these commands take an integer, and the descriptor is open.
        unsafe { libc::fcntl(file.as_raw_fd(), command, argument) }
    }

    pub fn take(file: &File) -> bool {
        // A writer is announced by a signal. The usual one would end this process, while SIGURG is ignored.
        control(file, F_SETSIG, SIGURG) == 0 && control(file, F_SETLEASE, F_RDLCK) == 0
    }

    pub fn is_wanted(file: &File) -> bool {
        control(file, F_GETLEASE, 0) == F_UNLCK
    }

    pub fn release(file: &File) {
        control(file, F_SETLEASE, F_UNLCK);
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;

    pub fn take(_: &File) -> bool {
        false
    }

    pub fn is_wanted(_: &File) -> bool {
        false
    }

    pub fn release(_: &File) {}
}
