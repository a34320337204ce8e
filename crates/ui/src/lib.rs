//! The terminal front end.
//!
//! One thread owns an `App`, takes messages from one channel, and draws once after each burst of them. It never waits
//! for the disk or the network: workers do, and answer with a closure. Each feature is a folder that plugs in through
//! its `AREA`, a table of commands and hooks.

mod app;
mod area;
mod chat;
mod command;
mod editor;
mod finder;
mod git;
mod intel;
mod keyboard;
mod keys;
mod links;
mod location;
mod markdown;
mod overlay;
mod projects;
mod queue;
mod review;
mod search;
mod setup;
mod status;
mod terminal;
mod text;
mod theme;
mod tree;
mod tty;
mod widgets;
mod workbench;

pub use app::{Launch, run};
pub use location::Location;
pub use text::safe_char;
