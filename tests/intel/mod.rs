//! End-to-end tests: intel.
