//! No command harms its inputs or another program's file, and damaged weights are noticed.

use std::fs::{self, File};

use crate::{Desk, Ran, TRAIN};

const GOLD: &str = "Ana B-PER\nleft O\nOslo B-LOC\n";

/// With a dictionary in `model`, and a folder of documents.
fn desk() -> Desk {
    let desk = Desk::new();
    for name in ["docs/a.conll", "docs/b.conll", "other.conll"] {
        desk.write(name, GOLD);
    }
    desk.run("train --config dictionary --data other.conll --out model")
        .succeeded();
    desk
}

#[test]
fn evaluate_writes_neither_over_nor_into_its_inputs() {
    let desk = desk();
    fs::hard_link(desk.path("docs/a.conll"), desk.path("linked")).unwrap();
    let model = fs::read(desk.path("model/baseline.json")).unwrap();
    for (flags, cause) in [
        ("--report docs/a.conll", "inside the folder being scored"),
        (
            "--predictions docs/new.conll",
            "inside the folder being scored",
        ),
        ("--report linked", "inside the folder being scored"),
        (
            "--predictions docs/../model/baseline.json",
            "inside the model's folder",
        ),
        ("--predictions x --report ./x", "name the same file"),
    ] {
        desk.run(&format!("evaluate --model model docs --replace {flags}"))
            .failed(2, cause);
    }
    assert_eq!(fs::read_to_string(desk.path("docs/a.conll")).unwrap(), GOLD);
    assert_eq!(fs::read(desk.path("model/baseline.json")).unwrap(), model);
}

#[test]
fn evaluate_replaces_its_own_files_unasked_and_no_others() {
    let desk = desk();
    let evaluate = |flags: &str| desk.run(&format!("evaluate --model model docs {flags}"));
    for _ in 0..2 {
        evaluate("--predictions tags --report page").succeeded();
    }
    for flags in [
        "--predictions other.conll",
        "--report other.conll",
        "--report tags",
    ] {
        evaluate(flags).failed(2, "add --replace");
    }
    assert_eq!(fs::read_to_string(desk.path("other.conll")).unwrap(), GOLD);
    evaluate("--report other.conll --replace").succeeded();
}

#[test]
fn no_command_adds_its_output_to_its_input() {
    let desk = desk();
    let study = "recipe = 'dictionary'\ndata = 'docs/a.conll'\nfolds = 2\n";
    desk.write("study.toml", study);
    for line in [
        "experiment run study.toml",
        "experiment report study.toml",
        "predict --model model docs/a.conll",
        "predict --model model",
        "evaluate --model model docs",
        "score docs/b.conll docs/a.conll",
        "data convert docs/a.conll --to conll",
    ] {
        let path = desk.path("docs/a.conll");
        let mut command = desk.command(line);
        command.stdin(File::open(&path).unwrap());
        command.stdout(File::options().append(true).open(&path).unwrap());
        Ran::from(command.output().unwrap()).failed(2, "the file that is being read");
        assert_eq!(fs::read_to_string(path).unwrap(), GOLD);
    }
    for line in [
        "predict --model model --text Oslo",
        "evaluate --model model docs",
    ] {
        let manifest = File::options()
            .append(true)
            .open(desk.path("model/burn-ner.json"));
        let output = desk.command(line).stdout(manifest.unwrap()).output();
        Ran::from(output.unwrap()).failed(2, "the file that is being read");
    }
}

#[test]
fn a_study_writes_neither_into_its_data_nor_over_a_report_of_someone_elses() {
    let desk = Desk::new();
    for name in ["dx/train.conll", "dx/test.conll", "notes/report.md"] {
        desk.write(name, GOLD);
    }
    desk.write("dx.toml", "data = 'dx'\nrecipe = 'dictionary'\nseeds = [1]");
    desk.run("experiment run dx.toml")
        .failed(2, "would write into dx, which is its data");
    assert_eq!(fs::read_dir(desk.path("dx")).unwrap().count(), 2);

    let cause = "would replace notes/report.md";
    desk.run("experiment run dx.toml --out notes")
        .failed(2, cause);
    desk.run("experiment run dx.toml --out out").succeeded();
    fs::rename(desk.path("out/records"), desk.path("notes/records")).unwrap();
    let ran = desk
        .run("experiment report dx.toml --out notes")
        .said(cause);
    assert_eq!(ran.code, Some(2));
    assert_eq!(
        fs::read_to_string(desk.path("notes/report.md")).unwrap(),
        GOLD
    );
}

fn zero_a_block(desk: &Desk, name: &str) {
    let mut bytes = fs::read(desk.path(name)).unwrap();
    let middle = bytes.len() * 2 / 3;
    bytes[middle..middle + 512].fill(0);
    desk.write(name, bytes);
}

#[test]
fn weights_that_are_damaged_or_gone_are_refused_and_another_programs_are_not() {
    let desk = Desk::new();
    desk.run(&format!("{TRAIN} --set train.epochs=1 --out run"))
        .succeeded();
    let (weights, resume) = ("run/model.safetensors", "train --out run --resume");
    let predict = |flags: &str| desk.run(&format!("predict --model run --text Oslo{flags}"));
    zero_a_block(&desk, weights);
    for flags in ["", " --precision int8"] {
        predict(flags).failed(1, "does not match its checksum");
    }
    desk.run(resume).failed(1, "its model is not intact");

    let bytes = fs::read(desk.path(weights)).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    desk.write(
        weights,
        safetensors::serialize(tensors.tensors(), None).unwrap(),
    );
    predict("").succeeded();
    desk.run(resume).failed(1, "is not the file that it saved");

    fs::remove_file(desk.path(weights)).unwrap();
    desk.run(resume).failed(1, "its model is not intact");
}

#[cfg(unix)]
#[test]
fn a_damaged_checkpoint_is_not_resumed() {
    use crate::interruption::{start, stop};

    let desk = Desk::new();
    let line = format!("{TRAIN} --set train.epochs=1000 --out run");
    stop(start(&desk, &line, &["Epoch"]), "-TERM");
    zero_a_block(&desk, "run/checkpoint.safetensors");
    desk.run("train --device cpu --out run --resume")
        .failed(1, "checkpoint.safetensors is damaged");
}
