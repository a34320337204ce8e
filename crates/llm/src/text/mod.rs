//! Tool calls written as text: teaching a model to write them, and reading them in whatever form it does.

mod forms;
mod literal;
pub(crate) mod protocol;
mod scanner;
#[cfg(test)]
mod tests;
mod toolbox;

pub(crate) use literal::object;
pub(crate) use scanner::Scanner;
pub(crate) use toolbox::Toolbox;

/// Why some text is not, or not yet, what was looked for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Miss {
    /// It ends too early to tell.
    Unfinished,
    /// No more text could make it so.
    Invalid,
    /// It calls a tool that isn't on offer.
    UnknownTool(String),
}
