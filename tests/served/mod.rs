//! `benchmate acp`: our agent as an editor sees it.

mod buffers;
mod client;
mod official;
mod sessions;
mod turns;
mod wire;

use benchmate_testkit::{Reply, json};

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"path": path, "old_string": old, "new_string": new}))
}
