//! Unpacks a zip, after checking every name and the total size.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::Work;
use crate::{Error, Result};

const MAX_GB: u64 = 2;
const MAX_ENTRIES: usize = 200_000;
const MAX_LINK_BYTES: u64 = 4096;
const WAY_OUT: &str = "Unpack it, and open the folder.";

pub(super) fn unpack(file: &Path, copy: &Path, work: &mut Work) -> Result<()> {
    let refuse = |reason: String| Error::content(file, None, reason);
    let unreadable = |error: ZipError| match error {
        ZipError::InvalidArchive(_) => refuse("this is no zip, or only a part of one".into()),
        other => refuse(format!("can't read this zip ({other}). {WAY_OUT}")),
    };
    if !file.is_file() {
        return Err(refuse("this is neither a folder nor a zip".into()));
    }
    let opened = File::open(file).map_err(Error::io("read", file))?;
    let mut zip = ZipArchive::new(BufReader::new(opened)).map_err(unreadable)?;
    if zip.len() > MAX_ENTRIES {
        return Err(refuse(format!("it has more than the limit of {MAX_ENTRIES} entries")));
    }
    let escapes = |name: &str| refuse(format!("`{name}` leads outside the project, so nothing was unpacked"));

    let (mut entries, mut size) = (Vec::new(), 0_u64);
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index).map_err(unreadable)?;
        let name = entry.name().map_err(unreadable)?.replace('\\', "/");
        let path = enclosed(Path::new(&name)).filter(|_| name.get(1..3) != Some(":/")).ok_or_else(|| escapes(&name))?;
        size = size.saturating_add(entry.size());
        let is_finders = path.starts_with("__MACOSX") || path.ends_with(".DS_Store");
        if !is_finders && !path.as_os_str().is_empty() {
            entries.push((index, path, name.ends_with('/')));
        }
    }
    if entries.is_empty() {
        return Err(refuse("it is empty".into()));
    }
    if size > MAX_GB << 30 {
        return Err(refuse(format!("it unpacks to more than the limit of {MAX_GB} GB. {WAY_OUT}")));
    }

    let wrapper = wrapper(&entries).unwrap_or_default();
    let mut links = Vec::new();
    for (index, path, is_folder) in &entries {
        let relative = path.strip_prefix(&wrapper).unwrap_or(path);
        let (to, origin) = (copy.join(relative), file.join(path));
        let folder = if *is_folder { &to } else { to.parent().unwrap_or(copy) };
        fs::create_dir_all(folder).map_err(Error::io("unpack", &origin))?;
        let mut entry = zip.by_index(*index).map_err(unreadable)?;
        if !matches!(entry.compression(), CompressionMethod::Stored | CompressionMethod::Deflated) {
            return Err(refuse(format!("only the usual compression, deflate, can be read. {WAY_OUT}")));
        }
        let (declared, mode) = (entry.size(), entry.unix_mode().unwrap_or_default());
        if entry.is_symlink() {
            let target = io::read_to_string(entry.take(MAX_LINK_BYTES)).map_err(Error::io("read", &origin))?;
            links.push((relative, target));
        } else if !is_folder {
            // The total was checked by the declared sizes, so no entry may exceed its own.
            let before = work.bytes;
            let mode = if mode & 0o100 == 0 { 0o666 } else { 0o777 };
            work.write_file(&mut entry.by_ref().take(declared + 1), &origin, &to, mode)?;
            if work.bytes - before > declared {
                return Err(refuse(format!("`{}` is larger than the zip says", path.display())));
            }
        }
    }
    // Links come last, so that nothing is written through one.
    for (link, target) in &links {
        symlink(target, copy.join(link)).map_err(Error::io("unpack", &file.join(link)))?;
    }
    let root = copy.canonicalize().map_err(Error::io("read", copy))?;
    let leaves = |(link, target): &&(&Path, String)| {
        enclosed(&link.with_file_name(target)).is_none()
            || copy.join(link).canonicalize().is_ok_and(|resolved| !resolved.starts_with(&root))
    };
    links.iter().find(leaves).map_or(Ok(()), |(link, _)| Err(escapes(&link.to_string_lossy())))
}

/// A relative path without `.` and `..`, unless it is absolute or climbs above its start.
fn enclosed(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => inside.push(name),
            Component::CurDir => {}
            Component::ParentDir if inside.pop() => {}
            _ => return None,
        }
    }
    Some(inside)
}

/// The one folder that holds everything, as in the archives that code hosts serve.
fn wrapper(entries: &[(usize, PathBuf, bool)]) -> Option<PathBuf> {
    let top = Path::new(entries.first()?.1.iter().next().filter(|top| *top != ".git")?);
    entries.iter().all(|(_, path, is_folder)| path.starts_with(top) && (*is_folder || path != top)).then(|| top.into())
}
