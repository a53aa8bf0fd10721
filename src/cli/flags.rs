//! Flags that several commands share.

use std::num::NonZeroUsize;

use clap::Args;

use crate::backend::{Device, DeviceChoice};
use crate::corpus::{ReadOptions, Scheme};
use crate::error::Result;
use crate::monitor::Monitor;
use crate::score::Rule;

#[derive(Args)]
pub struct DeviceFlags {
    /// auto, cpu, ndarray, wgpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl DeviceFlags {
    pub fn open(&self, monitor: &Monitor) -> Result<Device> {
        // A device's panic comes back as an error with its message, so the trace is only noise.
        if std::env::var_os("RUST_BACKTRACE").is_none() {
            std::panic::set_hook(Box::new(|_| {}));
        }
        let device = Device::open(self.device, self.threads)?;
        device
            .passed_over
            .iter()
            .for_each(|reason| monitor.warn(reason));
        monitor.note(format!("Device: {device}"));
        Ok(device)
    }
}

#[derive(Args)]
pub struct ReadFlags {
    /// The tagging scheme: auto, io, iob1, iob2, bioes or bilou [default: auto]
    #[arg(long)]
    scheme: Option<Scheme>,
    /// Treat a file with no document markers as one running text
    #[arg(long)]
    run_on: bool,
}

impl ReadFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            scheme: self.scheme.unwrap_or_default(),
            run_on: self.run_on,
        }
    }

    /// The flags that were given, as settings.
    pub fn assignments(&self) -> Vec<String> {
        let scheme = self
            .scheme
            .map(|scheme| format!("data.scheme={}", serde_json::json!(scheme)));
        scheme
            .into_iter()
            .chain(self.run_on.then(|| "data.run_on=true".to_owned()))
            .collect()
    }
}

#[derive(Args)]
pub struct ScoreFlags {
    /// Count no entity for ill-formed predicted tags, as seqeval's strict mode does
    #[arg(long)]
    strict: bool,
    /// Print JSON rather than a table
    #[arg(long)]
    pub json: bool,
}

impl ScoreFlags {
    pub fn rule(&self) -> Rule {
        if self.strict {
            Rule::Strict
        } else {
            Rule::Conlleval
        }
    }
}
