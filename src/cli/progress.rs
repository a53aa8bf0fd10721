//! Showing a monitor's events: bars on a terminal, and a line now and then in a log.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::output::{harmless, say};
use crate::monitor::{Event, Monitor, StepProgress};
use crate::sync::lock;

const LOG_INTERVAL: Duration = Duration::from_secs(20);

/// What goes before each line of progress, such as which of several runs it is.
#[derive(Clone, Default)]
pub struct Label(Arc<Mutex<String>>);

impl Label {
    pub fn set(&self, text: String) {
        *lock(&self.0) = text;
    }

    fn before(&self, text: &str) -> String {
        lock(&self.0).clone() + text
    }
}

pub fn monitor(label: Label) -> Monitor {
    let stop = Arc::new(AtomicBool::new(false));
    let display = Mutex::new(Display {
        bar: None,
        last_logged: Instant::now(),
        label,
        stop: stop.clone(),
        catches_signals: false,
        warned: HashSet::new(),
    });
    Monitor::new(stop, move |event| lock(&display).show(event))
}

struct Display {
    bar: Option<ProgressBar>,
    last_logged: Instant,
    label: Label,
    stop: Arc<AtomicBool>,
    catches_signals: bool,
    /// Each warning is shown once, because the runs of a study repeat the same ones.
    warned: HashSet<String>,
}

impl Display {
    fn show(&mut self, event: Event) {
        match event {
            Event::Note(text) => self.line(&text),
            Event::Warning(text) if self.warned.contains(&text) => {}
            Event::Warning(text) => {
                self.line(&format!("warning: {text}"));
                self.warned.insert(text);
            }
            Event::TrainingStarts => self.catch_signals(),
            Event::Downloading { file, done, total } => {
                let text = format!(
                    "downloading {file}: {} of {}",
                    HumanBytes(done),
                    HumanBytes(total)
                );
                self.advance(done, total, text);
            }
            Event::Step(step) => {
                self.advance(step.steps_done as u64, step.steps as u64, describe(&step))
            }
            Event::Tagging { done, total } => {
                self.advance(
                    done as u64,
                    total as u64,
                    format!("tagging: {done} of {total} words"),
                );
            }
            Event::Finished => {
                if let Some(bar) = self.bar.take() {
                    bar.finish_and_clear();
                }
            }
        }
    }

    fn line(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(text)),
            None => say(text),
        }
    }

    fn advance(&mut self, done: u64, total: u64, text: String) {
        let text = self.label.before(&text);
        if std::io::stderr().is_terminal() {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{bar:12} {wide_msg}");
                ProgressBar::new(total).with_style(style.expect("the template is well formed"))
            });
            bar.set_length(total);
            bar.set_position(done);
            bar.set_message(harmless(&text));
        } else if self.last_logged.elapsed() >= LOG_INTERVAL {
            self.last_logged = Instant::now();
            say(text);
        }
    }

    /// The first signal asks for a checkpoint. A second Ctrl-C ends the process at once; a second
    /// SIGTERM does not, since schedulers and wrappers often send it twice.
    fn catch_signals(&mut self) {
        // With the handlers registered twice, one Ctrl-C would count as two.
        if std::mem::replace(&mut self.catches_signals, true) {
            return;
        }
        let caught = signal_hook::flag::register_conditional_shutdown(SIGINT, 1, self.stop.clone())
            .and_then(|_| signal_hook::flag::register(SIGINT, self.stop.clone()))
            .and_then(|_| signal_hook::flag::register(SIGTERM, self.stop.clone()));
        if let Err(cause) = caught {
            say(format!(
                "warning: Ctrl-C will not save a checkpoint: {cause}"
            ));
        }
    }
}

fn describe(step: &StepProgress) -> String {
    let StepProgress {
        epoch,
        epochs,
        steps_done,
        steps,
        loss,
        words_per_second,
        words_left,
    } = *step;
    let left =
        Duration::try_from_secs_f64(words_left as f64 / words_per_second).unwrap_or_default();
    format!(
        "epoch {epoch}/{epochs}  step {steps_done}/{steps}  loss {loss:.4}  {words_per_second:.0} words/s  {:#} left",
        HumanDuration(left)
    )
}
