//! The ways that files spell tags: `B-PER`, `b-per`, a number, `PER` alone, or `B` alone.

use crate::corpus::{ReadOptions, Scheme, Tag, quoted};

/// The type of entities in a file that tags them `B` and `I`.
const UNNAMED_TYPE: &str = "ENTITY";

const TAG_HINT: &str = "a tag is `O`, or one of `B-`, `I-`, `E-`, `S-`, `L-` and `U-` before a \
    type, as in `B-PER`; if the tags are elsewhere, name their place with `--tag-column`";

/// `O` or a prefix and a type. The `O` or the prefix may be in lower case.
pub fn plain_tag(cell: &str) -> Option<Tag> {
    let (first, rest) = cell.split_at_checked(1)?;
    if !(rest.is_empty() || rest.starts_with('-')) {
        return None;
    }
    (first.to_ascii_uppercase() + rest).parse().ok()
}

pub fn is_tag(cell: &str) -> bool {
    plain_tag(cell).is_some()
}

pub fn names_a_type(cell: &str) -> bool {
    cell.len() > 1 && is_tag(cell)
}

/// A whole number, which data frames often save as `3.0`.
pub fn whole_number(cell: &str) -> Option<usize> {
    let digits = cell.strip_suffix(".0").unwrap_or(cell);
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

/// What is wrong with a tag, and how to mend it.
pub type BadTag = (String, &'static str);

/// How one file spells its tags.
pub struct Spelling<'a> {
    options: &'a ReadOptions,
    pub bare: Option<Bare>,
}

/// Tags that lack a part.
#[derive(Clone, Copy)]
pub enum Bare {
    Types,
    Prefixes,
}

impl Bare {
    pub fn reading(self) -> String {
        match self {
            Self::Types => "its tags have no `B-` or `I-`, so each run of words of one type \
                was read as one entity"
                .to_owned(),
            Self::Prefixes => format!("its tags have no type, so each was read as {UNNAMED_TYPE}"),
        }
    }
}

impl<'a> Spelling<'a> {
    /// `cells`: each distinct tag of the file. Bare tags need the whole file to agree, since one
    /// among others is a slip.
    pub fn of(cells: &[String], options: &'a ReadOptions) -> Self {
        let names: Vec<&str> = cells.iter().map(|cell| named(cell, options)).collect();
        let (outside, others): (Vec<&str>, Vec<&str>) = names
            .iter()
            .partition(|name| name.eq_ignore_ascii_case("O"));
        let is_prefix = |name: &str| name.len() == 1 && is_tag(&format!("{name}-X"));
        // `B_PER` and `PER-B` mark edges, which would be lost.
        let marks_edges = |name: &str| {
            let mut parts = name.split(['-', '_', '.', ':']);
            parts.next().is_some_and(is_prefix) || parts.next_back().is_some_and(is_prefix)
        };
        let is_type = |name: &&str| name.starts_with(char::is_alphabetic) && !marks_edges(name);
        let bare = if others.is_empty() || (outside.is_empty() && options.scheme != Scheme::Io) {
            None
        } else if others.iter().all(|name| is_prefix(name)) {
            Some(Bare::Prefixes)
        } else {
            others.iter().all(is_type).then_some(Bare::Types)
        };
        Self { options, bare }
    }

    pub fn tag(&self, cell: &str) -> Result<Tag, BadTag> {
        let name = named(cell, self.options);
        let spelt = match self.bare {
            _ if is_tag(name) => name.to_owned(),
            Some(Bare::Types) => format!("I-{name}"),
            Some(Bare::Prefixes) => format!("{name}-{UNNAMED_TYPE}"),
            None => name.to_owned(),
        };
        let scheme = self.options.scheme;
        match (plain_tag(&spelt), &self.options.labels) {
            (Some(tag), _) if spelt.to_uppercase().starts_with(scheme.prefixes()) => Ok(tag),
            (Some(_), _) => Err((
                format!("{} is not a tag of the {scheme} scheme", quoted(name)),
                "mend the tag, or name another scheme with `--scheme` or `data.scheme`; \
                 `auto` reads them all",
            )),
            (None, Some(labels)) if whole_number(name).is_some() => Err((
                format!("the tag {name} is past the {} names given", labels.len()),
                "`--labels` needs a name for each number, from 0",
            )),
            (None, _) => Err((format!("{} is not a tag", quoted(name)), TAG_HINT)),
        }
    }
}

/// The name that `labels` gives a number; anything else as it is.
pub fn named<'a>(cell: &'a str, options: &'a ReadOptions) -> &'a str {
    let name = || options.labels.as_ref()?.get(whole_number(cell)?);
    name().map_or(cell, |name| name.trim())
}
