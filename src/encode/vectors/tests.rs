use std::io::Write;

use flate2::write::GzEncoder;

use super::*;
use crate::error::ErrorKind;

/// What `reader` makes of a file of these bytes, and what an error says after the file's name.
fn with_file(
    bytes: &[u8],
    reader: fn(&Path) -> Result<Vectors>,
) -> Result<Vectors, (String, Error)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    reader(file.path()).map_err(|error| {
        let message = error.to_string();
        let (_, rest) = message.split_once(file.path().to_str().unwrap()).unwrap();
        (rest.to_owned(), error)
    })
}

fn read(bytes: impl AsRef<[u8]>) -> Vectors {
    with_file(bytes.as_ref(), Vectors::read).unwrap()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn saved(vectors: &Vectors) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vectors.safetensors");
    vectors.save(&path).unwrap();
    fs::read(path).unwrap()
}

#[test]
fn every_dialect_reads_alike() {
    let glove = read("7 1 -2.5\nné 3e-1 4\n");
    assert_eq!(glove.width(), 2);
    assert_eq!(glove.get("7").unwrap(), [1.0, -2.5]);
    assert_eq!(glove.get("né").unwrap(), [0.3, 4.0]);
    for text in [
        "2 2\n7 1 -2.5 \nné 0.3 4 \n",
        "\u{feff}2 2\r\n7 1 -2.5\r\nné 0.3 4",
        "\u{feff}7\t1\t-2.5\n\nné  0.3  4\n\n",
    ] {
        assert_eq!(read(text), glove, "{text}");
        assert_eq!(read(gzipped(text)), glove, "{text}");
    }
}

#[test]
fn a_word_may_hold_spaces() {
    let vectors = read(". . . 1 2\nat name@example.com 3 4\n\u{a0} 5 6\n  7 8\nto infinity 9 0\n");
    assert_eq!(vectors.get(". . .").unwrap(), [1.0, 2.0]);
    assert_eq!(vectors.get("at name@example.com").unwrap(), [3.0, 4.0]);
    assert_eq!(vectors.get("\u{a0}").unwrap(), [5.0, 6.0]);
    assert_eq!(vectors.get("to infinity").unwrap(), [9.0, 0.0]);
    assert_eq!(vectors.get("at"), None);
}

#[test]
fn a_word_keeps_its_first_vector_and_equal_vectors_share_a_row() {
    let vectors = read("4 2\na 1 2\nb 3 4\na 5 6\nc 1.0 2.00\n");
    assert_eq!(vectors.get("a").unwrap(), [1.0, 2.0]);
    assert_eq!(vectors.get("c").unwrap(), [1.0, 2.0]);
    assert_eq!(format!("{vectors:?}"), "Vectors(3 words, [2, 2])");
}

#[test]
fn a_lookup_falls_back_on_lower_case_then_zeros_then_hashes() {
    let vectors = read("A1 1\na1 2\nb1 3\nb0 4\nb# 5\nc## 6\n");
    let found = ["A1", "a1", "B1", "B2", "C42", "C4"].map(|word| vectors.get(word).map(|it| it[0]));
    assert_eq!(
        found,
        [Some(1.0), Some(2.0), Some(3.0), Some(4.0), Some(6.0), None]
    );
}

#[test]
fn a_refusal_says_where_what_and_how_to_mend_it() {
    let word2vec = [b"1 2\na ", bytemuck::cast_slice(&[0.5_f32, -0.25])].concat();
    let endless = vec![b'a'; 2 << 20];
    let cases: [(&[u8], &str); 17] = [
        (
            b"a 1 2\nb 1\n",
            ":2: expected 2 numbers after the word, but found 1",
        ),
        (
            b"a 1 2\n\nb 1 2 3\n",
            ":3: expected 2 numbers after the word, but found 3",
        ),
        (
            b"1 99999999999\na 1\n",
            ":2: expected 99999999999 numbers after the word, but found 1",
        ),
        (b"a 1 x 3\n", ":1: `x` is not a number"),
        (b"a 1 2\nb 1,5 2\n", ":2: `1,5` is not a number"),
        (b"a NaN 2\n", ":1: `NaN` is not a finite number"),
        (b"a 1 1e39\n", ":1: `1e39` is not a finite number"),
        (
            b"3 1\na 1\nb 2\n",
            ": the first line gives the count of words as 3, but it is 2",
        ),
        (
            b"1 1\na 1\nb 2\n",
            ": the first line gives the count of words as 1, but it is 2",
        ),
        (b"", ": holds no vectors"),
        (b"0 300\n", ": holds no vectors"),
        (b"1 0\na\n", ":2: the vectors have no numbers"),
        (b"only words\n", ":1: the vectors have no numbers"),
        (b"a 1\nn\xe9 2\n", ":2: the line is not UTF-8"),
        (&word2vec, ": is a binary file, not text"),
        (
            b"\xba\x16\x4f\x2f\x0c\0\0\0",
            ": is a binary file, not text",
        ),
        (&endless, ":1: the line is longer than 1 MiB"),
    ];
    for (bytes, expected) in cases {
        let (message, error) = with_file(bytes, Vectors::read).unwrap_err();
        assert_eq!(message, expected);
        assert!(error.kind() == ErrorKind::Data && error.hint().is_some());
    }
}

#[test]
fn a_gzip_file_that_was_cut_short_is_refused() {
    let bytes = gzipped("a 1 2\nb 3 4\n");
    let (_, error) = with_file(&bytes[..bytes.len() - 4], Vectors::read).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}

#[test]
fn saving_gives_the_same_bytes_each_time_and_they_open() {
    let text = "z 1 2\n. . 3 4\nné 1 2\nb 5 6\n  7 8\n";
    let bytes = saved(&read(text));
    assert_eq!(bytes, saved(&read(text)));
    assert_eq!(with_file(&bytes, Vectors::open).unwrap(), read(text));
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    let sound = read("a 1 2\nb 3 4\n");
    let bytes = saved(&sound);
    let not_finite = Vectors {
        values: vec![f32::NAN; 4],
        ..sound.clone()
    };
    let too_few_rows = Vectors {
        values: vec![1.0; 2],
        ..sound
    };
    for damaged in [&saved(&not_finite), &saved(&too_few_rows), &bytes[1..]] {
        let (_, error) = with_file(damaged, Vectors::open).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Model);
    }
    for place in 0..bytes.len() {
        assert!(Vectors::from_saved(&bytes[..place]).is_err());
        for byte in [0, b'0', b'\n', 0xff] {
            let mut changed = bytes.clone();
            changed[place] = byte;
            if let Ok(vectors) = Vectors::from_saved(&changed) {
                assert!(
                    vectors
                        .rows
                        .keys()
                        .all(|word| vectors.get(word).unwrap().len() == 2)
                );
            }
        }
    }
}

#[test]
fn a_saved_number_that_has_changed_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vectors");
    std::fs::write(&path, "a 1.5 2.5\n").unwrap();
    Vectors::read(&path).unwrap().save(&path).unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    let place = bytes.windows(4).position(|it| it == 2.5_f32.to_le_bytes());
    bytes[place.unwrap()..][..4].fill(0);
    std::fs::write(&path, bytes).unwrap();
    let message = Vectors::open(&path).unwrap_err().to_string();
    assert!(
        message.ends_with("does not match its checksum"),
        "{message}"
    );
}

#[test]
fn vectors_of_any_scale_become_the_same_and_zeros_stay() {
    let scaled = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Vectors::read(file.path()).unwrap().at_usual_scale().values
    };
    for size in ["0.0625", "8", "1e38"] {
        assert_eq!(
            scaled(&format!("a 0 -{size}\nb 0 0\n")),
            [0.0, -0.8, 0.0, 0.0]
        );
    }
    assert_eq!(scaled("a 0 0\n"), [0.0, 0.0]);
}
