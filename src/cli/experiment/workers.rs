//! Making a study's runs side by side, each in a process of its own.
//!
//! Threads would not do: Burn lets only one of them build a graph at a time, and one GPU's failure
//! would end the work on all.

use std::io::{self, BufRead, BufReader};
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use crate::backend::DeviceChoice;
use crate::cli::output;
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::{Outcome, Trial};
use crate::monitor::{Event, Monitor};
use crate::sync::lock;

pub struct Workers<'a> {
    /// Each device takes one run at a time.
    pub devices: &'a [DeviceChoice],
    /// The threads of each worker. By default the workers share the cores equally.
    pub threads: Option<NonZeroUsize>,
    /// The arguments that name the study, which end each worker's command.
    pub study: Vec<String>,
    pub monitor: &'a Monitor,
}

impl Workers<'_> {
    /// Otherwise a worker with no device would take every run from the queue, and fail it.
    pub fn check_devices(&self) -> Result<()> {
        for (at, &device) in self.devices.iter().enumerate() {
            if !self.devices[..at].contains(&device) {
                self.call(&device.name(), &["device"], device, &[])?;
            }
        }
        Ok(())
    }

    /// Goes on past a run that fails, but not past a request to stop.
    pub fn run(&self, trials: &[Trial]) -> Result<Outcome> {
        self.monitor.emit(Event::TrainingStarts);
        let queue = Mutex::new(trials.iter().zip(1..));
        let next = || {
            self.monitor.check_stop().ok()?;
            lock(&queue).next()
        };
        let work = |device: DeviceChoice| {
            let runs = std::iter::from_fn(next).filter_map(|(Trial { name, .. }, number)| {
                let (runs, place) = (trials.len(), device.name());
                output::say(format!("Run {number} of {runs}, on {place}: {name}"));
                let only = format!("--only={name}");
                let command = ["experiment", "run", "--worker", &only];
                let error = self.call(name, &command, device, &self.study).err()?;
                Some((name.clone(), error))
            });
            Vec::from_iter(runs)
        };
        let failed = thread::scope(|scope| {
            let start = |&device| scope.spawn(move || work(device));
            let workers = Vec::from_iter(self.devices.iter().map(start)).into_iter();
            let ends = workers.map(|worker| worker.join().expect("a worker does not panic"));
            ends.flatten().collect()
        });
        self.monitor.check_stop()?;
        Ok(Outcome { failed })
    }

    /// Runs this program again, and passes on what it says with `label` before each line.
    fn call(
        &self,
        label: &str,
        command: &[&str],
        device: DeviceChoice,
        rest: &[String],
    ) -> Result<()> {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let share = (cores / self.devices.len()).max(1);
        let threads = self.threads.map_or(share, NonZeroUsize::get);
        let failed = |cause| Error::new(ErrorKind::Run, format!("cannot run a worker: {cause}"));
        let mut child = Command::new(std::env::current_exe().map_err(failed)?)
            .args(command)
            .args([
                format!("--device={}", device.name()),
                format!("--threads={threads}"),
            ])
            .args(rest)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failed)?;
        let (mut lifeline, talk) = (child.stdin.take(), child.stderr.take());
        let said = thread::scope(|scope| {
            let relay = scope.spawn(|| relay(label, talk.expect("it was piped")));
            while !relay.is_finished() {
                if self.monitor.check_stop().is_err() {
                    drop(lifeline.take());
                }
                thread::sleep(Duration::from_millis(50));
            }
            relay.join().expect("relaying does not panic")
        });
        let status = child.wait().map_err(failed)?;
        match said {
            _ if status.success() => Ok(()),
            Some(error) => Err(error),
            None => Err(Error::new(
                ErrorKind::Run,
                format!("its process ended with {status}"),
            )),
        }
    }
}

/// Returns the error that the worker ended with, if it printed one.
fn relay(label: &str, talk: impl io::Read) -> Option<Error> {
    let mut lines = BufReader::new(talk).lines().map_while(io::Result::ok);
    let first = lines.find_map(|line| {
        let error = line.strip_prefix("error: ").map(str::to_owned);
        if error.is_none() && !line.is_empty() {
            output::say(format!("[{label}] {line}"));
        }
        error
    })?;
    let text = lines.fold(first, |text, line| format!("{text}\n{line}"));
    Some(match text.split_once("\n\nhint: ") {
        Some((message, hint)) => Error::new(ErrorKind::Run, message).with_hint(hint),
        None => Error::new(ErrorKind::Run, text),
    })
}

/// Makes a worker save a checkpoint and stop once its standard input is closed. That happens when
/// the process that started it is asked to stop, and also if that process is killed.
pub fn stop_with_parent(monitor: &Monitor) {
    let stop = monitor.stop.clone();
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        stop.store(true, Ordering::SeqCst);
    });
}
