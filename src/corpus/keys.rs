//! The settings that messages about a corpus name.

use crate::message::Control;

pub const DEV: Control = Control::Setting("data.dev");
pub const DOCUMENT_COLUMN: Control = Control::Setting("data.document_column");
pub const ENCODING: Control = Control::Setting("data.encoding");
pub const INPUT_FORMAT: Control = Control::Setting("data.input_format");
pub const LABELS: Control = Control::Setting("data.labels");
pub const LINE_ENDS: Control = Control::Setting("data.line_ends");
pub const OFFSETS: Control = Control::Setting("data.offsets");
pub const RUN_ON: Control = Control::Setting("data.run_on");
pub const SCHEME: Control = Control::Setting("data.scheme");
pub const SENTENCE_COLUMN: Control = Control::Setting("data.sentence_column");
pub const SKIP_BAD_LINES: Control = Control::Setting("data.skip_bad_lines");
pub const SPAN_ENDS: Control = Control::Setting("data.span_ends");
pub const TAG_COLUMN: Control = Control::Setting("data.tag_column");
pub const TEST: Control = Control::Setting("data.test");
pub const TRAIN: Control = Control::Setting("data.train");
pub const TRUST_OFFSETS: Control = Control::Setting("data.trust_offsets");
pub const UNLABELLED: Control = Control::Setting("data.unlabelled");
pub const WORD_AFFIX: Control = Control::Setting("data.word_affix");
pub const WORD_COLUMN: Control = Control::Setting("data.word_column");
