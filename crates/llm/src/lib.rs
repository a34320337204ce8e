//! One conversation type and the wire formats that carry it.
