//! The ways that files spell tags: `B-PER`, `b-per`, `B_PER`, `PER-B`, a number, or a part alone.

use std::collections::HashSet;

use super::problems::{Problems, Refusal};
use crate::corpus::keys;
use crate::corpus::{ReadOptions, Scheme, Tag, quoted};
use crate::message::message;

/// The type of entities in a file that tags them `B` and `I`.
const UNNAMED_TYPE: &str = "ENTITY";

/// With BMES's `M` for the middle of an entity, and BMEWO's `W` for a whole one.
const PREFIXES: &str = "BIESLUMW";

/// What programs write for a value that they do not have.
pub const MISSING_VALUES: [&str; 6] = ["nan", "NaN", "None", "null", "NULL", "<NA>"];

fn bad_tag(what: String) -> Refusal {
    let form = "a tag is `O`, or one of `B-`, `I-`, `E-`, `S-`, `L-` and `U-` before a type, as in \
        `B-PER`; if the tags are elsewhere, name their place with ";
    Refusal::new("bad-tag", what, message![form, keys::TAG_COLUMN])
}

/// A tag's prefix, in upper case, and its type.
type Parts<'a> = (char, &'a str);

fn prefix(text: &str) -> Option<char> {
    let letter = text.chars().next().filter(|_| text.len() == 1)?;
    PREFIXES.contains(letter).then_some(letter)
}

fn any_case_prefix(text: &str) -> Option<char> {
    (text.len() == 1).then(|| prefix(&text.to_ascii_uppercase()))?
}

/// A stray no-break space would make a second type that prints like the first.
fn is_legible(name: &str) -> bool {
    let is_hidden = |c: char| {
        (c.is_whitespace() && c != ' ') || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
    };
    !name.is_empty() && !name.starts_with(' ') && !name.contains(is_hidden)
}

/// `B-PER`, `b-per` or `B-Home Town`.
pub fn hyphenated(cell: &str) -> Option<Parts<'_>> {
    let (first, name) = cell.split_once('-')?;
    let letter = match first {
        "b" | "i" | "e" | "s" | "l" | "u" if !name.contains(' ') => any_case_prefix(first),
        _ => prefix(first),
    };
    Some((letter?, name)).filter(|_| is_legible(name))
}

/// `B_PER`, `b:per`, `B.PER`, `B PER`, or with the dash that a word processor makes of a hyphen.
fn punctuated(cell: &str) -> Option<Parts<'_>> {
    let (first, name) = cell.split_once(['_', ':', '.', ' ', '–', '‐', '‑'])?;
    let is_name = name.len() > 1 && is_legible(name) && !name.contains(['.', ' ']);
    Some((any_case_prefix(first)?, name)).filter(|_| is_name)
}

/// `PER-B` or `PER_B`.
fn suffixed(cell: &str) -> Option<Parts<'_>> {
    let (name, last) = cell.rsplit_once(['-', '_'])?;
    Some((any_case_prefix(last)?, name)).filter(|_| is_legible(name))
}

pub fn is_o(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("O")
}

/// In the usual spelling, which words and the names of columns seldom have.
pub fn is_tag(cell: &str) -> bool {
    is_o(cell) || names_a_type(cell)
}

pub fn names_a_type(cell: &str) -> bool {
    hyphenated(cell).is_some()
}

/// In any spelling that has a prefix.
pub fn may_be_tag(cell: &str) -> bool {
    is_tag(cell) || punctuated(cell).or(suffixed(cell)).is_some()
}

/// What a cell would stand for in any spelling, before the file's own is known.
pub fn likely_tag(cell: &str) -> Tag {
    let parts = hyphenated(cell).or(punctuated(cell)).or(suffixed(cell));
    parts.filter(|it| !is_o(it.1)).map_or(Tag::Outside, tag_of)
}

/// What some files have in place of `O`.
pub fn is_blank(cell: &str) -> bool {
    matches!(cell, "" | "_" | "-" | "*" | "0")
}

/// A whole number, which data frames often save as `3.0`.
pub fn whole_number(cell: &str) -> Option<usize> {
    let digits = cell.strip_suffix(".0").unwrap_or(cell);
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

/// The name that `labels` gives a number; anything else as it is.
pub fn named<'a>(cell: &'a str, options: &'a ReadOptions) -> &'a str {
    let name = || options.labels.as_ref()?.get(whole_number(cell)?);
    name().map_or(cell, |name| name.trim())
}

/// Whether a file's types are themselves tags, such as `B-PER`. A lone `B-cell` is not.
pub fn are_tags(types: &HashSet<&str>) -> bool {
    let parts = types.iter().filter_map(|name| hyphenated(name));
    let parts: Vec<Parts> = parts.filter(|it| matches!(it.0, 'B' | 'I')).collect();
    let is_most = parts.len() * 2 >= types.len();
    parts.iter().any(|&(letter, name)| {
        let is_capitals = !name.contains(char::is_lowercase);
        (is_most && (parts.len() > 1 || is_capitals))
            || (is_capitals && types.contains(name))
            || (letter == 'I' && types.contains(&*format!("B-{name}")))
    })
}

/// Whether `O` is one of a file's types, as it is for outcomes beside `P` and `I`.
pub fn o_is_a_type(types: &HashSet<&str>) -> bool {
    types.len() > 1 && types.iter().all(|name| name.len() == 1)
}

/// What one of a file's distinct tags stands for.
#[derive(Clone)]
pub enum Spelt {
    Tag(Tag),
    /// A prefix alone, which takes its type from the word before.
    Continuing(char),
    Bad(Refusal),
}

impl Spelt {
    pub fn after(&self, before: Option<&Tag>) -> Result<Tag, Refusal> {
        match (self, before) {
            (Self::Tag(tag), _) => Ok(tag.clone()),
            (Self::Continuing(letter), Some(Tag::Begin(name) | Tag::Inside(name))) => {
                Ok(tag_of((*letter, name)))
            }
            (Self::Continuing(letter), _) => Err(bad_tag(format!(
                "`{letter}` has no type, and continues no entity"
            ))),
            (Self::Bad(bad), _) => Err(bad.clone()),
        }
    }
}

fn tag_of((letter, name): Parts) -> Tag {
    let name = name.replace(' ', "_");
    match letter {
        'B' => Tag::Begin(name),
        'I' | 'M' => Tag::Inside(name),
        'E' | 'L' => Tag::End(name),
        _ => Tag::Single(name),
    }
}

/// How one file spells its tags. An odd spelling needs the whole file to agree, since one among
/// others is a slip.
struct Spelling<'a> {
    options: &'a ReadOptions,
    /// In order of preference.
    forms: Vec<fn(&str) -> Option<Parts>>,
    types: HashSet<&'a str>,
    has_o: bool,
    /// Then `0` is a tag's number, not a misread `O`.
    has_other_numbers: bool,
    bare: Option<Bare>,
}

/// Tags that lack a part.
#[derive(Clone, Copy)]
enum Bare {
    Types,
    Prefixes,
}

/// What each of a file's distinct tags stands for. `first_line` finds one by its place in `cells`.
pub fn read_tags(
    cells: &[String],
    options: &ReadOptions,
    first_line: impl Fn(usize) -> Option<usize>,
    problems: &mut Problems,
) -> Vec<Spelt> {
    let names: Vec<&str> = cells.iter().map(|cell| named(cell, options)).collect();
    let all_outside = || vec![Spelt::Tag(Tag::Outside); cells.len()];
    let numbers: Option<Vec<usize>> = names.iter().map(|name| whole_number(name)).collect();
    if let (None, Some(highest)) = (&options.labels, numbers.iter().flatten().max()) {
        let what = format!("the tags are numbers, up to {highest}, and need their names");
        let hint = message![
            "list the names in order from 0, as in ",
            keys::LABELS.to(["O", "B-PER", "I-PER"]),
            "; the order differs between data sets, so take it from the file's source",
        ];
        problems.fault("bad-tag", first_line(0), what, hint);
        return all_outside();
    }
    let spelling = Spelling::of(&names, options);
    let is_doubled = |name: &&str| spelling.parts(name).is_some_and(|it| names_a_type(it.1));
    if are_tags(&spelling.types)
        && let Some(place) = names.iter().position(is_doubled)
    {
        let what = format!("{} has a doubled prefix", quoted(names[place]));
        let hint = "labels that were already tags were prefixed again; \
            remove each tag's first prefix, so that `B-I-PER` becomes `I-PER`";
        problems.fault("bad-tag", first_line(place), what, hint);
        return all_outside();
    }
    match spelling.bare {
        Some(Bare::Types) => {
            let what = "its tags have no `B-` or `I-`, so each run of words of one type \
                was read as one entity";
            problems.warn("bare-tags", None, what);
        }
        Some(Bare::Prefixes) => {
            let what = format!("its tags have no type, so each was read as {UNNAMED_TYPE}");
            problems.warn("bare-tags", None, what);
        }
        None => {}
    }
    let read = |(place, name): (usize, &&str)| {
        let spelt = spelling.read(name).unwrap_or_else(Spelt::Bad);
        if let Spelt::Tag(tag) = &spelt
            && let Some(own) = tag.label().filter(|_| name.contains(' '))
            && !matches!(tag, Tag::Inside(_) | Tag::End(_))
        {
            let what = format!("the type of {} was read as {}", quoted(name), quoted(own));
            problems.warn("renamed-type", first_line(place), what);
        }
        spelt
    };
    names.iter().enumerate().map(read).collect()
}

impl<'a> Spelling<'a> {
    fn of(names: &[&'a str], options: &'a ReadOptions) -> Self {
        // `E_MAIL` alone is a type, so a form counts only if some tag has a commoner prefix in it.
        let uses = |form: fn(&str) -> Option<Parts>| {
            let parts = names.iter().filter_map(|name| form(name));
            parts
                .filter(|it| matches!(it.0, 'B' | 'I' | 'S' | 'U'))
                .count()
        };
        let mut forms: Vec<fn(&str) -> Option<Parts>> = vec![hyphenated, punctuated, suffixed];
        let unused = forms.split_off(1).into_iter();
        forms.extend(unused.filter(|&form| uses(form) > 0));
        forms.sort_by_cached_key(|&form| std::cmp::Reverse(uses(form)));
        let mut spelling = Self {
            options,
            forms,
            types: HashSet::new(),
            has_o: names.iter().any(|name| is_o(name)),
            has_other_numbers: names
                .iter()
                .any(|it| whole_number(it).is_some_and(|it| it > 0)),
            bare: None,
        };
        let types = names.iter().filter_map(|name| spelling.parts(name));
        spelling.types = types.map(|(_, name)| name).collect();

        let (outside, others): (Vec<&str>, Vec<&str>) =
            names.iter().partition(|name| spelling.is_outside(name));
        if !others.is_empty() && (!outside.is_empty() || options.scheme == Scheme::Io) {
            let is_prefix = |name: &&str| any_case_prefix(name).is_some();
            // `BPER` beside `IPER` marks edges, which would be lost.
            let all: HashSet<&str> = others.iter().copied().collect();
            let is_glued = |name: &str| {
                name.strip_prefix('I')
                    .is_some_and(|it| all.contains(&*format!("B{it}")))
            };
            let is_type = |name: &&str| {
                name.starts_with(char::is_alphabetic)
                    && is_legible(name)
                    && !is_glued(name)
                    && !name.split(['-', '.', ':']).any(|part| is_prefix(&part))
                    && spelling.parts(name).is_none()
            };
            spelling.bare = if others.iter().all(is_prefix) {
                Some(Bare::Prefixes)
            } else {
                others.iter().all(is_type).then_some(Bare::Types)
            };
        }
        spelling
    }

    fn parts<'b>(&self, name: &'b str) -> Option<Parts<'b>> {
        self.forms.iter().find_map(|form| form(name))
    }

    fn is_outside(&self, name: &str) -> bool {
        match name {
            "O" | "o" | "O-O" => true,
            "0" => !self.has_other_numbers,
            // Beside `O`, a blank says that nobody tagged the word.
            _ if is_blank(name) => !self.has_o && !self.types.is_empty(),
            _ => {
                self.parts(name).is_some_and(|(_, name)| is_o(name))
                    && !(self.has_o && o_is_a_type(&self.types))
            }
        }
    }

    fn read(&self, name: &str) -> Result<Spelt, Refusal> {
        if self.is_outside(name) {
            return Ok(Spelt::Tag(Tag::Outside));
        }
        let parts = match self.bare {
            Some(Bare::Types) => Some(('I', name)),
            Some(Bare::Prefixes) => any_case_prefix(name).map(|it| (it, UNNAMED_TYPE)),
            None => self.parts(name),
        };
        let shown = quoted(name);
        let Some((letter, type_name)) = parts else {
            return match (prefix(name), &self.options.labels) {
                (Some(letter @ ('I' | 'M' | 'E' | 'L')), _) => Ok(Spelt::Continuing(letter)),
                (_, Some(labels)) if whole_number(name).is_some() => Err(Refusal::new(
                    "bad-tag",
                    format!("the tag {name} is past the {} names given", labels.len()),
                    message![keys::LABELS, " needs a name for each number, from 0"],
                )),
                _ => Err(bad_tag(format!("{shown} is not a tag"))),
            };
        };
        let mut after_first = type_name.split(['+', ',', ';', '#', '/', ' ']).skip(1);
        // `I/O` is a type.
        let is_second_tag =
            |part: &str| self.parts(part).is_some() || (part == "O" && type_name != "I/O");
        if type_name.contains('|') || after_first.any(is_second_tag) {
            let hint = "keep one tag a word, or put the inner tags in a column of their own";
            let what = format!("{shown} is two tags on one word");
            return Err(Refusal::new("bad-tag", what, hint));
        }
        if MISSING_VALUES.contains(&type_name)
            || !type_name.contains(char::is_alphanumeric)
            || type_name.starts_with('-')
            || type_name.ends_with([',', ';', '"', '\''])
        {
            return Err(bad_tag(format!("{shown} has no proper type")));
        }
        let scheme = self.options.scheme;
        let usual_letter = match letter {
            'M' => 'I',
            'W' => 'S',
            letter => letter,
        };
        if !scheme.prefixes().contains(&usual_letter) {
            let what = format!("{shown} is not a tag of the {scheme} scheme");
            let hint = message![
                "mend the tag, or name another scheme with ",
                keys::SCHEME,
                "; `auto` reads them all"
            ];
            return Err(Refusal::new("bad-tag", what, hint));
        }
        Ok(Spelt::Tag(tag_of((letter, type_name))))
    }
}
