//! What `grep` and `glob` share: a walk that keeps out of secrets, and stops when its call is dropped.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use benchmate_project::search::{Error, Results, Walk};

use crate::{Call, Scope};
use benchmate_host::blocking;

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `search` under the call's path, and gives one row for each thing found, as many as fit.
pub(super) async fn rows<T>(
    call: &Call,
    glob: Option<String>,
    limit: usize,
    search: impl FnOnce(&Scope, &Walk<'_>) -> Result<Results<T>, Error> + Send + 'static,
    row: impl Fn(&Scope, &T) -> String + Send + 'static,
) -> Result<String, String> {
    let stop = StopOnDrop(Arc::default());
    let (scope, root, cancel, byte_limit) = (call.scope.clone(), call.path().to_owned(), stop.0.clone(), call.limit());
    blocking(move || {
        // The gate has judged the root itself, which may be a secret file that the user approved.
        let skip = |path: &Path| path != root && !scope.gate.is_searchable(path);
        let found = search(&scope, &Walk { root: &root, glob: glob.as_deref(), skip: &skip, cancel: &cancel, limit })?;
        let (mut text, mut shown) = (String::new(), 0);
        for row in found.items.iter().map(|item| row(&scope, item)) {
            if shown > 0 && text.len() + row.len() > byte_limit {
                break;
            }
            text += &row;
            text.push('\n');
            shown += 1;
        }
        if shown == 0 {
            text += "No matches.\n";
        }
        if found.truncated || shown < found.items.len() {
            text += &format!("[These are the first {shown}; there are more. Narrow the search.]\n");
        }
        if found.skipped > 0 {
            text += "[Secret files were not searched.]\n";
        }
        Ok::<_, Error>(text)
    })
    .await
}
