//! Makes a dev or test set from part of a training set.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

use super::{Corpus, counted};
use crate::error::{Error, ErrorKind, Result};

impl Corpus {
    /// Train and dev, where dev is a random `share` of the documents. Whole documents move, or
    /// context would carry dev's text into training. Each part gets at least one, and keeps the
    /// order of the file. The reader's warnings stay with train.
    pub fn hold_out(self, share: f64, seed: u64) -> Result<(Self, Self)> {
        if !(share > 0.0 && share < 1.0) {
            let message = format!("`data.dev_share` is {share}, but must be between 0 and 1");
            return Err(Error::new(ErrorKind::Settings, message));
        }
        let count = self.documents.len();
        if count < 2 {
            let message = format!("{}: is one document, so none can be held out", self.name);
            return Err(Error::new(ErrorKind::Data, message)
                .with_hint("name a dev file with `data.dev`, or mark where its documents begin"));
        }
        let mut is_dev = vec![false; count];
        is_dev[..((share * count as f64).round() as usize).clamp(1, count - 1)].fill(true);
        is_dev.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        Ok(self.divide(is_dev, "held out"))
    }

    /// Train and test, where test is part `fold`, from 1, of `folds`. The parts are the same for
    /// every run, whatever its seed.
    pub fn fold(self, fold: usize, folds: usize) -> Result<(Self, Self)> {
        let count = self.documents.len();
        if count < folds {
            let documents = counted(count, "document");
            let message = format!("{}: has {documents}, too few for {folds} folds", self.name);
            return Err(Error::new(ErrorKind::Data, message)
                .with_hint("ask for fewer folds, or mark where its documents begin"));
        }
        let mut is_test = Vec::from_iter((0..count).map(|at| at % folds + 1 == fold));
        is_test.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        Ok(self.divide(is_test, &format!("fold {fold}")))
    }

    fn divide(mut self, is_taken: Vec<bool>, part: &str) -> (Self, Self) {
        let mut taken = Self {
            name: format!("{} ({part})", self.name),
            documents: Vec::new(),
            documents_known: self.documents_known,
            warnings: Vec::new(),
        };
        for (mut document, is_taken) in std::mem::take(&mut self.documents)
            .into_iter()
            .zip(is_taken)
        {
            if is_taken {
                document.file.get_or_insert_with(|| self.name.clone());
                taken.documents.push(document);
            } else {
                self.documents.push(document);
            }
        }
        (self, taken)
    }
}
