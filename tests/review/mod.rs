//! End-to-end tests: review.
