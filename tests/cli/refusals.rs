//! Bad input gets its cause and an exit code, and leaves nothing behind.

use std::fs;
use std::net::TcpListener;

use crate::{Desk, Ran, TRAIN, fixture};

#[test]
fn an_error_says_where_what_and_how_to_mend_it() {
    let ran = Desk::new().run("train --set train.epoch=3").failed(2, "");
    let expected = "error: train.epoch=3: `train.epoch` is not a setting\n\n\
                    hint: did you mean `train.epochs`? docs/settings.md lists every setting\n";
    assert_eq!(ran.stderr, expected);
}

#[test]
fn a_run_that_cannot_start_says_why_and_leaves_no_folder() {
    let desk = Desk::new();
    desk.write("bad.conll", "Ana B-PER\nLisbon\nleft O\n");
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let bytes = fs::read(fixture(&format!("crf/{file}"))).unwrap();
        let keep = if file == "model.safetensors" {
            9000
        } else {
            bytes.len()
        };
        desk.write(&format!("cut/{file}"), &bytes[..keep]);
    }
    for (flags, code, cause) in [
        ("--set data.dev=absent.conll", 1, "cannot read absent.conll"),
        ("--set data.test=bad.conll", 1, "bad.conll:2: "),
        (
            "--set model.encoder=cut",
            1,
            "model.safetensors is damaged: it has 9000 bytes",
        ),
        (
            "--set model.encoder=./absent",
            1,
            "neither a folder nor a model's name",
        ),
        ("--set model.encoder=.", 1, "has no config.json"),
        (
            "--set model.encoder=owner/tiny",
            1,
            "not in the cache, and HF_HUB_OFFLINE is set",
        ),
        (
            "--set context.max_subwords=513",
            2,
            "but the encoder takes 512",
        ),
        ("--set train.precision=int8", 2, "train.precision"),
        (
            "--config documents",
            2,
            "neither a file nor a built-in recipe",
        ),
        ("--threads 0", 2, "--threads"),
    ] {
        desk.run(&format!("{TRAIN} --out run {flags}"))
            .failed(code, cause);
        assert!(!desk.path("run").exists(), "{flags}");
    }
}

#[test]
fn a_hub_that_refuses_or_never_answers_is_called_unreachable() {
    let (desk, silent) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    for (address, patience, cause) in [
        (silent.local_addr().unwrap(), "1", "no answer for 1 s"),
        (closed, "60", "refused"),
    ] {
        let mut command = desk.command("train --device cpu");
        command
            .env_remove("HF_HUB_OFFLINE")
            .env("HF_ENDPOINT", format!("http://{address}"));
        command
            .env("HF_HUB_DOWNLOAD_TIMEOUT", patience)
            .env("NO_PROXY", "127.0.0.1");
        Ran::from(command.output().unwrap())
            .failed(1, "the hub cannot be reached")
            .said(cause);
    }
}

#[test]
fn an_absent_gpu_is_an_error_when_named_and_a_warning_under_auto() {
    let desk = Desk::new();
    let run = |device: &str| {
        let mut command = desk.command(&format!(
            "{} --set train.epochs=1",
            TRAIN.replace("cpu", device)
        ));
        // These hide any GPU that the machine has.
        command
            .env("CUDA_VISIBLE_DEVICES", "")
            .env("VK_ICD_FILENAMES", desk.path("absent.json"));
        Ran::from(command.output().unwrap())
    };
    let mut gpus = vec![("cuda", cfg!(feature = "cuda"), "no usable CUDA GPU")];
    if cfg!(target_os = "linux") || !cfg!(feature = "wgpu") {
        gpus.push(("wgpu", cfg!(feature = "wgpu"), "no usable wgpu GPU"));
        let auto = run("auto").succeeded().said("Device: cpu");
        for (_, is_built, cause) in &gpus {
            assert_eq!(auto.stderr.contains(cause), *is_built, "{auto:#?}");
        }
    }
    for (device, is_built, cause) in gpus {
        run(device).failed(1, if is_built { cause } else { "this build has no" });
    }
}

#[test]
fn a_finished_run_is_never_overwritten_and_evaluate_guards_its_files() {
    let desk = Desk::new();
    desk.run(&format!("{TRAIN} --out run")).succeeded();
    let record = desk.json("run/run.json");
    desk.run(&format!("{TRAIN} --out run"))
        .failed(1, "run holds a finished run");
    desk.run("train --out run --resume --set train.epochs=6")
        .failed(1, "train.epochs was 3, and is now 6");
    desk.run("train --out run --resume")
        .succeeded()
        .said("already finished");
    assert_eq!(desk.json("run/run.json"), record);

    desk.write("gold", "Oslo B-LOC\n");
    desk.run("evaluate --model run gold --predictions ./gold")
        .failed(2, "is the file being scored");
    desk.run("evaluate --model run gold --set model.head=crf")
        .failed(2, "cannot be set for a trained model");
    desk.run("evaluate --model {}/crf gold")
        .failed(1, "has no burn-ner.json");
    desk.write("run/burn-ner.json", r#"{"format_version": 99}"#);
    desk.run("evaluate --model run gold")
        .failed(1, "has format 99");
}

#[test]
fn a_run_that_diverges_fails() {
    let train = format!("{TRAIN} --set train.lr=1e9 --set train.epochs=20");
    Desk::new().run(&train).failed(1, "not finite after step");
}

#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_fills_up_spares_the_checkpoint_and_offers_to_resume() {
    let desk = Desk::new();
    fs::create_dir(desk.path("run")).unwrap();
    std::os::unix::fs::symlink(
        "/dev/full",
        desk.path("run/model.safetensors.burn-ner-partial"),
    )
    .unwrap();
    let ran = desk
        .run(&format!("{TRAIN} --out run"))
        .failed(1, "No space left on device");
    ran.said("burn-ner train --out run --resume");
    desk.run("train --device cpu --out run --resume")
        .succeeded()
        .said("Resuming after step");
}
