//! Git status, diffs, staging and commits.
