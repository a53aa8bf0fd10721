"""transformers, PyTorch, ONNX Runtime and OpenVINO on one job, whose result is printed as JSON.

Each runs at its best: leading spaces, fused AdamW, SDPA attention, one document at a time for
tagging on a CPU (so no padding), and an untimed first pass.
"""

import argparse
import json
import random
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy

import corpus

IGNORED = -100
# Subword ids, and a label for each.
Example = tuple[list[int], list[int]]


def encode(args: argparse.Namespace, tags: list[str]) -> list[Example]:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(args.model / "tokenizer.json"))
    documents = corpus.read(args.data)
    if args.context == "sentence":
        documents = [[sentence] for document in documents for sentence in document]
    examples = []
    for document in documents:
        pairs = [pair for sentence in document for pair in sentence]
        encoding = tokenizer.encode([" " + word for word, _ in pairs], is_pretokenized=True)
        words = encoding.word_ids
        labels = [
            IGNORED if word in (None, before) else tags.index(pairs[word][1])
            for before, word in zip([None, *words], words, strict=False)
        ]
        examples.append((encoding.ids, labels))
    return examples


def count_words(examples: list[Example]) -> int:
    return sum(label != IGNORED for _, labels in examples for label in labels)


def inputs_of(batch: list[Example], model: Any) -> dict[str, Any]:
    """Padded to the longest, on the model's device."""
    import torch

    longest = max(len(ids) for ids, _ in batch)

    def padded(rows: list[list[int]], value: int) -> Any:
        rows = [row + [value] * (longest - len(row)) for row in rows]
        return torch.from_numpy(numpy.array(rows)).to(model.device, non_blocking=True)

    return {
        "input_ids": padded([ids for ids, _ in batch], model.config.pad_token_id),
        "attention_mask": padded([[1] * len(ids) for ids, _ in batch], 0),
        "labels": padded([labels for _, labels in batch], IGNORED),
    }


def load(args: argparse.Namespace, tags: list[str], dtype: Any) -> Any:
    import torch
    from transformers import AutoModelForTokenClassification

    torch.set_num_threads(args.threads)
    # Burn may use TF32 for f32 products on CUDA, so PyTorch may too.
    torch.backends.cuda.matmul.allow_tf32 = True
    model = AutoModelForTokenClassification.from_pretrained(
        args.model, num_labels=len(tags), dtype=dtype
    )
    return model.to(args.device)


def train(args: argparse.Namespace, tags: list[str]) -> dict[str, Any]:
    """Each epoch's mean loss, and the last epoch's speed."""
    import torch
    from transformers import get_linear_schedule_with_warmup

    model, examples = load(args, tags, torch.float32).train(), encode(args, tags)
    groups = [
        {"params": [p for p in model.parameters() if (p.ndim > 1) == decays], "weight_decay": decay}
        for decays, decay in [(True, 0.01), (False, 0.0)]
    ]
    optimizer = torch.optim.AdamW(groups, lr=6e-5, fused=True)
    steps = args.epochs * -(-len(examples) // args.batch)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)

    def backward(batch: list[Example]) -> Any:
        with torch.autocast(args.device, torch.bfloat16, enabled=args.precision == "bf16"):
            loss = model(**inputs_of(batch, model)).loss
        loss.backward()
        return loss.detach()

    backward(examples[: args.batch])
    # With zero gradients this only allocates the optimizer's state, which burn-ner does untimed.
    optimizer.zero_grad(set_to_none=False)
    if args.epochs == 1:
        optimizer.step()
    shuffler, losses, seconds = random.Random(21), [], 0.0
    for _ in range(args.epochs):
        shuffler.shuffle(examples)
        if args.sort:
            examples.sort(key=lambda example: len(example[0]))
        batches = [examples[at : at + args.batch] for at in range(0, len(examples), args.batch)]
        shuffler.shuffle(batches)
        start, total = time.perf_counter(), 0.0
        for batch in batches:
            optimizer.zero_grad()
            total = total + backward(batch) * count_words(batch)
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
        losses.append(float(total) / count_words(examples))
        seconds = time.perf_counter() - start
    return {"words_per_second": count_words(examples) / seconds, "losses": losses}


def time_tagging(
    args: argparse.Namespace, tags: list[str], best_tags: Callable[[list[int]], list[int]]
) -> dict[str, Any]:
    """The speed on the data, or on as much as it has the patience for; then on lone sentences."""
    examples = encode(args, tags)
    best_tags(examples[0][0])
    predicted: list[str] = []
    start = time.perf_counter()
    for ids, labels in examples:
        pairs = zip(best_tags(ids), labels, strict=True)
        predicted += [tags[best] for best, label in pairs if label != IGNORED]
        if (seconds := time.perf_counter() - start) > args.patience:
            break
    figures = {"words_per_second": len(predicted) / seconds, "tags": predicted}
    if args.sentences:
        args.data, args.context = args.sentences, "sentence"
        waits: list[float] = []
        for ids, _ in encode(args, tags):
            start = time.perf_counter()
            best_tags(ids)
            waits.append(time.perf_counter() - start)
            if sum(waits) > args.patience / 4:
                break
        figures["latency"] = median(waits)
    return figures


def tag(args: argparse.Namespace, tags: list[str]) -> dict[str, Any]:
    import torch

    model = load(args, tags, torch.bfloat16 if args.precision == "bf16" else torch.float32).eval()
    with torch.inference_mode():
        return time_tagging(
            args,
            tags,
            lambda ids: model(torch.tensor([ids], device=args.device)).logits[0].argmax(1).tolist(),
        )


def tag_batches(args: argparse.Namespace, tags: list[str]) -> dict[str, Any]:
    """The speed with several documents at once, as suits a GPU."""
    import torch

    model = load(args, tags, torch.bfloat16 if args.precision == "bf16" else torch.float32).eval()
    examples = encode(args, tags)
    batches = [examples[at : at + args.batch] for at in range(0, len(examples), args.batch)]

    def best_tags(batch: list[Example]) -> Any:
        inputs = inputs_of(batch, model)
        del inputs["labels"]
        with torch.inference_mode():
            return model(**inputs).logits.argmax(2).cpu()

    best_tags(batches[0])
    words, start = 0, time.perf_counter()
    for batch in batches:
        best_tags(batch)
        words += count_words(batch)
        if (seconds := time.perf_counter() - start) > args.patience:
            break
    return {"words_per_second": words / seconds}


def onnx_file(args: argparse.Namespace, precision: str) -> str:
    return str(args.exports / f"{precision}.onnx")


def export(args: argparse.Namespace, tags: list[str]) -> dict[str, Any]:
    """To ONNX, and from that to ONNX Runtime's dynamic int8 with a scale for each weight row."""
    import torch
    from onnxruntime.quantization import quantize_dynamic

    torch.onnx.export(
        load(args, tags, torch.float32).eval(),
        (torch.ones(1, 200, dtype=torch.long),),
        onnx_file(args, "f32"),
        input_names=["input_ids"],
        dynamic_axes={"input_ids": {1: "length"}},
        dynamo=False,
    )
    files = [onnx_file(args, precision) for precision in ["f32", "int8"]]
    quantize_dynamic(*files, per_channel=True, op_types_to_quantize=["MatMul"])
    return {}


def onnx_session(model: str | bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def tag_onnx(args: argparse.Namespace, tags: list[str]) -> dict[str, Any]:
    session = onnx_session(onnx_file(args, args.precision), args.threads)
    return time_tagging(
        args,
        tags,
        lambda ids: session.run(None, {"input_ids": numpy.array([ids])})[0][0].argmax(1).tolist(),
    )


def tag_openvino(args: argparse.Namespace, tags: list[str]) -> dict[str, Any]:
    """With its defaults, which are bf16 where the CPU has it."""
    import openvino

    settings = {"INFERENCE_NUM_THREADS": args.threads}
    model = openvino.Core().compile_model(onnx_file(args, "f32"), "CPU", settings)
    return time_tagging(
        args, tags, lambda ids: model([numpy.array([ids])])[0][0].argmax(1).tolist()
    )


def matrix_rate(args: argparse.Namespace, _: list[str]) -> dict[str, Any]:
    """GFLOP/s on a layer's shape in each library: the median over a second's products."""
    import onnx
    import torch

    torch.set_num_threads(args.threads)
    left = numpy.random.rand(512, 768).astype("float32")
    right = numpy.random.rand(768, 2304).astype("float32")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "product (float[512, 768] left) => (float[512, 2304] out) { out = MatMul(left, right) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(right, "right"))
    session = onnx_session(model.SerializeToString(), args.threads)
    out = torch.empty(512, 2304)
    rounded = [torch.from_numpy(factor).bfloat16() for factor in [left, right.T.copy()]]

    def rate(product: Callable[[], object]) -> float:
        times: list[float] = []
        while sum(times) < 1:
            start = time.perf_counter()
            product()
            times.append(time.perf_counter() - start)
        return 2 * 512 * 768 * 2304 / median(times) / 1e9

    return {
        "PyTorch": rate(lambda: torch.mm(torch.from_numpy(left), torch.from_numpy(right), out=out)),
        "PyTorch bf16": rate(lambda: torch.nn.functional.linear(*rounded)),
        "ONNX Runtime": rate(lambda: session.run(None, {"left": left})),
    }


def main() -> None:
    every_job = [train, tag, tag_batches, export, tag_onnx, tag_openvino, matrix_rate]
    jobs = {job.__name__: job for job in every_job}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--model", type=Path, required=True, help="a token classifier's folder")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=["f32", "bf16", "int8"], default="f32")
    parser.add_argument("--exports", type=Path, help="the folder of the ONNX files")
    parser.add_argument("--sentences", type=Path, help="to tag one at a time")
    parser.add_argument("--patience", type=float, default=float("inf"), help="seconds to tag for")
    parser.add_argument("--context", choices=["sentence", "document"], default="document")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--sort", action="store_true", help="batch by length")
    args = parser.parse_args()
    labels = json.loads((args.model / "config.json").read_text())["id2label"]
    print(json.dumps(jobs[args.job](args, [labels[str(at)] for at in range(len(labels))])))


if __name__ == "__main__":
    main()
