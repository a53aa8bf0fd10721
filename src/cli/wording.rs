//! What the command line calls the settings that the library's messages name.

use std::collections::HashSet;
use std::sync::LazyLock;

use clap::CommandFactory;
use serde_json::Value;

use super::Command;
use crate::message::{Control, Message};

/// The long flags of the command that is running.
static FLAGS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let mut command = Command::command();
    let matches = command.clone().try_get_matches().unwrap_or_default();
    let mut matches = &matches;
    while let Some((name, inner)) = matches.subcommand() {
        command = command.find_subcommand(name).cloned().unwrap_or_default();
        matches = inner;
    }
    let flags = command.get_arguments().filter_map(|it| it.get_long());
    flags.map(str::to_owned).collect()
});

pub fn worded(message: &Message) -> String {
    message.worded(as_flag)
}

/// A setting's own flag if the command has it, or else `--set`. A study has neither, and its file
/// takes the library's keys.
pub fn as_flag(control: Control, value: Option<&Value>) -> Option<String> {
    let flag = match control {
        Control::Setting(key) => {
            let own = key.trim_start_matches("data.").replace('_', "-");
            if !FLAGS.contains(&own) {
                let assignment = format!("--set {key}={}", typed(value?));
                return FLAGS.contains("set").then_some(assignment);
            }
            own
        }
        Control::PredictedColumn => "predicted-column".to_owned(),
    };
    Some(match value {
        None | Some(Value::Bool(true)) => format!("--{flag}"),
        Some(value) => format!("--{flag} {}", typed(value)),
    })
}

fn typed(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(typed)).join(","),
        other => other.to_string(),
    }
}
