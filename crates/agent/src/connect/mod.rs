//! From settings to a model connection, and the list of every model within reach.
