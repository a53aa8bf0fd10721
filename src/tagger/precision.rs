//! Choosing the precision to tag in.

use serde::{Deserialize, Serialize};

use super::TaggerSpec;
use crate::backend::Device;
use crate::config::Precision;
use crate::error::Result;
use crate::monitor::Monitor;

/// What int8 is calibrated on: a little of each kind of token that running text has. It is the same
/// for every model, so that a model from anywhere can be loaded in int8 with no data.
pub(super) const CALIBRATION_TEXT: &str = "\
    Mira Okafor of the Harbour Trust flew to Oslo on 4 May , and said ( in French ) that prices rose \
    3.5 percent . Analysts were not surprised : the club had lost 2-1 to Lisbon , its worst result \
    since 1998 . \" We will try again , \" he told reporters .";

/// How a model's tags in int8 compared with its tags in f32, on some of its own data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Int8Check {
    pub words: usize,
    /// Those whose tag differs.
    pub changed_words: usize,
    /// Those that f32 finds.
    pub entities: usize,
    /// The F1 of int8's entities, with f32's as the truth: from 0 to 1.
    pub agreement: f64,
    /// Whether `auto` may take int8.
    pub keeps_tags: bool,
}

/// `asked`, or with none the fastest precision that is safe for this model. It says which.
pub(super) fn choose(
    asked: Option<Precision>,
    spec: &TaggerSpec,
    device: &Device,
    monitor: &Monitor,
) -> Result<Precision> {
    let Some(encoder) = spec.encoder() else {
        if let Some(asked) = asked.filter(|&asked| asked != Precision::F32) {
            monitor.warn(format!(
                "{asked} is for encoders, and this model has none, so it is not used"
            ));
        }
        monitor.note("Precision: f32");
        return Ok(Precision::F32);
    };
    let float = || device.faster_float(encoder.info.width);
    let (precision, reason) = match (asked, spec.manifest.int8) {
        (Some(asked), _) => (device.grant(asked, monitor)?, ""),
        (None, _) if !device.has_fast_int8() => (float(), ""),
        (None, Some(check)) if check.keeps_tags => (Precision::Int8, ""),
        (None, Some(_)) => (float(), ", as int8 was not seen to keep this model's tags"),
        (None, None) => (float(), ", as this model has not been checked in int8"),
    };
    device.announce(precision, reason, monitor);
    Ok(precision)
}
