//! Tests that drive the real binary.

mod chat;
mod cli;
mod context;
mod editor;
mod extensions;
mod git;
mod intel;
mod navigation;
mod projects;
mod providers;
mod review;
mod safety;
mod sessions;
mod tools;
mod workbench;
