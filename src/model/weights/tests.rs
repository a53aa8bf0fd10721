use std::fs;

use super::WeightFile;
use super::pickle::Pickle;
use crate::error::{ErrorKind, Result};
use crate::hub::ModelFiles;
use crate::testing::fixture;

const VIEWS: [&str; 3] = ["views/zip.bin", "views/protocol-4.bin", "views/legacy.bin"];

fn open_bytes(bytes: &[u8]) -> Result<WeightFile> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    WeightFile::open(file.path())
}

fn shape(file: &WeightFile, name: &str) -> Vec<usize> {
    file.contents.tensors[name].shape.clone()
}

#[test]
fn every_format_gives_the_same_weights() {
    let original = WeightFile::open(&fixture("bert/model.safetensors")).unwrap();
    for form in ["bert-old", "bert-legacy", "bert-sharded", "bert-half"] {
        let folder = ModelFiles::local(&fixture(form), &[]).unwrap();
        let open = |name: &String| WeightFile::open(&folder.path(name)).unwrap();
        let shards: Vec<_> = folder.weight_files().unwrap().iter().map(open).collect();
        for name in original.names() {
            let shape = shape(&original, &name);
            let mut expected = original.read(&name, &shape).unwrap();
            let mut saved = name.clone();
            match form {
                "bert-half" => {
                    expected = expected
                        .iter()
                        .map(|&x| half::f16::from_f32(x).to_f32())
                        .collect()
                }
                "bert-sharded" => {}
                _ => {
                    saved = name
                        .replace("Norm.weight", "Norm.gamma")
                        .replace("Norm.bias", "Norm.beta")
                }
            }
            let shard = shards.iter().find(|shard| shard.has(&saved)).unwrap();
            assert_eq!(
                shard.read(&saved, &shape).unwrap(),
                expected,
                "{form}: {name}"
            );
        }
    }
}

#[test]
fn views_follow_their_strides_and_offsets() {
    let views: [(&str, &[usize], &[f32]); 8] = [
        ("offset", &[4], &[20., 21., 22., 23.]),
        (
            "permuted",
            &[2, 2, 2],
            &[1., 9., 13., 21., 2., 10., 14., 22.],
        ),
        ("expanded", &[2, 2], &[5., 6., 5., 6.]),
        ("scalar", &[], &[9.]),
        ("empty", &[0], &[]),
        ("parameter", &[2], &[1., 2.]),
        ("bf16", &[2, 2], &[2., 4., 3., 5.]),
        ("f16", &[2], &[22., 23.]),
    ];
    for path in VIEWS {
        let file = WeightFile::open(&fixture(path)).unwrap();
        for (name, shape, expected) in views {
            assert_eq!(file.read(name, shape).unwrap(), expected, "{path}: {name}");
        }
        assert_eq!(file.names().len(), views.len() + 2);
    }
}

#[test]
fn an_unfit_tensor_is_an_error_only_when_it_is_read() {
    let file = WeightFile::open(&fixture(VIEWS[0])).unwrap();
    for (name, size, cause) in [
        ("flags", 24, "has `flags` as BoolStorage, not F32"),
        ("infinite", 2, "`infinite` holds NaN or infinity"),
        ("offset", 5, "has `offset` of shape [4], not [5]"),
        ("epoch", 1, "has no `epoch`"),
    ] {
        let message = file.read(name, &[size]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_cut_checkpoint_is_called_damaged() {
    for path in VIEWS {
        let whole = fs::read(fixture(path)).unwrap();
        for length in (0..whole.len()).rev().step_by(7) {
            let message = open_bytes(&whole[..length]).err().unwrap().to_string();
            assert!(
                message.contains("is damaged: "),
                "{path} at {length}: {message}"
            );
        }
    }
}

#[test]
fn a_changed_byte_gives_tensors_or_an_error_about_the_model() {
    for path in [VIEWS[0], VIEWS[2]] {
        let whole = fs::read(fixture(path)).unwrap();
        for place in 0..whole.len() {
            let mut bytes = whole.clone();
            bytes[place] ^= 1 << (place % 8);
            let read = open_bytes(&bytes).and_then(|file| {
                let names = ["offset", "permuted", "expanded", "bf16"].into_iter();
                let mut names = names.filter(|name| file.has(name));
                names.try_for_each(|name| file.read(name, &shape(&file, name)).map(drop))
            });
            if let Err(error) = read {
                assert_eq!(error.kind(), ErrorKind::Model, "{path} at {place}: {error}");
            }
        }
    }
}

#[test]
fn a_foreign_archive_is_named_as_such() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive
        .start_file("notes/a.txt", zip::write::SimpleFileOptions::default())
        .unwrap();
    let bytes = archive.finish().unwrap().into_inner();
    let message = open_bytes(&bytes).err().unwrap().to_string();
    assert!(
        message.ends_with("a zip archive, but not one of PyTorch's"),
        "{message}"
    );
}

#[test]
fn a_pickled_call_is_only_recorded() {
    let pickle = Pickle::read(&mut &b"\x80\x02cbuiltins\nprint\nU\x02hi\x85R."[..]).unwrap();
    let (function, arguments) = pickle.call(pickle.root).unwrap();
    assert_eq!(
        (function, pickle.text(arguments[0])),
        ("builtins.print", Some("hi"))
    );
}

#[test]
fn an_ordered_dictionary_from_python_2_has_its_entries() {
    let bytes = b"\x80\x02ccollections\nOrderedDict\n]](U\x01a\x8a\x02\x00\x01ea\x85R.";
    let pickle = Pickle::read(&mut &bytes[..]).unwrap();
    let entries = pickle.entries(pickle.root).into_iter();
    let entries: Vec<_> = entries.map(|(key, id)| (key, pickle.count(id))).collect();
    assert_eq!(entries, [("a", Some(256))]);
}

#[test]
fn a_file_can_be_read_from_another_thread() {
    let file = std::sync::Arc::new(WeightFile::open(&fixture(VIEWS[0])).unwrap());
    let read = std::thread::spawn(move || file.read("scalar", &[]).unwrap());
    assert_eq!(read.join().unwrap(), [9.0]);
}
