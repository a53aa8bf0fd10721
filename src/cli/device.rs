//! `burn-ner device`

use serde_json::json;

use super::flags::DeviceFlags;
use super::output;
use crate::backend::Device;
use crate::error::Result;
use crate::train::self_check::{self, Comparison};

/// The hidden size of ModernBERT-base and BERT-base. Which precision is faster on a CPU depends on
/// it.
const USUAL_WIDTH: usize = 768;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let runtime = arguments.device.runtime();
    let mut checked = None;
    let opened = runtime.open_device_checked(|gpu| {
        let comparisons = self_check::run(gpu, &runtime.monitor)?;
        let verdict = self_check::verdict(gpu, &comparisons);
        checked = Some((gpu.clone(), comparisons));
        verdict
    });
    let show = |device: &Device, comparisons: &[Comparison]| match arguments.json {
        true => output::print(format!("{:#}", as_json(device, comparisons))),
        false => output::print(as_text(device, comparisons)),
    };
    match (opened, checked) {
        (Ok(device), Some((_, comparisons))) if device.is_gpu() => show(&device, &comparisons),
        (Ok(device), _) => show(&device, &[]),
        (Err(error), Some((gpu, comparisons))) => show(&gpu, &comparisons).and(Err(error)),
        (Err(error), None) => Err(error),
    }
}

fn as_json(device: &Device, comparisons: &[Comparison]) -> serde_json::Value {
    let precisions = device.precisions().into_iter();
    let precisions = precisions.map(|(name, how)| json!({"name": name, "computed_with": how}));
    let self_check = device.is_gpu().then(|| {
        json!({"passed": comparisons.iter().all(Comparison::passes), "comparisons": comparisons})
    });
    json!({
        "device": device.to_string(),
        "details": device.details(),
        "precisions": Vec::from_iter(precisions),
        "auto_precision": device.faster_float(USUAL_WIDTH),
        "self_check": self_check,
        "passed_over": device.passed_over,
    })
}

fn as_text(device: &Device, comparisons: &[Comparison]) -> String {
    let mut lines = vec![format!("{device}: {}", device.details())];
    lines.push("\nPrecisions:".to_owned());
    let precisions = device.precisions().into_iter();
    lines.extend(precisions.map(|(name, how)| format!("  {:5} {how}", name.to_string())));
    let auto = device.faster_float(USUAL_WIDTH);
    lines.push(format!("Training uses {auto} by default."));
    if !device.is_gpu() {
        return lines.join("\n");
    }
    let verdict = |passes| if passes { "passed" } else { "FAILED" };
    let whole = verdict(comparisons.iter().all(Comparison::passes));
    lines.push(format!(
        "\nThe self-check {whole}. Relative differences from the CPU:"
    ));
    lines.extend(comparisons.iter().map(|it| {
        let (precision, verdict) = (it.precision.to_string(), verdict(it.passes()));
        let (part, error, allowed) = (it.part, it.error, it.allowed);
        format!("  {precision:5} {part:14} {error:7.1e} (at most {allowed:.0e})  {verdict}")
    }));
    lines.join("\n")
}
