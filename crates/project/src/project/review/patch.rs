//! The queue as a patch in git's format, from the files without their pending hunks to the files as they are.

use std::fmt::Write;
use std::path::Path;

use ropey::Rope;

use super::hunk::{PendingFile, describe};
use crate::disk::{Body, Shape};
use crate::{Error, Project, Result};

const LINK_MODE: u32 = 0o120_000;

/// One end of a change, as git sees it.
struct Version<'a> {
    name: &'a Path,
    mode: u32,
    /// `None` if they aren't lines.
    bytes: Option<Vec<u8>>,
}

impl<'a> Version<'a> {
    fn new(name: &'a Path, text: &Rope, shape: &Shape) -> Self {
        let file_mode = if shape.mode & 0o100 == 0 { 0o100_644 } else { 0o100_755 };
        let (mode, bytes) = match &shape.body {
            Body::Text(format) => (file_mode, format.encode(text).ok().filter(|bytes| !bytes.contains(&0))),
            Body::Binary(_) => (file_mode, None),
            Body::Link(target) => (LINK_MODE, Some(target.as_os_str().as_encoded_bytes().to_vec())),
        };
        Self { name, mode, bytes }
    }
}

/// A name as git reads it: in quotes, with C's escapes, unless it is plain.
fn quoted(prefix: &str, name: &Path) -> String {
    let is_plain = |name: &&str| !name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\'));
    if let Some(name) = name.to_str().filter(is_plain) {
        return format!("{prefix}{name}");
    }
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}{}\"", name.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>())
}

fn label(prefix: &str, version: Option<&Version>) -> String {
    version.map_or_else(|| "/dev/null".to_owned(), |version| quoted(prefix, version.name))
}

/// The `@@` sections. git ends a line only at LF and compares bytes, which the documents' own diff doesn't.
fn sections(old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let mut options = git2::DiffOptions::new();
    let printed = git2::Patch::from_buffers(old, None, new, None, Some(options.force_text(true)))
        .and_then(|mut patch| patch.to_buf())
        .map_err(|error| Error::Refused(format!("Can't make the patch: {}.", error.message())))?;
    Ok(memchr::memmem::find(&printed, b"\n@@ ")
        .map(|header_end| printed[header_end + 1..].to_vec())
        .unwrap_or_default())
}

#[derive(Default)]
struct Patch {
    /// What a diff can't express, a line each. git passes over text in front of the first diff.
    statements: String,
    diffs: Vec<u8>,
}

impl Patch {
    fn state(&mut self, words: std::fmt::Arguments) {
        let _ = writeln!(self.statements, "{words}");
    }

    fn diff(&mut self, old: Option<&Version>, new: Option<&Version>) -> Result<()> {
        let (Some(from), Some(to)) = (old.or(new), new.or(old)) else { return Ok(()) };
        let mut header = match (old, new) {
            (None, _) => format!("new file mode {:o}\n", to.mode),
            (_, None) => format!("deleted file mode {:o}\n", from.mode),
            _ if from.mode != to.mode => format!("old mode {:o}\nnew mode {:o}\n", from.mode, to.mode),
            _ => String::new(),
        };
        if from.name != to.name {
            let _ = write!(header, "rename from {}\nrename to {}\n", quoted("", from.name), quoted("", to.name));
        }
        let [before, after] = [old, new].map(|version| version.and_then(|it| it.bytes.as_deref()).unwrap_or_default());
        let sections = if from.bytes.is_some() && to.bytes.is_some() { sections(before, after)? } else { Vec::new() };
        if !sections.is_empty() {
            for (sign, name) in [("---", label("a/", old)), ("+++", label("b/", new))] {
                // The tab tells where a name with spaces ends.
                let _ = writeln!(header, "{sign} {name}{}", if name.contains(' ') { "\t" } else { "" });
            }
        }
        if !header.is_empty() {
            let names = format!("diff --git {} {}\n", quoted("a/", from.name), quoted("b/", to.name));
            self.diffs.extend([names.as_bytes(), header.as_bytes(), &sections].concat());
        }
        Ok(())
    }

    fn add(&mut self, project: &Project, file: &PendingFile, top: &Path) -> Result<()> {
        let shown = |path: &Path| quoted("", path.strip_prefix(top).unwrap_or(path));
        let Ok(name) = file.path.strip_prefix(top) else {
            self.state(format_args!("Outside this folder, and left out: {}", shown(&file.path)));
            return Ok(());
        };
        let texts = project.loaded(&file.path).map(|file| file.lock().texts.clone()).filter(|it| it.is_pending());
        let is_folder = file.path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        let is_new = texts.as_ref().is_some_and(|texts| texts.base_shape.is_none());
        let renamed = file.moved_from.as_ref().and_then(|from| from.strip_prefix(top).ok());
        let renamed = renamed.filter(|_| !is_folder && !is_new);
        if let Some(from) = file.moved_from.as_ref().filter(|_| renamed.is_none()) {
            let noun = if is_folder { "Folder" } else { "File" };
            self.state(format_args!("{noun} moved from {} to {}", shown(from), shown(&file.path)));
        }
        let old_name = renamed.unwrap_or(name);
        let Some(texts) = texts else {
            let [old, new] = [old_name, name].map(|name| Version { name, mode: 0, bytes: None });
            return self.diff(Some(&old), Some(&new));
        };
        let (old_shape, new_shape) = (texts.base_shape.as_ref(), texts.shape.as_ref());
        let old = old_shape.map(|shape| Version::new(old_name, &texts.base.text, shape));
        let new = new_shape.map(|shape| Version::new(name, &texts.primary, shape));
        let (old, new) = (old.as_ref(), new.as_ref());
        if old_shape
            .zip(new_shape)
            .is_some_and(|(old, new)| old.body == new.body && (old.mode ^ new.mode) & !0o111 != 0)
        {
            self.state(format_args!("Permissions of {}: {}", shown(&file.path), describe(old_shape, new_shape)));
        }
        let is_binary = old.into_iter().chain(new).any(|version| version.bytes.is_none());
        if is_binary && (!texts.base.gaps.is_empty() || old_shape.map(|it| &it.body) != new_shape.map(|it| &it.body)) {
            self.state(format_args!("Binary files {} and {} differ", label("a/", old), label("b/", new)));
        }
        match old.zip(new).map(|(old, new)| (old.mode == LINK_MODE) == (new.mode == LINK_MODE)) {
            Some(true) => self.diff(old, new),
            _ if is_binary => Ok(()),
            // To git, a file that becomes a link is one deleted and another created.
            _ => self.diff(old, None).and_then(|()| self.diff(None, new)),
        }
    }
}

impl Project {
    /// The pending hunks of these files, with names relative to `top`. `git apply -R` takes it. Changes to binary
    /// files and moves of folders are only stated, in lines at the start. Blocks.
    pub fn patch(&self, files: &[PendingFile], top: &Path) -> Result<Vec<u8>> {
        let mut patch = Patch::default();
        files.iter().try_for_each(|file| patch.add(self, file, top))?;
        Ok([patch.statements.into_bytes(), patch.diffs].concat())
    }
}
