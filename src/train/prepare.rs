//! Gathering what a run starts from: its head, encoder, word vectors and lexicon.

use std::sync::Arc;

use super::earlier::EarlierTagger;
use super::head::{head_spec, tags};
use super::{Data, Identity, Run, RunFolder, budget, extend};
use crate::backend::Device;
use crate::config::{Config, ContextMode, Head, Kind, Precision, TrainPrecision};
use crate::corpus::{Corpus, Document, summarize};
use crate::encode::{Context, Lexicon, Subworder, Vectors, words_of};
use crate::error::Result;
use crate::hub::{CONFIG, ModelFiles, TOKENIZER};
use crate::model::{BodySpec, EncoderConfig, HeadSpec, KeptWeight, NetworkSpec};
use crate::monitor::Monitor;
use crate::tagger::{Manifest, ModelSpec, TaggerSpec, are_capitals_rare, out_of_reach};

impl Run {
    pub(super) fn prepare(
        config: &Config,
        mut data: Data,
        folder: RunFolder,
        device: &Device,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut config = choose_head(config, &data, monitor);
        let Gathered {
            mut spec,
            encoder_files,
            earlier,
            kept,
        } = gather(&config, &data, monitor)?;
        // A run keeps the tokenizer that it saved, even if its encoder's is read otherwise today.
        if let Some(subworder) = &mut spec.subworder
            && RunFolder::has_checkpoint(folder.path())
            && let Ok(saved) = ModelFiles::local(folder.path(), &[TOKENIZER])
        {
            *subworder = Subworder::load(&saved, config.model.leading_space)?;
        }
        // A run that began in a named precision keeps it, even if the default has changed since.
        if config.train.precision == TrainPrecision::Auto
            && RunFolder::has_work(folder.path())
            && let Some(saved) = RunFolder::saved_config(folder.path())?
        {
            config.train.precision = saved.train.precision;
        }
        let precision = match (config.train.precision, spec.encoder()) {
            (TrainPrecision::Bf16, _) => device.grant(Precision::Bf16, monitor)?,
            (TrainPrecision::Auto, Some(encoder)) => device.faster_float(encoder.info.width),
            (TrainPrecision::F32, _) | (TrainPrecision::Auto, None) => Precision::F32,
        };
        // A run keeps what was chosen for it, even if the rules have changed since.
        let begun = RunFolder::saved_identity(folder.path())?;
        let asked = match &begun {
            Some(begun) => begun.fill(&config)?,
            None => config,
        };
        let config = budget::choose(&asked, &data, &spec)?;
        if let Some(line) = budget::describe(&asked.train, &config.train) {
            monitor.note(line);
        }
        let identity = Identity::new(&config, &data, encoder_files.as_ref())?;
        let identity = identity.noting_choices(&asked, begun.as_ref());

        let extended = earlier.filter(|_| config.train.extend);
        let documents = Vec::from_iter(data.training(&config).flat_map(|it| &it.documents));
        let unannotated = extended
            .as_ref()
            .map(|it| extend::unannotated(it, documents.iter().copied()));
        let applies = |&it: &f64| it > 0.0 && config.depends_on("train.threshold");
        spec.manifest.threshold = config.train.threshold.filter(applies);
        spec.manifest.lowers_capitals = reads_lower_case_better(&config, &documents);
        if let Some(old) = extended.and_then(|it| it.manifest) {
            spec.manifest.lowers_capitals &= old.lowers_capitals;
            data.adopt_splitter(old.splitter, &config);
            spec.manifest.splitter = data.splitter.clone();
        }
        Ok(Self {
            identity,
            kept,
            unannotated: unannotated.unwrap_or_default(),
            config,
            precision,
            data,
            encoder_files,
            spec,
            folder,
            monitor: monitor.clone(),
        })
    }
}

/// Whether the model will tag a text better in lower case than in capitals.
fn reads_lower_case_better(config: &Config, training: &[&Document]) -> bool {
    config.model.kind == Kind::Finetune
        && config.train.case_augmentation > 0.0
        && are_capitals_rare(&words_of(training.iter().copied()))
}

pub fn check_device(config: &Config, device: &Device) -> Result<()> {
    match config.train.precision {
        TrainPrecision::Bf16 => device.check_precision(Precision::Bf16),
        TrainPrecision::Auto | TrainPrecision::F32 => Ok(()),
    }
}

/// What `config.json` alone can tell, so that an unfit encoder is refused before its download.
pub fn check_encoder(config: &Config, monitor: &Monitor) -> Result<EncoderConfig> {
    let described = ModelFiles::find(&config.model.encoder, &[CONFIG], monitor)?;
    let encoder = EncoderConfig::read(&described.path(CONFIG))?;
    Context::new(&config.context, encoder.info.max_subwords)?;
    Ok(encoder)
}

/// Finds, downloads and reads all that a run would, short of its weights' values.
pub fn check_run(config: &Config, data: &Data, monitor: &Monitor) -> Result<Identity> {
    let config = &choose_head(config, data, monitor);
    let gathered = gather(config, data, monitor)?;
    Identity::new(config, data, gathered.encoder_files.as_ref())
}

/// The settings with `auto` replaced by a head, so that the run's record and model name theirs.
fn choose_head(config: &Config, data: &Data, monitor: &Monitor) -> Config {
    let chosen = config.with_head(data.nesting.head());
    if chosen.model.head == Head::Span && config.model.head == Head::Auto {
        monitor.note(data.nesting.reason());
    }
    chosen
}

struct Gathered {
    spec: TaggerSpec,
    encoder_files: Option<ModelFiles>,
    /// The encoder, if it is a tagger and is fine-tuned.
    earlier: Option<EarlierTagger>,
    kept: Vec<KeptWeight>,
}

fn gather(config: &Config, data: &Data, monitor: &Monitor) -> Result<Gathered> {
    let model = &config.model;
    let words = || {
        let sentences = data.training(config).flat_map(Corpus::sentences);
        sentences
            .flat_map(|sentence| sentence.words())
            .map(|word| &*word.text)
    };
    let vectors = model.vectors.as_deref().map(Vectors::read).transpose()?;
    let vectors = vectors.map(Vectors::at_usual_scale).map(Arc::new);
    if let Some(vectors) = &vectors {
        report_coverage(vectors, words(), monitor);
    }

    let mut encoder_files = None;
    let mut encoder = || -> Result<_> {
        let mut encoder = check_encoder(config, monitor)?;
        encoder_files = Some(match config.train.extend {
            true => extend::find(&model.encoder, monitor)?.0,
            false => ModelFiles::find_model(&model.encoder, monitor)?,
        });
        if let Some(rate) = model.dropout {
            encoder.info.classifier_dropout = rate as f32;
        }
        Ok(encoder)
    };
    let body = match model.kind {
        Kind::Finetune => Some(BodySpec::Finetune(encoder()?)),
        Kind::Features => Some(BodySpec::Features(encoder()?)),
        Kind::BilstmCrf => Some(BodySpec::BilstmCrf(Arc::new(Lexicon::learn(words())))),
        Kind::FeatureCrf | Kind::Dictionary => None,
    };
    let earlier = match (&body, &encoder_files) {
        (Some(BodySpec::Finetune(encoder)), Some(files)) => {
            EarlierTagger::of_encoder(encoder, files)?
        }
        _ => None,
    };
    let (head, model) = match body {
        Some(body) => {
            let head = head_spec(config, data, earlier.as_ref())?;
            let network = NetworkSpec {
                model: model.clone(),
                body,
                vectors,
                head: head.clone(),
            };
            (head, ModelSpec::Network(network))
        }
        None => {
            let tags = tags(config, data, None);
            (HeadSpec::Softmax(tags.clone()), ModelSpec::Baseline(tags))
        }
    };
    let mut spec = TaggerSpec {
        manifest: Manifest::new(config, &head, data.splitter.clone()),
        model,
        subworder: None,
    };
    let mut kept = Vec::new();
    if let Some(files) = &encoder_files {
        spec.subworder = spec.read_tokenizer(files)?;
        if let Some((earlier, network)) = earlier.as_ref().zip(spec.network()) {
            kept = earlier.hand_down(network, config, files, monitor)?;
        }
    }
    report_limits(&spec, data, monitor)?;
    let stood_in = earlier
        .as_ref()
        .filter(|_| config.train.extend)
        .map(EarlierTagger::types);
    monitor.warn_of(data.partly_annotated(config, &stood_in.unwrap_or_default()));
    Ok(Gathered {
        spec,
        encoder_files,
        earlier,
        kept,
    })
}

/// Warns of entities that the model cannot find, and of documents that it cannot read at once.
fn report_limits(spec: &TaggerSpec, data: &Data, monitor: &Monitor) -> Result<()> {
    let reads_documents = spec.manifest.context.mode == ContextMode::Document;
    let encoder = spec.encoder().filter(|_| reads_documents);
    for (_, corpus) in data.splits() {
        monitor.warn_of(out_of_reach(corpus, spec.manifest.spans));
        if let Some((encoder, subworder)) = encoder.zip(spec.subworder.as_ref()) {
            let too_long = subworder.long_documents(corpus, encoder.info.max_subwords)?;
            monitor.warn_of(summarize(&too_long));
        }
    }
    Ok(())
}

fn report_coverage<'a>(vectors: &Vectors, words: impl Iterator<Item = &'a str>, monitor: &Monitor) {
    let (found, all) = words.fold((0, 0), |(found, all), word| {
        (found + usize::from(vectors.get(word).is_some()), all + 1)
    });
    let percent = 100.0 * found as f64 / all.max(1) as f64;
    monitor.note(format!(
        "Word vectors: {} wide, for {percent:.1}% of the training words",
        vectors.width()
    ));
    if percent < 50.0 {
        monitor.warn("most training words have no vector; are the vectors for another language?");
    }
}
