//! Files that do not hold the model that they should.

use std::fs;
use std::path::Path;

use burn::backend::NdArray;
use serde_json::{Value, json};

use crate::backend::to_host;

use crate::encode::TagSet;
use crate::error::Result;
use crate::model::{
    EncoderConfig, HeadSpec, Loader, NamedTensor, Network, NetworkSpec, Start, WeightFile,
};
use crate::seed::Seed;
use crate::testing::{Tiny, fixture};

/// Loads the tiny model for new tags, after changing its config and tensors.
fn load_changed(
    seed: u64,
    change: impl FnOnce(&mut Value, &mut Vec<NamedTensor<NdArray>>),
) -> Result<Network<NdArray>> {
    let (folder, device) = (tempfile::tempdir().unwrap(), Default::default());
    let mut config = crate::files::read_json(&fixture("softmax/config.json"))?;
    let mut tensors = Tiny::new("softmax", &[]).network(&device).tensors();
    change(&mut config, &mut tensors);
    let [config_path, weights_path] = ["c", "w"].map(|name| folder.path().join(name));
    crate::files::write_json(&config_path, &config)?;
    WeightFile::write(&weights_path, &tensors, ["format", "pt"])?;
    let (config, weights) = (
        EncoderConfig::read(&config_path)?,
        [WeightFile::open(&weights_path)?],
    );
    let (tags, start) = (
        TagSet::of_types(["DRUG".to_owned()]),
        Start::Pretrained(Seed::new(seed)),
    );
    let spec = NetworkSpec {
        head: HeadSpec::Crf(tags),
        ..Tiny::new("crf", &[]).with_encoder(config)
    };
    Network::load(Loader::new(&weights, &device), &spec, start)
}

#[track_caller]
fn assert_refused(change: impl FnOnce(&mut Value, &mut Vec<NamedTensor<NdArray>>), cause: &str) {
    let message = load_changed(0, change).unwrap_err().to_string();
    assert!(message.ends_with(cause), "{message}");
}

fn values(network: &Network<NdArray>) -> Vec<Vec<f32>> {
    network
        .tensors()
        .into_iter()
        .map(|tensor| to_host(tensor.values))
        .collect()
}

#[test]
fn a_missing_misshapen_stray_or_infinite_weight_is_named() {
    let name = "model.layers.1.mlp.Wi.weight";
    assert_refused(
        |_, tensors| tensors.retain(|tensor| tensor.name != name),
        &format!("has no `{name}`"),
    );
    assert_refused(
        |config, _| config["intermediate_size"] = json!(40),
        "has `model.layers.0.mlp.Wi.weight` of shape [96, 32], not [80, 32]",
    );
    assert_refused(
        |_, tensors| {
            tensors.push(NamedTensor {
                name: "model.layers.3.attn.Wo.weight".into(),
                ..tensors[1].clone()
            })
        },
        "has `model.layers.3.attn.Wo.weight`, which config.json has no place for",
    );
    assert_refused(
        |_, tensors| tensors[1].values = tensors[1].values.clone() / 0.0,
        "`model.embeddings.norm.weight` holds NaN or infinity",
    );
}

#[test]
fn a_config_that_would_be_misread_is_refused() {
    for (key, value, cause) in [
        (
            "model_type",
            json!("gpt2"),
            "model_type \"gpt2\" is not supported",
        ),
        (
            "hidden_activation",
            json!("silu"),
            "only the activation `gelu` is supported",
        ),
        (
            "rope_scaling",
            json!({"rope_type": "yarn"}),
            "scaled RoPE is not supported",
        ),
        (
            "num_attention_heads",
            json!(0),
            "a size is 0, or beyond reason",
        ),
        (
            "num_attention_heads",
            json!(5),
            "does not divide into heads of even width",
        ),
        (
            "layer_types",
            json!(["full_attention"]),
            "attention for each layer",
        ),
    ] {
        assert_refused(|config, _| config[key] = value, cause);
    }
}

#[test]
fn a_bare_encoder_loads_and_gets_a_head() {
    let bare = load_changed(0, |_, tensors| {
        tensors.retain_mut(|tensor| {
            let name = tensor.name.strip_prefix("model.").map(str::to_owned);
            name.map(|name| tensor.name = name).is_some()
        });
    });
    let (bare, whole) = (
        values(&bare.unwrap()),
        values(&load_changed(0, |_, _| {}).unwrap()),
    );
    assert_eq!((bare.len(), &bare[..20]), (whole.len(), &whole[..20]));
}

/// Burn's lazy parameters give a module's clones different random weights.
#[test]
fn new_weights_depend_on_the_seed_alone() {
    let load = |seed| load_changed(seed, |_, _| {}).unwrap();
    let network = load(1);
    assert_eq!(values(&network.clone()), values(&network));
    assert_eq!(values(&load(1)), values(&network));
    assert_ne!(values(&load(2)), values(&network));
}

#[test]
fn a_cut_or_foreign_file_is_called_damaged() {
    let whole = fs::read(fixture("softmax/model.safetensors")).unwrap();
    let pointer = b"version https://git-lfs.github.com/spec/v1";
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [
        &whole[..whole.len() - 1],
        &whole[..40],
        &whole[1..],
        pointer,
        b"",
    ] {
        fs::write(file.path(), bytes).unwrap();
        let message = WeightFile::open(file.path()).err().unwrap().to_string();
        assert!(message.contains("is damaged: "), "{message}");
    }
}

#[test]
fn half_precision_weights_are_widened() {
    use safetensors::{Dtype, tensor::TensorView};
    let file = tempfile::NamedTempFile::new().unwrap();
    let view = |dtype, bytes| TensorView::new(dtype, vec![1], bytes).unwrap();
    let tensors = [
        ("f16", view(Dtype::F16, &[0x00, 0x3E])),
        ("bf16", view(Dtype::BF16, &[0xC0, 0x3F])),
    ];
    safetensors::serialize_to_file(tensors, None, file.path()).unwrap();
    let weights = WeightFile::open(Path::new(file.path())).unwrap();
    assert_eq!(
        ["f16", "bf16"].map(|name| weights.read(name, &[1]).unwrap()),
        [[1.5], [1.5]]
    );
}
