//! What is too large is refused at once, or taken in parts.

use crate::Desk;

#[test]
fn a_study_that_is_too_large_is_refused_before_it_is_laid_out() {
    let numbers = |count: usize| format!("{:?}", Vec::from_iter(1..=count));
    let (ten, thousand, many) = (numbers(10), numbers(1000), numbers(200_000));
    for (study, cause) in [
        (
            format!("seeds = {ten}\nfolds = 1000\n[factors]\ntrain.epochs = {thousand}"),
            "make 10000000 runs, and a study may have 10000",
        ),
        (
            format!("[factors]\ntrain.epochs = {thousand}\ntrain.batch_size = {many}"),
            "more than 1000 cells",
        ),
        (
            "[[cells]]\nname = 'a'\n".repeat(1001),
            "more than 1000 [[cells]]",
        ),
        ("#\n".repeat(3 << 20), "up to 4 MiB"),
    ] {
        let desk = Desk::new();
        desk.write("study.toml", study);
        desk.run("experiment run study.toml --check")
            .failed(2, cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_lstm_that_outgrows_the_memory_is_refused_before_it_is_made() {
    let desk = Desk::new();
    let line = "ulimit -v 6291456; exec \"$0\" train --device cpu --threads 1 --config bilstm-crf \
                --set model.lstm_width=8192 --out run";
    let mut command = std::process::Command::new("sh");
    command.args(["-c", line, env!("CARGO_BIN_EXE_burn-ner")]);
    crate::Ran::from(command.current_dir(desk.path("")).output().unwrap())
        .failed(1, "training needs about 15.")
        .said("lower model.lstm_width");
    assert!(!desk.path("run").exists());
}

#[test]
fn a_files_name_cannot_command_the_terminal() {
    let desk = Desk::new();
    let ran = desk
        .run("data check a\x1b[2J\u{9b}.conll")
        .failed(1, r"a\u{1b}[2J\u{9b}.conll");
    let extra = desk
        .run("score a b c\x1b]0;title\x07")
        .failed(2, "unexpected argument");
    assert!(!(ran.stderr + &extra.stderr).contains(['\x1b', '\x07', '\u{9b}']));
}

#[cfg(unix)]
#[test]
fn runs_are_dealt_into_arrays_that_the_cluster_takes() {
    use std::os::unix::fs::PermissionsExt;

    let desk = Desk::new();
    for (name, script) in [
        ("scontrol", "echo 'MaxArraySize            = 2'"),
        ("sbatch", "echo \"$@\" >>../../calls; wc -l <../../calls"),
        (
            "squeue",
            "case \"$*\" in *--all*) echo 1_0 1_1 2_0 2_1 3_0;; esac",
        ),
    ] {
        desk.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        let mode = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(desk.path("bin").join(name), mode).unwrap();
    }
    let study = "recipe = 'dictionary'\nseeds = [1, 2, 3, 4, 5]\nslurm.at_once = 1";
    desk.write("study.toml", study);
    let submit = || {
        let mut command = desk.command("experiment run study.toml --slurm");
        command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", desk.path("bin").display()),
        );
        crate::Ran::from(command.output().unwrap())
    };
    desk.write("study/slurm/runs.sh", "mine");
    submit().failed(2, "runs.sh, which it did not write");
    std::fs::remove_file(desk.path("study/slurm/runs.sh")).unwrap();

    submit().succeeded();
    let calls = std::fs::read_to_string(desk.path("calls")).unwrap();
    let is_of_note = |word: &&str| word.starts_with("--array") || word.starts_with("--dependency");
    let calls = calls
        .lines()
        .map(|call| Vec::from_iter(call.split(' ').filter(is_of_note)).join(" "));
    let expected = [
        "--array=0-1%1",
        "--array=0-1%1 --dependency=afterany:1",
        "--array=0-0%1 --dependency=afterany:2",
        "--dependency=afterany:1:2:3",
    ];
    assert_eq!(Vec::from_iter(calls), expected);
    let last = std::fs::read_to_string(desk.path("study/slurm/runs-3.sh")).unwrap();
    assert!(last.contains("runs=(base/seed-5)"), "{last}");
    assert_eq!(
        submit().succeeded().stdout,
        "Already in the queue: 5 runs.\n"
    );
}
