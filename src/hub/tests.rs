use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const INDEX: &str = "pytorch_model.bin.index.json";
const MANIFEST: &str = "burn-ner.json";
/// Statuses with which the mock stalls: at once, or after the headers of a download.
const NO_REPLY: u16 = 1;
const NO_BODY: u16 = 2;

fn contents(file: &str) -> &str {
    if file.ends_with(".index.json") {
        r#"{"weight_map": {"x": "b.bin", "y": "a.bin", "z": "b.bin"}}"#
    } else {
        file
    }
}

#[derive(Default)]
struct Served {
    statuses: HashMap<String, u16>,
    asked: Vec<String>,
    /// Connections that are kept open.
    stalled: Vec<TcpStream>,
}

/// A hub with one model and an empty cache. Like some mirrors, it says nothing but 404 of a file
/// that it lacks.
struct Mock {
    hub: Hub,
    served: Arc<Mutex<Served>>,
    cache: TempDir,
}

impl Mock {
    fn new(files: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let cache = TempDir::new().unwrap();
        let client = hf_hub::HFClient::builder()
            .endpoint(format!("http://{}", listener.local_addr().unwrap()))
            .token("unused")
            .cache_dir(cache.path())
            .retry_max_attempts(0);
        let client = client.build_sync().unwrap();
        let mock = Self {
            hub: Hub {
                client,
                is_offline: false,
                timeout_seconds: 60,
            },
            served: Arc::default(),
            cache,
        };
        for file in files.iter().chain(&[CONFIG]) {
            mock.set(file, 200);
        }
        let served = mock.served.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                answer(&stream.unwrap(), &mut served.lock().unwrap());
            }
        });
        mock
    }

    /// With status 0 it hangs up instead. See also [`NO_REPLY`] and [`NO_BODY`].
    fn set(&self, file: &str, status: u16) {
        self.served
            .lock()
            .unwrap()
            .statuses
            .insert(file.into(), status);
    }

    /// The files that were asked for since the last call.
    fn asked(&self) -> Vec<String> {
        let mut asked = std::mem::take(&mut self.served.lock().unwrap().asked);
        asked.dedup();
        asked
    }

    fn find_model(&self) -> Result<ModelFiles> {
        let monitor = Monitor::silent();
        let repository = Repository::new(self.hub.clone(), "owner/tiny", &monitor);
        forms::download(repository, &[TOKENIZER_FORMS, WEIGHT_FORMS])
    }

    fn has_manifest(&self) -> Result<bool> {
        let monitor = Monitor::silent();
        let repository = Repository::new(self.hub.clone(), "owner/tiny", &monitor);
        let found = repository.with_optional(MANIFEST)?;
        Ok(found.is_some_and(|files| files.has(MANIFEST)))
    }
}

fn answer(mut stream: &TcpStream, served: &mut Served) {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let words: Vec<&str> = request[0].split(' ').collect();
    let file = words[1].rsplit('/').next().unwrap();
    served.asked.push(file.into());
    let status = *served.statuses.get(file).unwrap_or(&404);
    if [NO_REPLY, NO_BODY].contains(&status) {
        served.stalled.push(stream.try_clone().unwrap());
    }
    let reply = match status {
        0 | NO_REPLY => return,
        200 | NO_BODY => {
            let body = if words[0] == "GET" && status == 200 {
                contents(file)
            } else {
                ""
            };
            let length = contents(file).len();
            format!(
                "200 OK\r\nConnection: close\r\nETag: \"{file}\"\r\nX-Repo-Commit: {COMMIT}\r\nContent-Length: {length}\r\n\r\n{body}"
            )
        }
        status => format!("{status} No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"),
    };
    write!(stream, "HTTP/1.1 {reply}").unwrap();
}

fn folder(files: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in files.iter().chain(&[CONFIG]) {
        fs::write(folder.path().join(file), contents(file)).unwrap();
    }
    folder
}

fn find_in(folder: &TempDir) -> Result<ModelFiles> {
    ModelFiles::find_model(folder.path().to_str().unwrap(), &Monitor::silent())
}

fn in_use(files: &ModelFiles) -> String {
    [
        files.tokenizer_files().unwrap(),
        files.weight_files().unwrap(),
    ]
    .concat()
    .join(" ")
}

#[test]
fn one_form_is_downloaded_and_then_the_hub_is_left_alone() {
    for (offered, used) in [
        (
            "tokenizer.json vocab.txt model.safetensors pytorch_model.bin",
            "tokenizer.json model.safetensors",
        ),
        (
            "tokenizer.json tokenizer_config.json added_tokens.json model.safetensors",
            "tokenizer.json tokenizer_config.json added_tokens.json model.safetensors",
        ),
        (
            "vocab.txt tokenizer_config.json pytorch_model.bin",
            "vocab.txt tokenizer_config.json pytorch_model.bin",
        ),
        (
            "vocab.txt model.safetensors.index.json a.bin b.bin pytorch_model.bin",
            "vocab.txt a.bin b.bin",
        ),
        (
            "vocab.json merges.txt pytorch_model.bin.index.json a.bin b.bin",
            "vocab.json merges.txt a.bin b.bin",
        ),
    ] {
        let offered: Vec<&str> = offered.split(' ').collect();
        assert_eq!(in_use(&find_in(&folder(&offered)).unwrap()), used);

        let mock = Mock::new(&offered);
        let files = mock.find_model().unwrap();
        assert_eq!(
            (&*in_use(&files), files.revision.as_deref()),
            (used, Some(COMMIT))
        );
        for file in offered.iter().filter(|file| !file.contains("index")) {
            assert_eq!(files.has(file), used.contains(file), "{file}");
        }
        mock.asked();
        assert_eq!(in_use(&mock.find_model().unwrap()), used);
        assert_eq!(mock.asked(), [""; 0]);
    }
}

#[test]
fn a_failure_of_the_hub_is_not_taken_for_an_absent_file() {
    for (file, status, cause) in [
        (WEIGHTS, 0, "the hub cannot be reached"),
        (WEIGHTS, 403, "will not give it"),
        (WEIGHTS, 500, "cannot get model.safetensors"),
        (TOKENIZER_CONFIG, 0, "the hub cannot be reached"),
        (CONFIG, 404, "the hub does not have it"),
    ] {
        let mock = Mock::new(&[WORDPIECE_VOCABULARY, "pytorch_model.bin"]);
        mock.set(file, status);
        let error = mock.find_model().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Hub);
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_stalled_download_ends_in_an_error() {
    for status in [NO_REPLY, NO_BODY] {
        let mut mock = Mock::new(&[]);
        mock.hub.timeout_seconds = 1;
        mock.set(CONFIG, status);
        let message = mock.find_model().unwrap_err().to_string();
        assert!(message.ends_with("(no answer for 1 s)"), "{message}");
    }
}

#[test]
fn a_download_that_stopped_among_the_shards_is_finished() {
    let mock = Mock::new(&[TOKENIZER, INDEX, "a.bin"]);
    assert!(
        mock.find_model()
            .unwrap_err()
            .to_string()
            .starts_with("cannot get b.bin")
    );
    mock.set("b.bin", 200);
    assert_eq!(
        in_use(&mock.find_model().unwrap()),
        "tokenizer.json a.bin b.bin"
    );
}

#[test]
fn a_download_waits_for_another_process_for_longer_than_the_client_would() {
    let mut mock = Mock::new(&[]);
    mock.hub.timeout_seconds = 12;
    let locks = mock.cache.path().join(".locks/models--owner--tiny");
    fs::create_dir_all(&locks).unwrap();
    let other = fs::File::create(locks.join(format!("{CONFIG}.lock"))).unwrap();
    other.lock().unwrap();
    let other = Arc::new(Mutex::new(Some(other)));
    let held = other.clone();
    let monitor = Monitor::new(Arc::default(), move |event| {
        if matches!(event, crate::Event::Note(note) if note.starts_with("Waiting")) {
            held.lock().unwrap().take();
        }
    });
    let mut repository = Repository::new(mock.hub.clone(), "owner/tiny", &monitor);
    repository.require(CONFIG).unwrap();
    assert!(repository.files.has(CONFIG) && other.lock().unwrap().is_none());
}

#[test]
fn a_model_that_an_earlier_release_cached_still_needs_no_network() {
    let mut mock = Mock::new(&[TOKENIZER, TOKENIZER_CONFIG, WEIGHTS]);
    fs::remove_file(mock.find_model().unwrap().path(TOKENIZER_CONFIG)).unwrap();
    mock.hub.is_offline = true;
    assert!(!mock.find_model().unwrap().has(TOKENIZER_CONFIG));
    mock.hub.is_offline = false;
    assert!(mock.find_model().unwrap().has(TOKENIZER_CONFIG));
}

#[test]
fn the_hub_is_asked_once_for_an_optional_file() {
    for offered in [&[MANIFEST][..], &[]] {
        let mock = Mock::new(offered);
        for asked in [&[CONFIG, MANIFEST][..], &[]] {
            assert_eq!(mock.has_manifest().unwrap(), !offered.is_empty());
            assert_eq!(mock.asked(), asked);
        }
    }
}

#[test]
fn only_a_cached_model_does_without_an_answer_about_an_optional_file() {
    let mut mock = Mock::new(&[]);
    mock.set(MANIFEST, 0);
    assert_eq!(mock.has_manifest().unwrap_err().kind(), ErrorKind::Hub);
    assert!(!mock.has_manifest().unwrap());
    mock.set(MANIFEST, 200);
    mock.hub.is_offline = true;
    assert!(!mock.has_manifest().unwrap());
    mock.hub.is_offline = false;
    assert!(mock.has_manifest().unwrap());
}

#[test]
fn an_optional_file_is_looked_for_in_a_folder() {
    let folder = folder(&[MANIFEST]);
    let name = folder.path().to_str().unwrap();
    let find = |file| ModelFiles::find_optional(name, file, &Monitor::silent()).unwrap();
    assert!(find(MANIFEST).is_some() && find(WEIGHTS).is_none());
}

#[test]
fn a_missing_part_is_explained() {
    let sentencepiece = ["sentencepiece.bpe.model", WEIGHTS];
    for found in [
        find_in(&folder(&sentencepiece)),
        Mock::new(&sentencepiece).find_model(),
    ] {
        let error = found.unwrap_err();
        let forms = "has no tokenizer: it needs one of tokenizer.json, vocab.txt, vocab.json with merges.txt";
        assert!(error.to_string().ends_with(forms), "{error}");
        assert!(error.hint().unwrap().contains("SentencePiece"));
    }
    for (files, cause) in [
        (
            &[TOKENIZER][..],
            "has no weights: it needs one of model.safetensors, ",
        ),
        (
            &[TOKENIZER, INDEX, "a.bin"],
            "has pytorch_model.bin.index.json but no b.bin",
        ),
    ] {
        let message = find_in(&folder(files)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_shard_must_have_a_plain_name() {
    let folder = folder(&[TOKENIZER]);
    for name in ["../a.bin", "/a.bin", "a\\b.bin", "..", "", "a?b"] {
        let index = serde_json::json!({"weight_map": {"x": name}});
        fs::write(folder.path().join(INDEX), index.to_string()).unwrap();
        let message = find_in(&folder).unwrap_err().to_string();
        assert!(message.ends_with("is not a plain file name"), "{message}");
    }
}
