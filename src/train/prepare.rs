//! Gathering what a run starts from: its tags, encoder, word vectors and lexicon.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::record::Identity;
use super::{Data, Run, RunFolder};
use crate::config::{Config, ContextMode, Kind};
use crate::corpus::{Corpus, summarize};
use crate::encode::{Lexicon, TagSet, Vectors};
use crate::error::Result;
use crate::hub::{CONFIG, ModelFiles};
use crate::model::EncoderConfig;
use crate::monitor::Monitor;
use crate::tagger::{Blueprint, Manifest};

impl Run {
    pub(super) fn prepare(
        config: &Config,
        data: Data,
        folder: RunFolder,
        monitor: &Monitor,
    ) -> Result<Self> {
        let model = &config.model;
        let types = data
            .training(config)
            .flat_map(|corpus| corpus.entity_counts().into_keys());
        let mut tags = TagSet::spelt(types.collect::<BTreeSet<_>>(), model.tags);
        let words = || {
            let sentences = data.training(config).flat_map(Corpus::sentences);
            sentences
                .flat_map(|sentence| sentence.words())
                .map(|word| &*word.text)
        };
        let vectors = model.vectors.as_deref().map(Vectors::read).transpose()?;
        if let Some(vectors) = &vectors {
            report_coverage(vectors, words(), monitor);
        }

        let mut encoder_files = None;
        if model.kind.has_encoder() {
            // The small file comes first, so that an unsupported model is refused before its download.
            let described = ModelFiles::find(&model.encoder, &[CONFIG], monitor)?;
            let known = EncoderConfig::read(&described.path(CONFIG))?.tags();
            // A classifier for the same tags is worth keeping, whatever their order.
            tags = known
                .filter(|known| known.has_same_tags(&tags))
                .unwrap_or(tags);
            encoder_files = Some(ModelFiles::find_model(&model.encoder, monitor)?);
        }
        let manifest = Manifest::new(config, &tags, data.splitter.clone());
        let mut blueprint = Blueprint::new(manifest, tags, encoder_files.as_ref())?;
        blueprint.design.vectors = vectors.map(Arc::new);
        blueprint.design.lexicon =
            (model.kind == Kind::BilstmCrf).then(|| Arc::new(Lexicon::learn(words())));
        blueprint.context()?;

        if let (Some(encoder), Some(subworder)) =
            (&mut blueprint.design.encoder, &blueprint.subworder)
        {
            let outline = &mut encoder.outline;
            for (_, corpus) in data
                .splits()
                .filter(|_| config.context.mode == ContextMode::Document)
            {
                let too_long = subworder.long_documents(corpus, outline.max_subwords)?;
                summarize(&too_long)
                    .iter()
                    .for_each(|warning| monitor.warn(warning));
            }
            if let Some(rate) = model.dropout {
                outline.classifier_dropout = rate as f32;
            }
        }
        Ok(Self {
            config: config.clone(),
            identity: Identity::new(config, &data, encoder_files.as_ref())?,
            data,
            encoder_files,
            blueprint,
            folder,
            monitor: monitor.clone(),
        })
    }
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
