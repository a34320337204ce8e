//! Large inputs.

pub const MEASURES: &[crate::Measure] = &[];
