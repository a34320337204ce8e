//! The workspace directory: settings, keys, trust and imported projects.
