//! The project directory: documents, review, rewind, search, watching and git.
