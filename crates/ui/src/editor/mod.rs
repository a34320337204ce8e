//! The tabbed editor.

use crate::area::Area;

/// What this area remembers between events.
#[derive(Default)]
pub(crate) struct State {}

/// How this area plugs into the workbench.
pub(crate) const AREA: Area = Area::named("editor");
