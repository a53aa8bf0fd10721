"""Fine-tunes XLM-R in transformers as burn-ner does with `context.mode = "window"`, on a folder
that subset.py wrote. Prints the last epoch's F1 and the seconds taken, as JSON.
"""

import argparse
import json
import random
import sys
import time
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
import transformers

from subset import Document, read

MOST_SUBWORDS_IN_A_WORD = 128
# The encoder's 512 subwords, less the two that frame an example.
ROOM = 510
EVALUATION_BATCH = 16


@dataclass
class Example:
    ids: list[int]
    # Where each tagged word begins in `ids`.
    firsts: list[int]
    tags: list[str]
    begins_sentence: bool


def surround(offsets: list[int], start: int, end: int, window: int) -> tuple[int, int]:
    """The whole words that are seen with words `start` to `end`. `offsets` has the first subword
    of each of the document's words, and the end of the last."""
    spare = ROOM - (offsets[end] - offsets[start])
    before = min(offsets[start], window)
    after = min(offsets[-1] - offsets[end], window)
    before = min(before, spare - min(after, spare // 2))
    after = min(after, spare - before)
    first = bisect_left(offsets, offsets[start] - before)
    return first, bisect_right(offsets, offsets[end] + after) - 1


def examples_of(document: Document, tokenizer: Any, window: int) -> list[Example]:
    """One for each sentence. A sentence that the encoder cannot take is cut into pieces without
    context, where burn-ner would let the pieces overlap."""
    words, tags = zip(*(pair for sentence in document for pair in sentence), strict=True)
    split = tokenizer(list(words), add_special_tokens=False, split_special_tokens=True)["input_ids"]
    split = [ids[:MOST_SUBWORDS_IN_A_WORD] or [tokenizer.unk_token_id] for ids in split]
    subwords = [id_ for ids in split for id_ in ids]
    offsets = [0, *accumulate(map(len, split))]
    examples = []
    end = 0
    for sentence in document:
        opening, closing = end, end + len(sentence)
        fits = offsets[closing] - offsets[opening] <= ROOM
        while end < closing:
            start, end = end, min(closing, bisect_right(offsets, offsets[end] + ROOM) - 1)
            first, last = surround(offsets, start, end, window if fits else 0)
            seen = subwords[offsets[first] : offsets[last]]
            ids = [tokenizer.cls_token_id, *seen, tokenizer.sep_token_id]
            firsts = [1 + offset - offsets[first] for offset in offsets[start:end]]
            examples.append(Example(ids, firsts, list(tags[start:end]), start == opening))
    return examples


def score_words(model: Any, batch: list[Example]) -> Any:
    """Returns `[words, tags]`."""
    padding = model.config.pad_token_id
    rows = [torch.tensor(example.ids) for example in batch]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
    logits = model(input_ids=ids, attention_mask=ids != padding).logits
    return torch.cat([logits[row, example.firsts] for row, example in enumerate(batch)])


def train(model: Any, examples: list[Example], arguments: argparse.Namespace) -> int:
    """Returns the number of steps."""
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.01},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=arguments.lr, fused=True)
    starts = range(0, len(examples), arguments.batch_size)
    steps: int = arguments.epochs * len(starts)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    model.train()
    for epoch in range(1, arguments.epochs + 1):
        shuffled = random.sample(examples, len(examples))
        total = 0.0
        for start in starts:
            batch = shuffled[start : start + arguments.batch_size]
            gold = [model.config.label2id[tag] for example in batch for tag in example.tags]
            loss = torch.nn.functional.cross_entropy(score_words(model, batch), torch.tensor(gold))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            total += loss.item()
        print(f"epoch {epoch}: mean loss {total / len(starts):.4f}", file=sys.stderr)
    return steps


def entities(tags: list[str]) -> set[tuple[int, int, str]]:
    """By conlleval's rule: an `I-` that continues nothing begins an entity."""
    found = set()
    start, kind = 0, ""
    for place, tag in enumerate([*tags, "O"]):
        if tag != f"I-{kind}":
            if kind:
                found.add((start, place, kind))
            start, kind = place, tag[2:]
    return found


def evaluate(model: Any, examples: list[Example]) -> float:
    model.eval()
    order = sorted(range(len(examples)), key=lambda number: len(examples[number].ids))
    best: dict[int, Any] = {}
    with torch.inference_mode():
        for start in range(0, len(order), EVALUATION_BATCH):
            numbers = order[start : start + EVALUATION_BATCH]
            batch = [examples[number] for number in numbers]
            tags = score_words(model, batch).argmax(1).split([len(one.tags) for one in batch])
            best.update(zip(numbers, tags, strict=True))
    gold_tags: list[str] = []
    found_tags: list[str] = []
    for number, example in enumerate(examples):
        gap = ["O"] if example.begins_sentence else []
        gold_tags += gap + example.tags
        found_tags += gap + [model.config.id2label[tag] for tag in best[number].tolist()]
    gold, found = entities(gold_tags), entities(found_tags)
    return 200 * len(gold & found) / max(len(gold) + len(found), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of train.conll, dev.conll, test.conll")
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--lr", type=float, default=5e-5)
    parser.add_argument("--batch-size", type=int, default=8, help="sentences in a step")
    parser.add_argument("--window", type=int, default=64, help="subwords on each side")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--save-start", help="only write the untrained model to this folder")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    random.seed(arguments.seed)

    began = time.perf_counter()
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.encoder)
    splits = {
        split: [
            example
            for document in read(arguments.data / f"{split}.conll")
            for example in examples_of(document, tokenizer, arguments.window)
        ]
        for split in ["train", "dev", "test"]
    }
    kinds = {tag[2:] for example in splits["train"] for tag in example.tags if tag != "O"}
    tags = ["O"] + [f"{prefix}-{kind}" for kind in sorted(kinds) for prefix in "BI"]
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        arguments.encoder,
        id2label=dict(enumerate(tags)),
        label2id={tag: number for number, tag in enumerate(tags)},
    )
    if arguments.save_start:
        model.save_pretrained(arguments.save_start)
        tokenizer.save_pretrained(arguments.save_start)
        return
    loaded = time.perf_counter()
    steps = train(model, splits["train"], arguments)
    trained = time.perf_counter()
    scores = {f"{split}_f1": round(evaluate(model, splits[split]), 2) for split in ["dev", "test"]}
    ended = time.perf_counter()
    seconds = {
        "load": loaded - began,
        "train": trained - loaded,
        "evaluate": ended - trained,
        "total": ended - began,
    }
    result = {
        **scores,
        "seconds": {phase: round(taken, 1) for phase, taken in seconds.items()},
        "steps": steps,
        "examples": {split: len(examples) for split, examples in splits.items()},
        "settings": {name: value for name, value in vars(arguments).items() if name != "data"},
        "versions": {"torch": torch.__version__, "transformers": transformers.__version__},
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
