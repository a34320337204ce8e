//! Generated inputs, and the source trees that `scripts/install-peers` fetches.

use std::path::PathBuf;

use crate::programs::peers_folder;

/// The last word of a streamed reply.
pub const LAST_WORD: &str = "FINISHED-STREAMING";

/// CPython's library, Django and SymPy.
pub fn python_tree() -> PathBuf {
    tree("python")
}

/// About 80,000 files.
pub fn linux_tree() -> PathBuf {
    tree("linux")
}

fn tree(name: &str) -> PathBuf {
    let tree = peers_folder().join("trees").join(name);
    assert!(tree.is_dir(), "{} is missing: run scripts/install-peers", tree.display());
    tree
}

/// About `bytes` of headings, prose, lists and code, in ASCII.
pub fn markdown(bytes: usize) -> String {
    let section = |n: usize| {
        format!(
            "## Part {n}\n\nThe function `step_{n}` takes **one** value and returns another, as the rest of this \
             paragraph explains at some length, so that it has to wrap.\n\n- first point of {n}\n- second point, in *italics*\n\n\
             ```python\n{}```\n\n",
            python(1, n)
        )
    };
    until(bytes, section) + LAST_WORD + "\n"
}

/// `count` functions of five lines each.
pub fn python(count: usize, first: usize) -> String {
    let function = |n| {
        format!(
            "def step_{n}(value: int) -> str:\n    if value > {n}:\n        return \"high\"\n    return str(value)\n\n"
        )
    };
    (first..first + count).map(function).collect()
}

pub fn log(bytes: usize) -> String {
    until(bytes, |n| {
        format!("2027-01-01T00:00:00Z INFO request {n} served in {} ms from cache node-{}\n", n % 97, n % 7)
    })
}

fn until(bytes: usize, piece: impl Fn(usize) -> String) -> String {
    let mut text = String::with_capacity(bytes + 1024);
    for n in 0.. {
        if text.len() >= bytes {
            break;
        }
        text += &piece(n);
    }
    text
}
