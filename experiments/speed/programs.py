"""Running burn-ner or a peer in a process of its own, and measuring it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Result:
    seconds: float
    peak_gib: float
    words_per_second: float = 0.0
    # Seconds for a lone sentence: the median.
    latency: float = 0.0
    precision: str = ""
    losses: list[float] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


def measure(command: list[object]) -> tuple[Result, str, str]:
    """Also returns its stdout and stderr."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        result = Result(time.perf_counter() - start, usage.ru_maxrss / 2**20)
        out.seek(0)
        err.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        return result, out.read(), err.read()


def build(*features: str) -> Path:
    command = ["cargo", "build", "--release", "--features", ",".join(features)]
    subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "burn-ner"


@dataclass
class Programs:
    binary: Path
    scratch: Path
    threads: int
    device: str = "cpu"

    def burn_ner(self, *arguments: object) -> tuple[Result, str, str]:
        flags = ["--threads", self.threads, "--device", self.device]
        return measure([self.binary, *arguments, *flags])

    def train(self, encoder: object, data: Path, *settings: str, out: str = "run") -> Result:
        """The speed is the last epoch's. The model stays in `scratch / out`."""
        folder = self.scratch / out
        shutil.rmtree(folder, ignore_errors=True)
        settings = (f"model.encoder={encoder}", f"data.train={data}", "train.epochs=1", *settings)
        # The peers have no context dropout, and neither has this recipe.
        flags = ["--config=document", *(f"--set={s}" for s in settings)]
        result, _, _ = self.burn_ner("train", "--out", folder, *flags)
        record = json.loads((folder / "run.json").read_text())
        epochs, [result.precision] = record["epochs"], record["precision"]["training"]
        result.words_per_second = epochs[-1]["words_per_second"]
        result.losses = [epoch["loss"] for epoch in epochs]
        return result

    def tag(self, model: Path, data: Path, *settings: str, precision: str = "f32") -> Result:
        tags = self.scratch / "tags"
        flags = ["--model", model, "--predictions", tags, *(f"--set={s}" for s in settings)]
        result, _, talk = self.burn_ner("evaluate", data, "--precision", precision, *flags)
        result.words_per_second = float(re.findall(r"(\d+) words/s", talk)[-1])
        lines = [line.split() for line in tags.read_text().splitlines()]
        result.tags = [line[-1] for line in lines if line and line[0] != "-DOCSTART-"]
        return result

    def latency(self, model: Path, texts: list[str], precision: str) -> float:
        """The median time from writing a line to a running `predict` until reading its answer."""
        flags = ["--model", model, "--precision", precision, "--input-format", "lines"]
        flags += ["--threads", self.threads, "--device", self.device]
        command = list(map(str, [self.binary, "predict", *flags]))
        pipe, waits = subprocess.PIPE, []
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
            assert process.stdin and process.stdout
            for text in [texts[0], *texts]:
                start = time.perf_counter()
                print(text, file=process.stdin, flush=True)
                json.loads(process.stdout.readline())
                waits.append(time.perf_counter() - start)
        # The first answer waited for the model to load.
        return median(waits[1:])

    def peer_figures(self, job: str, model: Path, *arguments: object) -> tuple[Result, Any]:
        script = Path(__file__).with_name("peers.py")
        # PyTorch has no wgpu.
        device = "cpu" if self.device == "wgpu" else self.device
        flags = ["--model", model, "--threads", self.threads, "--device", device]
        result, out, _ = measure([sys.executable, script, job, *flags, *arguments])
        return result, json.loads(out.splitlines()[-1])

    def peer(self, job: str, model: Path, data: Path, *arguments: object) -> Result:
        result, figures = self.peer_figures(job, model, "--data", data, *arguments)
        return Result(result.seconds, result.peak_gib, **figures)


def agreement(ours: Result, theirs: Result) -> float:
    """The share of words that two runs gave the same tag. `theirs` may have stopped early."""
    pairs = zip(ours.tags[: len(theirs.tags)], theirs.tags, strict=True)
    return sum(a == b for a, b in pairs) / len(theirs.tags)


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [heading, ["---"] * len(heading), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)
