//! Signals, and `--resume` after them.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use crate::{Desk, TRAIN};

fn training() -> String {
    format!(
        "{TRAIN} --set data.dev={{}}/corpus.conll --set model.head=crf --set model.dropout=0.1 \
         --set context.mode=sentence --set train.batch_size=2 --set train.epochs=12 --set train.lr=0.01"
    )
}

/// Starts a command and waits until it says something that begins with one of `marks`.
pub fn start(desk: &Desk, line: &str, marks: &[&str]) -> (Child, BufReader<ChildStderr>) {
    let mut child = desk
        .command(line)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut talk = BufReader::new(child.stderr.take().unwrap());
    let is_mark = |line: String| marks.iter().any(|mark| line.starts_with(mark));
    assert!(
        talk.by_ref().lines().map(Result::unwrap).any(is_mark),
        "{line}"
    );
    (child, talk)
}

/// Returns what it said as it stopped.
pub fn stop((mut child, mut talk): (Child, BufReader<ChildStderr>), signal: &str) -> String {
    let kill = format!("kill {signal} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    let mut rest = String::new();
    talk.read_to_string(&mut rest).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1), "{rest}");
    rest
}

fn assert_ends_as_an_unbroken_run(desk: &Desk, resume: &str) {
    desk.run(resume).succeeded();
    desk.run(&format!("{} --out unbroken", training()))
        .succeeded();
    for file in [
        "model.safetensors",
        "crf.safetensors",
        "dev-predictions.conll",
    ] {
        let [resumed, unbroken] = ["model_weights/run-1", "unbroken"]
            .map(|run| std::fs::read(desk.path(run).join(file)).unwrap());
        assert!(resumed == unbroken, "{file} differs");
    }
}

#[test]
fn ctrl_c_and_sigterm_save_a_checkpoint_that_a_bare_resume_finds() {
    let (desk, resume) = (Desk::new(), "train --device cpu --resume");
    for (signal, line) in [("-INT", &*training()), ("-TERM", resume)] {
        let rest = stop(start(&desk, line, &["Epoch"]), signal);
        assert!(
            rest.contains("interrupted") && rest.contains("--out model_weights/run-1 --resume"),
            "{rest}"
        );
    }
    assert_ends_as_an_unbroken_run(&desk, resume);
}

#[test]
fn kill_9_at_any_moment_loses_nothing() {
    let desk = Desk::new();
    // With a checkpoint after every step, many of the kills land inside a write.
    let line = format!(
        "{} --set train.checkpoint_minutes=0 --out model_weights/run-1 --resume",
        training()
    );
    for round in 0..30 {
        let marks: &[&str] = match round % 3 {
            0 => &["Folder"],
            1 => &["Training for", "Resuming", "This run"],
            _ => &["Epoch", "Saved"],
        };
        let (mut child, _talk) = start(&desk, &line, marks);
        std::thread::sleep(Duration::from_millis(round * 7 % 40));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert_ends_as_an_unbroken_run(&desk, &line);
}
