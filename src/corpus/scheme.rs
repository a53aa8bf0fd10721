//! Tagging schemes: which tags each has, and how each spells an entity.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Entity, Tag, entities_from_tags};
use crate::error::{Error, ErrorKind};

/// How tags spell entities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// Whichever scheme the tags fit best.
    #[default]
    Auto,
    /// `I-` alone, so that adjacent entities of one type merge.
    Io,
    /// `B-` only where an entity directly follows another of its type.
    Iob1,
    /// `B-` starts every entity.
    Iob2,
    /// `B-`, `I-`, `E-`, and `S-` for an entity of one word.
    Bioes,
    /// `B-`, `I-`, `L-`, and `U-` for an entity of one word.
    Bilou,
}

impl Scheme {
    /// The letters that a tag may start with.
    pub(super) fn prefixes(self) -> &'static [char] {
        match self {
            Self::Auto => &['O', 'B', 'I', 'E', 'S', 'L', 'U'],
            Self::Io => &['O', 'I'],
            Self::Iob1 | Self::Iob2 => &['O', 'B', 'I'],
            Self::Bioes => &['O', 'B', 'I', 'E', 'S'],
            Self::Bilou => &['O', 'B', 'I', 'L', 'U'],
        }
    }

    /// The scheme in which the most entities are well formed; IOB2 on a tie.
    /// IO is a case of IOB1, and BILOU parses to the same tags as BIOES.
    pub(crate) fn detect<'a>(sentences: impl Iterator<Item = &'a [Tag]>) -> Self {
        // `max_by_key` keeps the last of equals.
        let mut votes = [(Self::Iob1, 0_usize), (Self::Bioes, 0), (Self::Iob2, 0)];
        for tags in sentences {
            for entity in entities_from_tags(tags) {
                for (scheme, count) in &mut votes {
                    *count += usize::from(scheme.is_well_formed(&entity, tags));
                }
            }
        }
        let best = votes.into_iter().max_by_key(|&(_, count)| count);
        best.map_or(Self::Iob2, |(scheme, _)| scheme)
    }

    /// Whether `entity`, which [`entities_from_tags`] found in `tags`, is spelt as this scheme
    /// spells it. Its inner tags are always `I-`, so the two ends decide.
    pub(crate) fn is_well_formed(self, entity: &Entity, tags: &[Tag]) -> bool {
        use Tag::{Begin, End, Inside, Single};

        let ends = (&tags[entity.start], &tags[entity.end - 1]);
        match self {
            Self::Auto => true,
            Self::Io => matches!(ends, (Inside(_), Inside(_))),
            Self::Iob1 => {
                let before = tags[..entity.start].last().and_then(Tag::label);
                let needs_begin = before == Some(entity.label.as_str());
                let scheme = if needs_begin { Self::Iob2 } else { Self::Io };
                scheme.is_well_formed(entity, tags)
            }
            Self::Iob2 => matches!(ends, (Begin(_), Begin(_) | Inside(_))),
            Self::Bioes | Self::Bilou => matches!(ends, (Single(_), _) | (Begin(_), End(_))),
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Io => "io",
            Self::Iob1 => "iob1",
            Self::Iob2 => "iob2",
            Self::Bioes => "bioes",
            Self::Bilou => "bilou",
        })
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let all = [
            Self::Auto,
            Self::Io,
            Self::Iob1,
            Self::Iob2,
            Self::Bioes,
            Self::Bilou,
        ];
        let named = |scheme: &Self| scheme.to_string().eq_ignore_ascii_case(name);
        all.into_iter().find(named).ok_or_else(|| {
            let names = all.map(|scheme| scheme.to_string()).join(", ");
            let message = format!("unknown scheme `{name}`; the schemes are {names}");
            Error::new(ErrorKind::Settings, message)
        })
    }
}
