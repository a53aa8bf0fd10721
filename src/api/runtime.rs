//! Where work runs, and who hears about it.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::backend::{Device, DeviceChoice};
use crate::config::Precision;
use crate::error::Result;
use crate::monitor::{Event, Monitor};
use crate::tagger::Tagger;
use crate::train::self_check;

/// The device that a model runs on, the precision that it tags in, and a listener for its progress.
///
/// ```
/// use burn_ner::{DeviceChoice, Event, Runtime};
///
/// let runtime = Runtime::new().device(DeviceChoice::Cpu).threads(4).on_event(|event| {
///     if let Event::Warning(text) = event {
///         eprintln!("{text}");
///     }
/// });
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Runtime {
    device: DeviceChoice,
    threads: usize,
    pub(crate) precision: Option<Precision>,
    pub(crate) monitor: Monitor,
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new()
    }
}

impl Runtime {
    /// The best device present, a thread for each core, and no listener.
    pub fn new() -> Self {
        Self {
            device: DeviceChoice::Auto,
            threads: 0,
            precision: None,
            monitor: Monitor::silent(),
        }
    }

    /// Runs on this device.
    pub fn device(self, device: DeviceChoice) -> Self {
        Self { device, ..self }
    }

    /// Uses this many CPU threads; 0 is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Makes a [`Tagger`](crate::Tagger) tag and evaluate in this precision. Training has its own
    /// setting, `train.precision`.
    ///
    /// Without this, a tagger evaluates in f32. It tags in int8 if training saw the model keep its
    /// tags in int8, otherwise in bf16 where that is faster, and otherwise in f32.
    pub fn precision(self, precision: Precision) -> Self {
        Self {
            precision: Some(precision),
            ..self
        }
    }

    /// Calls `listener`, on a worker thread, with progress and with warnings about the data.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.monitor.listener = Arc::new(listener);
        self
    }

    /// Once `stop` is true, training saves a checkpoint, and it and evaluation fail with
    /// [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted).
    pub fn stop_when(mut self, stop: Arc<AtomicBool>) -> Self {
        self.monitor.stop = stop;
        self
    }

    pub(crate) fn load_tagger(&self, name: &str) -> Result<Tagger> {
        let choice = match (self.device, self.precision) {
            (DeviceChoice::Auto, Some(Precision::Int8)) => DeviceChoice::Cpu,
            (choice, _) => choice,
        };
        Tagger::load(name, &self.open(choice)?, self.precision, &self.monitor)
    }

    pub(crate) fn open_device(&self) -> Result<Device> {
        self.open(self.device)
    }

    fn open(&self, choice: DeviceChoice) -> Result<Device> {
        self.open_checked(choice, |gpu| self_check::require(gpu, &self.monitor))
    }

    /// The chosen device, unless it is a GPU that fails `check`.
    pub(crate) fn open_device_checked(
        &self,
        check: impl FnMut(&Device) -> Result<()>,
    ) -> Result<Device> {
        self.open_checked(self.device, check)
    }

    fn open_checked(
        &self,
        choice: DeviceChoice,
        check: impl FnMut(&Device) -> Result<()>,
    ) -> Result<Device> {
        let device = Device::open_checked(choice, NonZeroUsize::new(self.threads), check)?;
        device
            .passed_over
            .iter()
            .for_each(|reason| self.monitor.warn(reason));
        self.monitor.note(format!("Device: {device}"));
        Ok(device)
    }
}
