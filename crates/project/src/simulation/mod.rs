//! A seeded simulation.

pub(crate) mod faults;
