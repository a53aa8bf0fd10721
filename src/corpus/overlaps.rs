//! Counts the entities that lie inside others, and those that cross.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

use super::{Corpus, Entity};

/// How a corpus's entities overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overlaps {
    /// Entities inside another. Of two over the same words, one counts.
    pub nested: usize,
    /// The longest chain of entities that each hold the next. It is 1 if none is nested.
    pub depth: usize,
    /// Entities that share words with another, where neither holds the other.
    pub crossing: usize,
}

impl Overlaps {
    fn add(&mut self, entities: impl Iterator<Item = Range<usize>>) {
        let mut entities = Vec::from_iter(entities);
        entities.sort_by_key(|entity| (entity.start, Reverse(entity.end)));
        let mut crosses = vec![false; entities.len()];
        // The index and depth of each earlier entity that has not ended yet.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (index, entity) in entities.iter().enumerate() {
            open.retain(|&(earlier, _)| entities[earlier].end > entity.start);
            let mut depth = 1;
            for &(earlier, its_depth) in &open {
                if entities[earlier].end >= entity.end {
                    depth = depth.max(its_depth + 1);
                } else {
                    (crosses[earlier], crosses[index]) = (true, true);
                }
            }
            self.nested += usize::from(depth > 1);
            self.depth = self.depth.max(depth);
            open.push((index, depth));
        }
        self.crossing += crosses.into_iter().filter(|&it| it).count();
    }
}

impl Corpus {
    /// In raw text every gold span counts, whether or not words fit it.
    pub fn overlaps(&self) -> Overlaps {
        let mut overlaps = Overlaps::default();
        for document in &self.documents {
            if let Some(raw) = document.raw_text() {
                overlaps.add(raw.spans().iter().map(|span| span.bytes.clone()));
                continue;
            }
            for sentence in &document.sentences {
                overlaps.add(sentence.entities().iter().map(Entity::words));
            }
        }
        overlaps
    }
}
