//! How long work tells its caller what is happening, and hears that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub enum Event {
    Note(String),
    Warning(String),
    /// Bytes of a model's file.
    Downloading {
        file: String,
        done: u64,
        total: u64,
    },
    /// From here on, a request to stop is answered with a checkpoint.
    TrainingStarts,
    Step(StepProgress),
    /// Words of a corpus.
    Tagging {
        done: usize,
        total: usize,
    },
    /// The download, epoch or corpus that was reporting its progress is finished.
    Finished,
}

#[derive(Clone, Copy, Debug)]
pub struct StepProgress {
    /// Counted from 1.
    pub epoch: usize,
    pub epochs: usize,
    pub steps_done: usize,
    pub steps: usize,
    /// The mean for a word over this epoch so far.
    pub loss: f64,
    pub words_per_second: f64,
    /// Words still to train on, in all epochs.
    pub words_left: usize,
}

#[derive(Clone)]
pub struct Monitor {
    listener: Arc<dyn Fn(Event) + Send + Sync>,
    stop: Arc<AtomicBool>,
}

impl Monitor {
    pub fn new(stop: Arc<AtomicBool>, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            listener: Arc::new(listener),
            stop,
        }
    }

    #[cfg(test)]
    pub fn silent() -> Self {
        Self::new(Arc::default(), |_| {})
    }

    pub fn emit(&self, event: Event) {
        (self.listener)(event);
    }

    pub fn note(&self, text: impl ToString) {
        self.emit(Event::Note(text.to_string()));
    }

    pub fn warn(&self, text: impl ToString) {
        self.emit(Event::Warning(text.to_string()));
    }

    /// Fails with [`ErrorKind::Interrupted`] once the caller has asked to stop.
    pub fn check_stop(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        Ok(())
    }
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Monitor").finish_non_exhaustive()
    }
}
