//! `#[needs(sandbox)]` above `#[test]`. The test harness can't skip a test once it runs, and one that returns early
//! counts as passed. So the machine is looked at when the test is compiled.

use std::path::Path;

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Takes `sandbox`, `mounts` (the sandbox with namespaces) or `proc`. Where that is missing the test is ignored, and
/// fails if it is run all the same.
#[proc_macro_attribute]
pub fn needs(what: TokenStream, test: TokenStream) -> TokenStream {
    let (is_there, name) = match what.to_string().as_str() {
        "sandbox" => (has_sandbox(), "the sandbox"),
        "mounts" => (has_sandbox() && has_mounts(), "the sandbox with user namespaces"),
        "proc" => (Path::new("/proc/self/stat").exists(), "/proc"),
        _ => return code(r#"compile_error!("a test can need `sandbox`, `mounts` or `proc`");"#),
    };
    if is_there {
        return test;
    }
    let mut tokens: Vec<_> = test.into_iter().collect();
    if let Some(TokenTree::Group(body)) = tokens.last_mut() {
        let mut guarded = code(&format!(r#"if true {{ panic!("this machine lacks {name}") }}"#));
        guarded.extend(body.stream());
        *body = Group::new(Delimiter::Brace, guarded);
    }
    let is_ignored = tokens.iter().any(|token| token.to_string().starts_with("[ignore"));
    let mut skipped = if is_ignored { TokenStream::new() } else { code(&format!(r#"#[ignore = "needs {name}"]"#)) };
    skipped.extend(tokens);
    skipped
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("the text is made of Rust's tokens")
}

/// Whether the kernel has version 2 of Landlock. It is asked directly, so that a bug in our own check fails tests.
#[cfg(target_os = "linux")]
fn has_sandbox() -> bool {
    const ONLY_THE_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory and makes nothing.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ONLY_THE_VERSION) >= 2 }
}

/// Some systems let a process make namespaces, and then do nothing in them. So a mount is tried too.
#[cfg(target_os = "linux")]
fn has_mounts() -> bool {
    use std::os::unix::process::CommandExt;
    use std::ptr::null;

    // SAFETY: system calls, on a string that lives for ever.
    let isolate = || match unsafe {
        libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWNET) == 0
            && libc::mount(null(), c"/".as_ptr(), null(), libc::MS_REC | libc::MS_PRIVATE, null()) == 0
    } {
        true => Ok(()),
        false => Err(std::io::Error::last_os_error()),
    };
    let mut probe = std::process::Command::new("true");
    // SAFETY: `isolate` neither allocates nor locks.
    unsafe { probe.pre_exec(isolate) }.status().is_ok()
}

#[cfg(not(target_os = "linux"))]
fn has_sandbox() -> bool {
    Path::new("/usr/bin/sandbox-exec").exists()
}

#[cfg(not(target_os = "linux"))]
fn has_mounts() -> bool {
    false
}
