"""Checks burn-ner on CUDA against PyTorch, then times both. It needs no network.

    cargo build --release --features cuda    # on any machine; no CUDA toolkit is needed to build
    python experiments/speed/gpu.py --binary target/release/burn-ner

The weights are random, of ModernBERT-base's shape. It exits with 1 if a check fails.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import corpus
import random_model
from programs import Programs, agreement, print_table

# The most that a loss may differ, as a share of PyTorch's. f32 allows for TF32 products.
TOLERANCE = {"f32": 0.01, "bf16": 0.05}


def check(programs: Programs, model: Path, precision: str) -> bool:
    """Five steps, each on the same documents, then the tags of the trained model."""
    documents = random_model.SAMPLE[:8]
    data = corpus.write(programs.scratch / "check", documents)
    if corpus.tags_of(documents) != corpus.tags_of(random_model.SAMPLE):
        sys.exit("the documents lack a type, so burn-ner would start a new classifier")
    settings = ["train.epochs=5", "train.batch_size=8", f"train.precision={precision}"]
    ours = programs.train(model, data, *settings).losses
    flags = ["--epochs", 5, "--batch", 8, "--precision", precision]
    theirs = programs.peer("train", model, data, *flags).losses
    worst = max(abs(a / b - 1) for a, b in zip(ours, theirs, strict=True))

    trained = programs.scratch / "run"
    same = agreement(programs.tag(trained, data), programs.peer("tag", trained, data))
    passed = worst <= TOLERANCE[precision] and same >= 0.995
    verdict = "passed" if passed else "FAILED"
    print(
        f"{precision} {verdict}: losses within {worst:.1e} of PyTorch's, {same:.2%} of tags alike"
    )
    return passed


def time_training(programs: Programs, model: Path, precision: str, copies: int) -> list[list[str]]:
    """Of the last of three epochs, by when kernels are compiled and tuned."""
    data, rows = corpus.write(programs.scratch / "time", random_model.SAMPLE * copies), []
    for context, batch in [("document", 1), ("document", 16), ("sentence", 16)]:
        settings = [f"context.mode={context}", f"train.batch_size={batch}", "train.epochs=3"]
        settings += [f"train.precision={precision}", "train.max_batch_subwords=8192"]
        ours = programs.train(model, data, *settings).words_per_second
        flags = ["--context", context, "--batch", batch, "--epochs", 3, "--precision", precision]
        theirs = programs.peer("train", model, data, *flags).words_per_second
        work = f"Training, {context}s, batch {batch}, {precision}"
        rows.append([work, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses")
    parser.add_argument("--precision", nargs="+", choices=TOLERANCE, default=list(TOLERANCE))
    parser.add_argument("--layers", type=int, default=22)
    parser.add_argument("--copies", type=int, default=2, help="of the sample to time; 0 to skip")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(args.binary, Path(scratch), os.cpu_count() or 1, args.device)
        model = random_model.make(Path(scratch) / "model", num_hidden_layers=args.layers)
        if not all([check(programs, model, precision) for precision in args.precision]):
            sys.exit(1)
        for precision in args.precision if args.copies else []:
            rows = time_training(programs, model, precision, args.copies)
            print_table(["Work", "burn-ner, words/s", "transformers", "Ratio"], rows)


if __name__ == "__main__":
    main()
