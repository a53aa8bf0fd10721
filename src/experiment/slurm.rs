//! Submitting a study's runs as a Slurm job array, and its report as a job that waits for them.
//!
//! Requests go to `sbatch` as arguments rather than as `#SBATCH` lines, whose quoting rules are
//! not the shell's. Every word of a script is quoted.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use serde_json::{Map, Value};

use super::fields::Fields;
use super::ownership::not_ours;
use super::{Study, Trial, refusal};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::message::{Control, message};

/// Slurm's default for `MaxArraySize`.
const USUAL_ARRAY_SIZE: usize = 1001;
const SCRIPT_START: &str = "#!/usr/bin/env bash\nset -eu\n";

/// The `[slurm]` table, as arguments for `sbatch`.
pub struct Request {
    runs: Vec<String>,
    report: Vec<String>,
    at_once: Option<usize>,
}

pub struct Jobs {
    pub arrays: Vec<String>,
    pub report: String,
    pub logs: PathBuf,
}

impl Request {
    pub fn parse(table: Map<String, Value>) -> Result<Self> {
        let mut fields = Fields::new(table);
        let (mut runs, mut report) = (Vec::new(), vec!["--time=20".to_owned()]);
        for (key, option) in [
            ("partition", "--partition="),
            ("account", "--account="),
            ("gpus", "--gres=gpu:"),
            ("cpus", "--cpus-per-task="),
            ("memory", "--mem="),
            ("time", "--time="),
        ] {
            // Slurm would take a bare 4 for minutes, and a bare 16 for megabytes.
            let (expected, may_be_number) = match key {
                "time" => ("text such as \"4:00:00\"", false),
                "memory" => ("text such as \"16G\"", false),
                _ => ("text or a whole number", true),
            };
            let suits = |value: &Value| value.is_string() || (may_be_number && value.is_u64());
            let value = fields.take_if(key, expected, suits)?;
            let Some(value) = value.filter(|value| key != "gpus" || *value != 0) else {
                continue;
            };
            let argument = format!(
                "{option}{}",
                value.as_str().map_or(value.to_string(), str::to_owned)
            );
            if ["partition", "account"].contains(&key) {
                report.push(argument.clone());
            }
            runs.push(argument);
        }
        for (key, arguments) in [("options", &mut runs), ("report_options", &mut report)] {
            let are_options =
                |options: &Vec<String>| options.iter().all(|option| option.starts_with("--"));
            arguments.extend(
                fields
                    .take_if(key, "a list such as [\"--qos=long\"]", are_options)?
                    .unwrap_or_default(),
            );
        }
        let at_once = fields.take_if("at_once", "1 or more", |count| *count > 0)?;
        fields.finish()?;
        Ok(Self {
            runs,
            report,
            at_once,
        })
    }
}

impl Study {
    /// Each run that was submitted, after its job's name in the queue, a line each.
    fn submitted_path(&self) -> PathBuf {
        self.folder.path.join("slurm/submitted.txt")
    }

    /// The runs that an earlier submission still has waiting or running.
    pub fn queued(&self) -> HashSet<String> {
        let ask = |submitted: String| {
            // Without --all, it leaves out the jobs in hidden partitions.
            let queue = Command::new("squeue")
                .args(["--all", "--noheader", "--array", "--format=%i"])
                .output()
                .ok()?;
            let queue = String::from_utf8_lossy(&queue.stdout);
            let jobs: HashSet<&str> = queue.split_whitespace().collect();
            let runs = submitted.lines().filter_map(|line| line.split_once(' '));
            Some(
                runs.filter(|(job, _)| jobs.contains(job))
                    .map(|(_, run)| run.to_owned())
                    .collect(),
            )
        };
        // If `squeue` fails, a run may be submitted twice. Its folder's lock makes that harmless.
        fs::read_to_string(self.submitted_path())
            .ok()
            .and_then(ask)
            .unwrap_or_default()
    }

    /// `place` is the arguments that name the study, and `device` those that only its runs take.
    pub fn submit(&self, trials: &[Trial], place: &[String], device: &[String]) -> Result<Jobs> {
        let here = |cause| {
            Error::io(
                "cannot find",
                "this program or its working folder".as_ref(),
                cause,
            )
        };
        let (program, folder) = (
            std::env::current_exe().map_err(here)?,
            std::env::current_dir().map_err(here)?,
        );
        let start = |command: &str| -> Result<String> {
            let (folder, program) = (quote_path(&folder)?, quote_path(&program)?);
            Ok(format!("cd {folder}\nexec {program} experiment {command}"))
        };
        let (request, logs) = (
            &self.file.slurm,
            folder.join(&self.folder.path).join("slurm"),
        );
        let logs_pattern = as_pattern(&logs)?;
        files::create_folder(&logs)?;
        let name = self
            .file
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();

        let (place, device) = (quote_all(place)?, quote_all(device)?);
        let mut arrays: Vec<String> = Vec::new();
        for (at, trials) in trials.chunks(most_array_tasks()).enumerate() {
            let runs = Vec::from_iter(trials.iter().map(|trial| trial.name.clone()));
            let script = format!(
                "runs=({})\n{} --only \"${{runs[$SLURM_ARRAY_TASK_ID]}}\" {device} {place}",
                quote_all(&runs)?,
                start("run")?
            );
            let limit = request.at_once.map(|count| format!("%{count}"));
            let mut options = vec![
                format!("--job-name={name}"),
                format!("--array=0-{}{}", runs.len() - 1, limit.unwrap_or_default()),
                format!("--output={logs_pattern}/%A_%a.log"),
            ];
            // Slurm counts `at_once` within each array, so the arrays must take turns.
            let before = arrays.last().filter(|_| request.at_once.is_some());
            options.extend(before.map(|job| format!("--dependency=afterany:{job}")));
            options.extend_from_slice(&request.runs);
            let file = match at {
                0 => "runs.sh".to_owned(),
                _ => format!("runs-{}.sh", at + 1),
            };
            let array = sbatch(&logs, &file, &script, &options).map_err(|error| match at {
                0 => error,
                _ => error
                    .at(format!(
                        "only some runs were submitted, as job {}",
                        arrays.join(" and job ")
                    ))
                    .with_hint("the same command submits the rest, once the queue has room"),
            })?;
            let mut submitted = fs::read_to_string(self.submitted_path()).unwrap_or_default();
            let tasks = runs.iter().enumerate();
            submitted.extend(tasks.map(|(task, run)| format!("{array}_{task} {run}\n")));
            files::write(&self.submitted_path(), submitted)?;
            arrays.push(array);
        }

        let options = [
            format!("--job-name={name}-report"),
            // After any ending, so that the report names the runs that failed.
            format!("--dependency=afterany:{}", arrays.join(":")),
            format!("--output={logs_pattern}/%j-report.log"),
        ];
        let script = format!("{} {place}", start("report")?);
        let report = sbatch(
            &logs,
            "report.sh",
            &script,
            &[&options[..], &request.report].concat(),
        );
        let report = report.map_err(|error| {
            error.at(format!("the runs are job {}, but the report was not submitted", arrays.join(" and job ")))
                .with_hint("run `experiment report` when they end; `report_options` under [slurm] changes what it asks for")
        })?;
        Ok(Jobs {
            arrays,
            report,
            logs,
        })
    }
}

/// The largest array that the cluster takes: `MaxArraySize` bounds its indexes, which start at 0,
/// and the scheduler's `max_array_tasks` their number.
fn most_array_tasks() -> usize {
    let asked = Command::new("scontrol").args(["show", "config"]).output();
    let config = asked.map(|output| output.stdout).unwrap_or_default();
    let config = String::from_utf8_lossy(&config);
    let limits = ["MaxArraySize", "max_array_tasks"].map(|key| {
        let value = config.split_once(key)?.1.trim_start_matches([' ', '=']);
        value.split([',', '\n']).next()?.trim().parse().ok()
    });
    let least = limits.into_iter().flatten().min();
    // 0 means that arrays are disabled, which `sbatch` will report.
    least.unwrap_or(USUAL_ARRAY_SIZE).max(1)
}

/// Returns the job's number.
fn sbatch(logs: &Path, name: &str, script: &str, options: &[String]) -> Result<String> {
    let path = logs.join(name);
    let is_own = |text: String| text.starts_with(SCRIPT_START) && text.contains(" experiment ");
    if path.exists() && !fs::read_to_string(&path).is_ok_and(is_own) {
        return Err(not_ours(&path));
    }
    files::write(&path, format!("{SCRIPT_START}{script}\n"))?;
    let mut command = Command::new("sbatch");
    // A job that is pre-empted starts again, and adds to its log.
    command
        .args(["--parsable", "--requeue", "--open-mode=append"])
        .args(options)
        .arg(name)
        .current_dir(logs);
    let output = command.output().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => Error::new(ErrorKind::Run, "`sbatch` is not on the PATH")
            .with_hint("submit from a cluster's login node, or run the study without Slurm"),
        _ => Error::io("cannot run", "sbatch".as_ref(), cause),
    })?;
    let [said, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    // The number may be followed by a cluster's name, and a site's wrapper may print before it.
    let number = said
        .lines()
        .last()
        .and_then(|line| line.trim().split(';').next());
    match number.filter(|number| output.status.success() && number.parse::<u64>().is_ok()) {
        Some(number) => Ok(number.to_owned()),
        None => Err(Error::new(
            ErrorKind::Run,
            format!(
                "Slurm refused the job: {}",
                format!("{complaint}{said}").trim()
            ),
        )
        .with_hint("check the study's [slurm] table against `sinfo`")),
    }
}

/// Slurm expands `%` in the whole of a log's path, even in the folder that a relative one is in.
/// A backslash turns that off, and is itself dropped.
fn as_pattern(folder: &Path) -> Result<String> {
    let text = folder.to_string_lossy();
    if text.contains('\\') {
        let error = refusal(format!(
            "Slurm cannot write logs to {text}, whose path has a backslash"
        ));
        return Err(error.with_hint(message!["give ", Control::Out, " another folder"]));
    }
    Ok(text.replace('%', "%%"))
}

fn quote_all(words: &[String]) -> Result<String> {
    shlex::try_join(words.iter().map(String::as_str)).map_err(|cause| refusal(cause.to_string()))
}

fn quote_path(path: &Path) -> Result<String> {
    let text = path.to_str().ok_or_else(|| {
        refusal(format!(
            "{} is not UTF-8, so no job script can name it",
            path.display()
        ))
    })?;
    quote_all(&[text.to_owned()])
}
