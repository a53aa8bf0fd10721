"""Counts the kernels that a GPU backend launches in one training step.

    cargo build --release --features wgpu
    python experiments/speed/launches.py --binary target/release/burn-ner

The model has ModernBERT-base's 22 layers but is narrow, so that software Vulkan can run it. A
step's count is the difference between a run of three steps and a run of two, from CubeCL's own log.
"""

import argparse
import os
import tempfile
from pathlib import Path

import corpus
import random_model
from programs import Programs, print_table

LOGGING = '[profiling]\nlogger = { level = "minimal", file = "kernels.log", append = false }\n'


def launches(programs: Programs, model: Path, sentences: int, head: str) -> int:
    everything = [sentence for document in random_model.SAMPLE for sentence in document]
    data = corpus.write(programs.scratch / "data", [everything[:sentences]])
    settings = ["context.mode=sentence", f"train.batch_size={sentences}", f"model.head={head}"]

    def count(steps: int) -> int:
        Path("kernels.log").unlink(missing_ok=True)
        programs.train(model, data, *settings, f"train.epochs={steps}")
        return len(Path("kernels.log").read_text().splitlines())

    # The first run also launches the self-check, and the routines that the tuner tries.
    _, fewer, more = count(2), count(2), count(3)
    return more - fewer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--device", default="wgpu")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(args.binary.resolve(), Path(scratch), 1, args.device)
        os.chdir(scratch)
        Path("cubecl.toml").write_text(LOGGING)
        shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        model = random_model.make(Path(scratch) / "model", vocab_size=600, **shape)
        rows = [
            [str(sentences)]
            + [str(launches(programs, model, sentences, head)) for head in ["softmax", "crf"]]
            for sentences in [4, 32]
        ]
        print_table(["Sentences in the step", "Softmax", "CRF"], rows)


if __name__ == "__main__":
    main()
