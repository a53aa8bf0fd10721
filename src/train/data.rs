//! A run's corpora.

use std::path::PathBuf;

use crate::config::{Config, DataConfig};
use crate::corpus::{Corpus, ReadOptions, Warning, check_corpus, check_splits};
use crate::error::Result;

#[derive(Clone)]
pub struct Data {
    pub train: Corpus,
    pub dev: Option<Corpus>,
    pub test: Option<Corpus>,
}

impl Data {
    /// With no training file named, this is the built-in sample.
    pub fn read(config: &DataConfig) -> Result<Self> {
        let options = config.read_options();
        let read = |path: &Option<PathBuf>| {
            path.as_ref()
                .map(|path| Corpus::read(path, &options))
                .transpose()
        };
        match read(&config.train)? {
            Some(train) => Ok(Self {
                train,
                dev: read(&config.dev)?,
                test: read(&config.test)?,
            }),
            None => Self::sample(),
        }
    }

    fn sample() -> Result<Self> {
        let parse = |split: &str, text| {
            Corpus::parse(
                &format!("sample/{split}.conll"),
                text,
                &ReadOptions::default(),
            )
        };
        Ok(Self {
            train: parse("train", include_str!("../../sample/train.conll"))?,
            dev: Some(parse("dev", include_str!("../../sample/dev.conll"))?),
            test: Some(parse("test", include_str!("../../sample/test.conll"))?),
        })
    }

    pub fn splits(&self) -> impl Iterator<Item = (&'static str, &Corpus)> {
        let splits = [
            ("train", Some(&self.train)),
            ("dev", self.dev.as_ref()),
            ("test", self.test.as_ref()),
        ];
        splits
            .into_iter()
            .filter_map(|(name, corpus)| Some((name, corpus?)))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let own = self.splits().flat_map(|(_, corpus)| check_corpus(corpus));
        own.chain(check_splits(
            &self.train,
            self.dev.as_ref(),
            self.test.as_ref(),
        ))
        .collect()
    }

    /// What is trained on.
    pub(super) fn training(&self, config: &Config) -> impl Iterator<Item = &Corpus> {
        let dev = self.dev.as_ref().filter(|_| config.data.train_on_dev);
        std::iter::once(&self.train).chain(dev)
    }

    /// Dev, unless it is trained on, when its score would mean nothing.
    pub(super) fn held_out_dev(&self, config: &Config) -> Option<&Corpus> {
        self.dev.as_ref().filter(|_| !config.data.train_on_dev)
    }
}
