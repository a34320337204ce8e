//! The seccomp filter: what Landlock can't refuse.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

/// `io_uring` opens sockets without the `socket` call, and the kernel's keyring is a key store.
const REFUSED: &[libc::c_long] =
    &[libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];

/// On x86-64 each call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;
/// There `ioctl` alone, among the calls filtered here, has a number of its own.
const X32_IOCTL: i64 = X32 | 514;

pub(super) fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}

/// `internet` and `unix` say whether sockets of those families may be made.
pub(super) fn filter(internet: bool, unix: bool) -> io::Result<BpfProgram> {
    build(internet, unix).map_err(io::Error::other)
}

fn build(internet: bool, unix: bool) -> Result<BpfProgram, BackendError> {
    let argument =
        |index, comparison, value: u64| SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value);
    // Netlink lists the interfaces, which Node and the C library do even for local work.
    let families =
        [(libc::AF_NETLINK, true), (libc::AF_INET, internet), (libc::AF_INET6, internet), (libc::AF_UNIX, unix)];
    let allowed = families.into_iter().filter(|(_, allowed)| *allowed);
    let other_family = allowed.map(|(family, _)| argument(0, SeccompCmpOp::Ne, family as u64));
    let types_into_terminal = vec![SeccompRule::new(vec![argument(1, SeccompCmpOp::Eq, libc::TIOCSTI as _)?])?];

    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = REFUSED.iter().map(|&call| (call as _, Vec::new())).collect();
    rules.insert(libc::SYS_socket as _, vec![SeccompRule::new(other_family.collect::<Result<_, _>>()?)?]);
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rule)| (call | X32, rule)));
        rules.insert(X32_IOCTL, types_into_terminal.clone());
    }
    rules.insert(libc::SYS_ioctl as _, types_into_terminal);
    SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(libc::EPERM as u32), architecture()?)?
        .try_into()
}
