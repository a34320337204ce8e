//! Unpacks what a release stored. `README.md` explains the placeholders.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use benchmate_testkit::{Sandbox, json};

const AGE: Duration = Duration::from_secs(2 * 24 * 60 * 60);

/// Names are derived here as the release did it, so that a change in today's way shows.
fn hash(path: &Path, digits: usize) -> String {
    blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..digits].to_owned()
}

fn fill(template: &str, sandbox: &Sandbox, start: Duration) -> String {
    let store = format!("project-{}", hash(&sandbox.project(), 16));
    let key = |path| hash(&sandbox.path(path), 32);
    let value = |placeholder| match str::split_once(placeholder, ' ').unwrap_or((placeholder, "")) {
        ("root", _) => sandbox.root().display().to_string(),
        ("store", _) => store.clone(),
        ("key", path) => key(path),
        ("tick", nanos) => (start + Duration::from_nanos(nanos.parse().unwrap())).as_nanos().to_string(),
        ("stamp", path) => {
            let it = sandbox.workspace().join(format!("projects/{store}/review/queue/{}.json", key(path)));
            let it = it.metadata().unwrap();
            let (modified, changed) = ([it.mtime(), it.mtime_nsec()], [it.ctime(), it.ctime_nsec()]);
            json!({"size": it.len(), "mode": it.mode() & 0o777, "inode": it.ino(), "modified": modified, "changed": changed})
                .to_string()
        }
        _ => panic!("<<{placeholder}>> is no placeholder"),
    };
    let mut parts = template.split("<<");
    let mut filled = parts.next().unwrap().to_owned();
    for (placeholder, rest) in parts.map(|part| part.split_once(">>").unwrap()) {
        filled += &(value(placeholder) + rest);
    }
    filled
}

pub fn unpack(packed: &str, sandbox: &Sandbox) {
    let start = SystemTime::now().duration_since(UNIX_EPOCH).unwrap() - AGE;
    let mut files = Vec::from_iter(serde_json::from_str::<BTreeMap<String, String>>(packed).unwrap());
    files.sort_by_key(|(_, content)| content.contains("<<stamp"));
    for (name, content) in files {
        let path = sandbox.write(sandbox.root().join(fill(&name, sandbox, start)), fill(&content, sandbox, start));
        let mode = if name.starts_with("workspace") { 0o600 } else { 0o644 };
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        std::fs::File::open(path).unwrap().set_modified(UNIX_EPOCH + start).unwrap();
    }
}
