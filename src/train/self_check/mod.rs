//! Checking a GPU against the CPU before it is first used.

mod probe;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::backend::{Device, cache};
use crate::config::Precision;
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Control, message};
use crate::monitor::Monitor;
use probe::{Angles, Probe, Values, Weights, specs};

/// How far one part of the work is from the CPU's in f32.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub precision: Precision,
    pub part: &'static str,
    /// The tensor that differs most.
    pub worst: String,
    /// The length of its difference, over its length on the CPU. It is infinite for NaN.
    pub error: f64,
    pub allowed: f64,
}

impl Comparison {
    pub fn passes(&self) -> bool {
        self.error <= self.allowed
    }
}

/// For a value that has been through products, some five times what their rounding was seen to
/// cost. f32 has 24 bits, TF32 has 11 and bf16 has 8.
fn allowed(device: &Device, precision: Precision) -> f64 {
    match precision {
        Precision::Bf16 => 5e-2,
        _ if device.has_bf16_cores() => 5e-3,
        _ => ALLOWED_IN_F32,
    }
}

const ALLOWED_IN_F32: f64 = 1e-4;
/// The largest angles are themselves rounded by 2e-4.
const ALLOWED_IN_ANGLES: f64 = 2e-3;

/// The largest relative error of any tensor, and that tensor's name.
fn worst(found: &Values, expected: &Values) -> (f64, String) {
    let errors = found
        .iter()
        .zip(expected)
        .map(|((name, _, found), (.., expected))| {
            let squares = |values: &mut dyn Iterator<Item = f32>| -> f64 {
                values.map(|value| f64::from(value).powi(2)).sum()
            };
            let difference = squares(&mut found.iter().zip(expected).map(|(a, b)| a - b));
            let length = squares(&mut expected.iter().copied()).max(f64::MIN_POSITIVE);
            let error = (difference / length).sqrt();
            (
                if error.is_nan() { f64::INFINITY } else { error },
                name.clone(),
            )
        });
    let worst = errors.max_by(|one, other| one.0.total_cmp(&other.0));
    worst.expect("a model has tensors")
}

fn compare(gpu: &Device) -> Result<Vec<Comparison>> {
    let (cpu, mut comparisons) = (gpu.cpu(), Vec::<Comparison>::new());
    for spec in &specs()? {
        let weights = &cpu.run(Weights(spec))?;
        let probe = |device: &Device, precision| {
            let mut outcome = device.run(Probe {
                spec,
                weights,
                precision,
            })?;
            // A bias on the keys shifts all of a query's scores alike, so its gradient is only rounding.
            outcome
                .gradients
                .retain(|(name, ..)| !name.ends_with("key.bias"));
            Ok::<_, Error>([outcome.forward, outcome.gradients, outcome.update])
        };
        let expected = probe(&cpu, Precision::F32)?;
        for (precision, _) in gpu.precisions() {
            let rounding = allowed(gpu, precision);
            let parts = [
                ("forward pass", rounding),
                ("backward pass", rounding),
                ("update", ALLOWED_IN_F32),
            ];
            let pairs = probe(gpu, precision)?.into_iter().zip(&expected);
            for ((part, allowed), (found, expected)) in parts.into_iter().zip(pairs) {
                let (error, worst) = worst(&found, expected);
                let is_same = |it: &&mut Comparison| (it.precision, it.part) == (precision, part);
                match comparisons.iter_mut().find(is_same) {
                    Some(known) if known.error >= error => {}
                    Some(known) => (known.error, known.worst) = (error, worst),
                    None => comparisons.push(Comparison {
                        precision,
                        part,
                        worst,
                        error,
                        allowed,
                    }),
                }
            }
        }
    }
    let (error, worst) = worst(&gpu.run(Angles)?, &cpu.run(Angles)?);
    comparisons.push(Comparison {
        precision: Precision::F32,
        part: "RoPE's angles",
        worst,
        error,
        allowed: ALLOWED_IN_ANGLES,
    });
    Ok(comparisons)
}

/// Runs the check whether or not it has passed before, and remembers the result.
pub fn run(gpu: &Device, monitor: &Monitor) -> Result<Vec<Comparison>> {
    monitor.note(format!(
        "Checking {gpu} against the CPU. This compiles its kernels, which may take a few minutes."
    ));
    let comparisons = compare(gpu);
    let passes = |all: &Vec<Comparison>| all.iter().all(Comparison::passes);
    cache::remember(&file_name(gpu), &comparisons.as_ref().is_ok_and(passes));
    comparisons
}

pub fn verdict(gpu: &Device, comparisons: &[Comparison]) -> Result<()> {
    let Some(failed) = comparisons.iter().find(|it| !it.passes()) else {
        return Ok(());
    };
    let message = format!(
        "{gpu} failed its self-check ({}, {}): {} is off by {:.1e} of the CPU's, and {:.0e} is allowed",
        failed.part, failed.precision, failed.worst, failed.error, failed.allowed
    );
    Err(Error::new(ErrorKind::Device, message).with_hint(message![
        "use ",
        Control::Cpu,
        ", or try another driver; `burn-ner device` runs the check again"
    ]))
}

/// Fails unless `gpu` passes, or has passed with this build and driver.
pub fn require(gpu: &Device, monitor: &Monitor) -> Result<()> {
    match cache::recall(&file_name(gpu)) {
        Some(true) => Ok(()),
        _ => verdict(gpu, &run(gpu, monitor)?),
    }
}

/// The cache's folder is this build's own, and the details name the driver.
fn file_name(gpu: &Device) -> String {
    let hash = hex::encode(Sha256::digest(format!("{gpu} {}", gpu.details())));
    format!("self-checks/{}.json", &hash[..16])
}
