//! The review: deciding on hunks and approvals by key or click.
