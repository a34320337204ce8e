//! Importing and choosing projects, and switching between Code and Chat.

mod import;
mod modes;
mod picker;

use std::io::{Cursor, Write};
use std::path::PathBuf;

use benchmate_testkit::Sandbox;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

fn imported(sandbox: &Sandbox, path: &str) -> PathBuf {
    sandbox.workspace().join("coding_projects").join(path)
}

/// Whether `coding_projects/` has nothing in it, hidden or not.
fn nothing_imported(sandbox: &Sandbox) -> bool {
    imported(sandbox, "").read_dir().map_or(true, |mut entries| entries.next().is_none())
}

/// A zip of these files. Content that starts with `->` makes a link, and with `#!` a program.
fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        let options =
            SimpleFileOptions::default().unix_permissions(if content.starts_with("#!") { 0o755 } else { 0o644 });
        if let Some(target) = content.strip_prefix("->") {
            zip.add_symlink(*name, target, options).expect("a link");
        } else {
            zip.start_file(*name, options).expect("an entry");
            zip.write_all(content.as_bytes()).expect("its content");
        }
    }
    zip.finish().expect("a whole zip").into_inner()
}

/// Puts a `git` first on the path whose clone writes a file, reports progress and never ends.
fn with_endless_clone(sandbox: Sandbox) -> Sandbox {
    let script = "#!/bin/sh\n[ \"$1\" = clone ] || exit 1\necho part >part\nprintf 'Receiving objects: 42%%\\r' >&2\nexec sleep 60\n";
    let git = sandbox.write_executable("../bin/git", script);
    sandbox.with_env("PATH", format!("{}:/usr/bin:/bin", git.with_file_name("").display()))
}
