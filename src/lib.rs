//! Trains, evaluates and runs named-entity taggers on [Burn](https://burn.dev).
//!
//! The README describes the `burn-ner` command, and `docs/architecture.md` the code.

mod backend;
mod cli;
mod config;
mod corpus;
mod encode;
mod error;
mod files;
mod hub;
mod model;
mod monitor;
mod score;
mod seed;
mod tagger;
#[cfg(test)]
mod testing;
mod train;

#[doc(hidden)]
pub use cli::main as run_command_line;
