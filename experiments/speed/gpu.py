"""Checks burn-ner on a GPU against PyTorch, then times both. It needs no network.

    cargo build --release --features cuda    # on any machine; no CUDA toolkit is needed to build
    python experiments/speed/gpu.py --binary target/release/burn-ner

The weights are random, of ModernBERT-base's shape. PyTorch runs with bf16 autocast, SDPA and fused
AdamW, on documents of nearly equal length, so it loses little to padding. It exits with 1 if a
check fails.

`--device wgpu --rehearse` goes through all of it with a narrow model and PyTorch on the CPU. That
works on a software renderer, and its timings mean nothing.
"""

import argparse
import itertools
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import corpus
import random_model
from programs import Programs, Result, agreement, print_table

# The most that a loss may differ, as a share of PyTorch's. f32 allows for TF32 products.
TOLERANCE = {"f32": 3e-3, "bf16": 2e-2}
# The subwords of a default step on CoNLL-2003, about; and of a step that fills a GPU.
DEFAULT_STEP, LARGE_STEP = 384, 16_384
NARROW = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}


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
    tags = programs.tag(trained, data, precision=precision)
    same = agreement(tags, programs.peer("tag", trained, data))
    passed = worst <= TOLERANCE[precision] and same >= (0.995 if precision == "f32" else 0.98)
    verdict = "passed" if passed else "FAILED"
    print(
        f"{precision} {verdict}: losses within {worst:.1e} of PyTorch's, {same:.2%} of tags alike"
    )
    return passed


def write_documents(path: Path, model: Path, count: int) -> Path:
    """The sample's sentences, over and over, in documents of at most `DEFAULT_STEP` subwords."""
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    sentences = [sentence for document in random_model.SAMPLE for sentence in document]
    texts = ["".join(f" {word}" for word, _ in sentence) for sentence in sentences]
    lengths = [len(tokenizer.encode(text, add_special_tokens=False)) for text in texts]
    documents: list[corpus.Document] = []
    room = 0
    for sentence, length in itertools.cycle(zip(sentences, lengths, strict=True)):
        if length > room:
            if len(documents) == count:
                break
            documents.append([])
            room = DEFAULT_STEP - 2
        documents[-1].append(sentence)
        room -= length
    return corpus.write(path, documents)


def compared(work: str, ours: Result, theirs: Result) -> list[str]:
    mine, peers = ours.words_per_second, theirs.words_per_second
    return [work, f"{mine:.0f}", f"{peers:.0f}", f"{mine / peers:.2f}"]


def time_training(
    programs: Programs, model: Path, precision: str, subwords: int, steps: int
) -> list[str]:
    """Of the second epoch, by when kernels are compiled and tuned."""
    batch = subwords // DEFAULT_STEP
    data = write_documents(programs.scratch / "training", model, batch * steps)
    settings = [f"train.batch_size={batch}", f"train.max_batch_subwords={subwords}"]
    ours = programs.train(model, data, *settings, "train.epochs=2", f"train.precision={precision}")
    flags = ["--batch", batch, "--epochs", 2, "--precision", precision]
    theirs = programs.peer("train", model, data, *flags)
    return compared(f"Training, up to {subwords} subwords a step", ours, theirs)


def time_tagging(programs: Programs, model: Path, precision: str, batches: int) -> list[list[str]]:
    """burn-ner chooses its own batches. Its first run compiles and tunes, so the second counts."""
    data = write_documents(
        programs.scratch / "tagging", model, batches * (LARGE_STEP // DEFAULT_STEP)
    )
    _, ours = (programs.tag(model, data, precision=precision) for _ in range(2))
    rows = []
    for subwords in [DEFAULT_STEP, LARGE_STEP]:
        flags = ["--batch", subwords // DEFAULT_STEP, "--precision", precision, "--patience", 5]
        theirs = programs.peer("tag_batches", model, data, *flags)
        rows.append(compared(f"Tagging, PyTorch up to {subwords} subwords a batch", ours, theirs))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--device", choices=["cuda", "wgpu"], default="cuda")
    parser.add_argument("--rehearse", action="store_true", help="a narrow model, and few steps")
    args = parser.parse_args()

    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        programs = Programs(args.binary, scratch, os.cpu_count() or 1, args.device)
        device = json.loads(programs.burn_ner("device", "--json")[1])
        print(f"{device['details']}\nThe self-check passed.")

        shape = NARROW if args.rehearse else {}
        # Each epoch ends with a checkpoint, so the check's model has few layers and subwords.
        short = random_model.make(scratch / "short", num_hidden_layers=3, vocab_size=600, **shape)
        if not all([check(programs, short, each["name"]) for each in device["precisions"]]):
            sys.exit(1)

        model = short if args.rehearse else random_model.make(scratch / "model")
        small, large, batches = (4, 1, 1) if args.rehearse else (300, 20, 60)
        precision = device["auto_precision"]
        rows = [
            time_training(programs, model, precision, DEFAULT_STEP, small),
            time_training(programs, model, precision, LARGE_STEP, large),
            *time_tagging(programs, model, precision, batches),
        ]
        print_table([f"Words a second, in {precision}", "burn-ner", "PyTorch", "Ratio"], rows)
    print(f"\nThis took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
