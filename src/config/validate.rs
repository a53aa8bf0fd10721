//! Settings that are out of range, or at odds with each other.

use super::{Config, ContextMode, Head, Keep, Pooling, Schedule, Spelling, Unit};
use crate::error::{Error, ErrorKind, Result};

impl Config {
    pub fn validate(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_kind()?;
        self.check_agreement()
    }

    fn check_ranges(&self) -> Result<()> {
        type Rule = (fn(f64) -> bool, &'static str);
        const POSITIVE: Rule = (|value| value > 0.0, "above 0");
        const NOT_NEGATIVE: Rule = (|value| value >= 0.0, "0 or more");
        const SHARE: Rule = (
            |value| (0.0..1.0).contains(&value),
            "at least 0 and below 1",
        );
        const WIDTH: Rule = (|value| (1.0..=8192.0).contains(&value), "from 1 to 8192");
        let rules: [(&str, Rule); 32] = [
            ("data.folds", (|value| value >= 2.0, "2 or more")),
            (
                "data.dev_share",
                (|value| value > 0.0 && value < 1.0, "above 0 and below 1"),
            ),
            ("model.dropout", SHARE),
            ("model.word_dropout", SHARE),
            ("model.lstm_width", WIDTH),
            ("model.word_width", WIDTH),
            ("model.char_width", WIDTH),
            (
                "model.max_span_words",
                (|value| (1.0..=1024.0).contains(&value), "from 1 to 1024"),
            ),
            ("train.span_lr", POSITIVE),
            ("train.min_lr", NOT_NEGATIVE),
            ("train.l1", NOT_NEGATIVE),
            ("train.l2", NOT_NEGATIVE),
            ("train.iterations", POSITIVE),
            ("context.max_subwords", (|value| value >= 8.0, "8 or more")),
            (
                "train.epochs",
                (|value| (1.0..=1000.0).contains(&value), "from 1 to 1000"),
            ),
            ("train.batch_words", POSITIVE),
            ("train.batch_size", POSITIVE),
            ("train.max_batch_subwords", POSITIVE),
            ("train.lr", POSITIVE),
            ("train.head_lr_factor", POSITIVE),
            ("train.crf_lr", NOT_NEGATIVE),
            ("train.weight_decay", NOT_NEGATIVE),
            (
                "train.warmup",
                (SHARE.0, "a share of all steps, at least 0 and below 1"),
            ),
            ("train.clip", (POSITIVE.0, "above 0, or none")),
            ("train.label_smoothing", SHARE),
            ("train.context_dropout", SHARE),
            ("train.case_augmentation", SHARE),
            ("train.mention_replacement", SHARE),
            ("train.threshold", SHARE),
            ("train.dev_every", POSITIVE),
            ("train.patience", (POSITIVE.0, "above 0, or none")),
            ("train.checkpoint_minutes", NOT_NEGATIVE),
        ];
        let values = super::flatten(&self.to_json());
        for (key, (holds, range)) in rules {
            if let Some(value) = values[key].as_f64().filter(|&value| !holds(value)) {
                let message = format!("`{key}` is {value}, and must be {range}");
                return Err(Error::new(ErrorKind::Settings, message));
            }
        }
        Ok(())
    }

    fn check_agreement(&self) -> Result<()> {
        let Self {
            data,
            model,
            context,
            train,
            ..
        } = self;
        let conflicts = [
            (
                model.head == Head::Crf && train.label_smoothing > 0.0,
                "label smoothing is not defined for a CRF",
                "set train.label_smoothing=0, or model.head=softmax",
            ),
            (
                model.head != Head::Crf && model.crf_over == Unit::Subwords,
                "`model.crf_over` is subwords, but the head is not a CRF",
                "set model.head=crf, or model.crf_over=words",
            ),
            (
                model.crf_over == Unit::Subwords
                    && (model.pooling != Pooling::First
                        || model.vectors.is_some()
                        || model.tags != Spelling::Iob2),
                "`model.crf_over` is subwords, but pooling, word vectors and BIOES tags are for whole words",
                "set model.crf_over=words, or leave model.pooling, model.vectors and model.tags unset",
            ),
            (
                train.schedule == Schedule::Anneal && train.lr.is_none_or(|lr| lr < train.min_lr),
                "`train.lr` is unset or below `train.min_lr`, where annealing ends",
                "lower train.min_lr, or raise train.lr",
            ),
            (
                context.cross_documents && context.mode != ContextMode::Window,
                "`context.cross_documents` applies only to windows",
                "set context.mode=window, or context.cross_documents=false",
            ),
            (
                train.dev_every.is_some_and(|epochs| epochs > 1) && train.needs_every_dev_score(),
                "`train.patience` and annealing need dev's score after every epoch",
                "set train.dev_every=1",
            ),
            (
                train.extend && data.train.is_none(),
                "there is no data to extend the model with",
                "name the training data",
            ),
            (
                [&data.train, &data.dev, &data.test]
                    .into_iter()
                    .flatten()
                    .any(|paths| paths.is_empty()),
                "a split's list of files is empty",
                "name a file, or write none",
            ),
            (
                train.patience.is_some() && train.keep == Keep::Last,
                "`train.patience` waits for a better epoch, but `train.keep` is last",
                "set train.patience=none, or train.keep=best",
            ),
            (
                data.train.is_none() && (data.dev.is_some() || data.test.is_some()),
                "there is a dev or test file, but no training file",
                "set data.train=FILE",
            ),
            (
                data.dev_share.is_some() && data.train.is_none(),
                "`data.dev_share` is set, but there is no training file",
                "set data.train=FILE",
            ),
            (
                data.dev_share.is_some() && data.dev.is_some(),
                "`data.dev_share` is set, and there is a dev file too",
                "set data.dev=none, or data.dev_share=none",
            ),
            (
                data.fold.or(data.folds).is_some()
                    && !data
                        .fold
                        .zip(data.folds)
                        .is_some_and(|(fold, folds)| (1..=folds).contains(&fold)),
                "`data.fold` is not one of `data.folds` folds",
                "set both, such as data.folds=5 and data.fold=1",
            ),
            (
                data.folds.is_some() && data.test.is_some(),
                "a fold is the test set, and there is a test file too",
                "set data.test=none",
            ),
            (
                data.train_on_dev && data.dev_share.is_some(),
                "`data.dev_share` holds out what `data.train_on_dev` would put back",
                "leave out both",
            ),
            (
                data.train_on_dev && data.train.is_some() && data.dev.is_none(),
                "`data.train_on_dev` is set, but there is no dev file",
                "set data.dev=FILE",
            ),
        ];
        match conflicts.into_iter().find(|(holds, ..)| *holds) {
            Some((_, what, mend)) => Err(Error::new(ErrorKind::Settings, what).with_hint(mend)),
            None => Ok(()),
        }
    }
}
