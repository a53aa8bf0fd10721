//! `serve`, over real sockets. `tests/serving/` has the checks with other people's clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::records::desk;
use crate::{Desk, TRAIN};

const PATIENCE: Duration = Duration::from_secs(120);
/// A tiny transformer, for work that takes some time.
const SLOW: &str = "--model {}/softmax --threads 1 --max-body 100000000";

struct Server {
    child: Child,
    log: BufReader<ChildStderr>,
    port: u16,
}

impl Server {
    fn start(desk: &Desk, flags: &str) -> Self {
        Self::spawn(&mut desk.command(&format!("serve --port 0 {flags}")))
    }

    fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap());
        let mut lines = log.by_ref().lines().map(Result::unwrap);
        let ready = lines.find(|line| line.starts_with("Listening")).unwrap();
        let port = ready.rsplit_once(':').unwrap().1.parse().unwrap();
        Self { child, log, port }
    }

    fn open(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        stream
    }

    /// `headers` each end in a line break.
    fn send(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let length = body.len();
        self.open(format!(
            "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        ))
    }

    fn begin(&self, path: &str, body: impl ToString) -> TcpStream {
        let line = format!("POST {path}");
        self.send(&line, "Host: localhost\r\n", &body.to_string())
    }

    fn post(&self, path: &str, body: impl ToString) -> (u16, Value) {
        let (status, body) = answer(self.begin(path, body));
        (status, serde_json::from_str(&body).unwrap())
    }

    fn has_metric(&self, line: &str) -> bool {
        let (_, text) = answer(self.send("GET /metrics", "Host: localhost\r\n", ""));
        text.contains(&format!("\nburn_ner_{line}\n"))
    }

    #[track_caller]
    fn await_metric(&self, line: &str) {
        let started = Instant::now();
        while !self.has_metric(line) {
            assert!(started.elapsed() < PATIENCE, "never saw {line}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Returns what else it logged.
    fn terminate(&mut self) -> String {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -TERM {}", self.child.id())]);
        assert!(kill.status().unwrap().success());
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn answer(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    let body = text.split_once("\r\n\r\n").unwrap().1;
    (text[9..12].parse().unwrap(), body.to_owned())
}

fn long_request(sentences: usize) -> Value {
    json!({"texts": ["Ana Lima left Oslo on Monday. ".repeat(sentences)]})
}

#[test]
fn requests_that_come_together_each_get_what_predict_prints() {
    let desk = Desk::new();
    let server = Server::start(&desk, "--model {}/softmax --rules pii --min-score 0.02");
    let text = |at| {
        format!(
            "Zoë {at} wrote to a@example.org. {}",
            "Oslo won. ".repeat(at)
        )
    };
    let texts = Vec::from_iter((0..24).map(text).chain([String::new()]));
    let lines = texts.iter().map(|it| format!("{}\n", json!({"text": it})));
    desk.write("in.jsonl", String::from_iter(lines));
    let ran = desk.run("predict --model {}/softmax --rules pii --min-score 0.02 in.jsonl");
    let printed = ran.succeeded().stdout;
    let printed = Vec::from_iter(printed.lines());
    assert!(printed[3].matches("\"label\"").count() > 1);

    let begin = |texts| server.begin("/v1/tag", json!({"texts": texts}));
    let open = Vec::from_iter(texts.chunks(2).map(begin));
    for (stream, lines) in open.into_iter().zip(printed.chunks(2)) {
        let expected = format!("{{\"documents\":[{}]}}", lines.join(","));
        assert_eq!(answer(stream), (200, expected));
    }
}

#[test]
fn what_is_below_a_models_threshold_is_not_tagged_or_scored_but_is_still_masked() {
    let desk = Desk::new();
    let settings = "--set data.dev={}/corpus.conll --set train.epochs=12 --set train.lr=0.003 \
        --set train.keep=last";
    for (name, threshold) in [("all", 0.0), ("sure", 0.5)] {
        let own = format!("--set train.threshold={threshold} --out {name}");
        desk.run(&format!("{TRAIN} {settings} {own}")).succeeded();
    }
    let [all, sure] = ["all", "sure"].map(|name| desk.json(&format!("{name}/run.json")));
    assert!(sure["dev"]["predicted"].as_u64() < all["dev"]["predicted"].as_u64());
    assert_eq!(sure["dev"]["f1"], sure["epochs"][11]["dev"]["f1"]);
    let scored = desk.run("evaluate --device cpu --model sure {}/corpus.conll --json");
    assert_eq!(scored.json()["f1"], sure["dev"]["f1"]);

    let corpus = std::fs::read_to_string(crate::fixture("corpus.conll")).unwrap();
    let words = corpus.lines().filter_map(|it| it.split_whitespace().next());
    let text = Vec::from_iter(words.take(200)).join(" ");
    desk.write("in.txt", &text);
    let predict = |flags: &str| {
        let ran = desk.run(&format!("predict --device cpu in.txt --model {flags}"));
        ran.succeeded().stdout
    };
    let (masked, tagged) = (predict("all --format redacted"), predict("sure"));
    assert!(tagged.contains("\"label\"") && tagged.len() < predict("all").len());
    assert_eq!(predict("sure --format redacted"), masked);
    assert_eq!(
        predict("sure --min-score 0.02"),
        predict("all --min-score 0.02")
    );

    let server = Server::start(&desk, "--device cpu --model sure");
    let request = json!({"texts": [text]});
    assert_eq!(
        server.post("/v1/tag", &request).1["documents"][0]["entities"],
        tagged.parse::<Value>().unwrap()["entities"]
    );
    assert_eq!(server.post("/v1/redact", &request).1["texts"][0], masked);
    let library = burn_ner::Tagger::load(desk.path("sure")).unwrap();
    assert_eq!(library.redact(&text).unwrap(), masked);
}

#[test]
fn each_endpoint_answers_in_its_own_format_and_no_text_is_logged() {
    let desk = desk();
    let mut server = Server::start(&desk, "--model model --rules pii");
    let text = "😀 Ana Lima left Oslo, a@example.org";
    let redacted = json!({"texts": ["😀 [PER] left [LOC], [EMAIL_ADDRESS]"]});
    let request = format!("\u{feff}{}", json!({"texts": [text]}));
    assert_eq!(server.post("/v1/redact", request), (200, redacted));

    let ignored = json!({"ignore_labels": ["LOC", "EMAIL_ADDRESS"]});
    let (_, one) = server.post("/", json!({"inputs": text, "parameters": ignored}));
    let expected =
        json!([{"entity_group": "PER", "score": 1.0, "word": "Ana Lima", "start": 2, "end": 10}]);
    assert_eq!(one, expected);
    let (_, several) = server.post("/", json!({"inputs": ["", text], "parameters": ignored}));
    assert_eq!(several, json!([[], expected]));

    let config = r#"<View><Labels name="pos" toName="t"><Label value="NOUN"/></Labels>
        <Labels name="ner" toName="t"><Label value="Person" predicted_values="WHO, PER"/>
        <Label value="Email_Address" alias="mail"/></Labels><Text name="t" value="$post.body"/></View>"#;
    let tasks = json!({"label_config": config, "tasks": [{"data": {"post": {"body": text}}}, {"data": {}}]});
    let (_, reply) = server.post("/label-studio/predict", tasks);
    let regions = reply["results"][0]["result"].as_array().unwrap().iter();
    let regions = regions.map(|it| json!([it["from_name"], it["to_name"], it["value"]]));
    let expected = json!([
        ["ner", "t", {"start": 2, "end": 10, "text": "Ana Lima", "labels": ["Person"]}],
        ["ner", "t", {"start": 22, "end": 35, "text": "a@example.org", "labels": ["mail"]}],
    ]);
    assert_eq!(Value::from_iter(regions), expected);
    assert_eq!(reply["results"][1], json!([]));
    let foreign = config.replace("PER", "X").replace("Email", "X");
    let (status, reply) = server.post("/label-studio/setup", json!({"schema": foreign}));
    assert!(
        status == 422 && reply.to_string().contains("LOC, PER"),
        "{reply}"
    );

    assert_eq!(server.post("/v1/tag", json!({"texts": "Ana Lima"})).0, 422);
    assert!(server.has_metric(r#"requests_total{route="/v1/tag",status="422"} 1"#));
    assert_eq!(
        server
            .post("/label-studio/predict", json!({"tasks": text}))
            .0,
        422
    );
    let log = server.terminate();
    assert!(
        log.contains("predicted_values") && !log.contains("Ana"),
        "{log}"
    );
}

#[test]
fn a_bad_request_is_told_what_is_wrong() {
    let desk = desk();
    let server = Server::start(&desk, "--model model --max-body 100");
    let large = long_request(200_000).to_string();
    for (path, body, status, cause) in [
        ("/v1/tag", r#"{"texts": ["Ana"#, 400, "line 1 column"),
        ("/v1/tag", r#"{"texts": [1]}"#, 422, "texts[0]"),
        ("/v1/tag", r#"{"text": "Ana"}"#, 422, "expected `texts`"),
        ("/v1/tag", r#"[["Ana"]]"#, 422, "a JSON object"),
        ("/v1/tag", &large, 413, "over 100 bytes"),
        ("/", r#"{"inputs": 1}"#, 422, "a list of texts"),
        ("/tag", "", 404, "openapi.json"),
        ("/health", "", 405, "another method"),
    ] {
        let (found, reply) = server.post(path, body);
        let said = reply["error"].as_str().unwrap();
        assert!(found == status && said.contains(cause), "{found} {said}");
    }
    let head =
        "POST / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked";
    let chunked = server.open(format!("{head}\r\n\r\n100\r\n{:256}\r\n0\r\n\r\n", ""));
    assert_eq!(answer(chunked).0, 413);
}

#[test]
fn only_this_machine_or_a_holder_of_the_token_is_served() {
    let desk = desk();
    let status = |server: &Server, line: &str, headers: &str| {
        answer(server.send(line, headers, r#"{"inputs": ""}"#)).0
    };
    let local = Server::start(&desk, "--model model");
    for (headers, expected) in [
        ("Host: 127.0.0.1:1\r\n", 200),
        ("Host: [::1]:8080\r\n", 200),
        ("Host: localhost.example.org\r\n", 403),
        ("Host: 127.0.0.1.example.org\r\n", 403),
        ("Host: localhost\r\nSec-Fetch-Site: cross-site\r\n", 403),
    ] {
        assert_eq!(status(&local, "POST /", headers), expected, "{headers}");
    }
    let taken = format!("serve --model model --port {}", local.port);
    desk.run(&taken).failed(1, "--port");

    let line = "serve --model model --port 0 --host 0.0.0.0";
    desk.run(line).failed(2, "needs a token");
    let empty = desk.command(line).env("BURN_NER_TOKEN", "").output();
    crate::Ran::from(empty.unwrap()).failed(2, "is empty");
    let open = Server::spawn(desk.command(line).env("BURN_NER_TOKEN", "se:same\n"));
    for (line, authorization, expected) in [
        ("GET /health", "", 200),
        ("POST /", "", 401),
        ("GET /metrics", "Bearer se:sam", 401),
        ("POST /", "Bearer se:same", 200),
        ("POST /", "Basic YW55OnNlOnNhbWU=", 200),
        ("POST /", "Basic c2U6c2FtZQ==", 401),
    ] {
        let headers = format!("Host: ner.example.org\r\nAuthorization: {authorization}\r\n");
        assert_eq!(status(&open, line, &headers), expected, "{authorization}");
    }
}

#[test]
fn a_stalled_client_is_cut_off() {
    let desk = desk();
    let server = Server::start(&desk, "--model model --client-timeout 1");
    let mut in_headers = server.open("POST /v1/tag HTTP/1.1\r\nHost: loc");
    let in_body = "POST /v1/tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{";
    assert_eq!(answer(server.open(in_body)).0, 408);
    assert_eq!(in_headers.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_long_text_holds_up_no_short_one_and_is_dropped_when_its_client_leaves() {
    let desk = Desk::new();
    let server = Server::start(&desk, &format!("{SLOW} --max-queue 2"));
    // It would take far longer than this test waits.
    let endless = server.begin("/v1/tag", long_request(3_000_000));
    server.await_metric(r#"running{queue="long"} 1"#);
    assert_eq!(server.post("/v1/tag", long_request(1)).0, 200);

    let [leaves, stays] = [(); 2].map(|()| server.begin("/v1/tag", long_request(1200)));
    server.await_metric(r#"waiting{queue="long"} 2"#);
    assert_eq!(server.post("/v1/tag", long_request(1200)).0, 429);
    drop((leaves, endless));
    assert_eq!(answer(stays).0, 200);
    assert!(server.has_metric(r#"requests_total{route="/v1/tag",status="200"} 2"#));
}

#[test]
fn sigterm_lets_the_requests_in_hand_finish() {
    let desk = Desk::new();
    let mut server = Server::start(&desk, SLOW);
    let _idle = server.open("");
    let in_hand = server.begin("/v1/tag", long_request(10_000));
    server.await_metric(r#"running{queue="long"} 1"#);
    let reader = std::thread::spawn(|| answer(in_hand).0);
    server.terminate();
    assert_eq!(reader.join().unwrap(), 200);
}
