"""The feature CRF's peer: sklearn-crfsuite, with the features of src/baseline/features.rs.

    pip install --requirement experiments/baselines/requirements.txt
    python experiments/baselines/crfsuite.py conll2003

Trains on eng.train, and prints conlleval's F1 on eng.testa and eng.testb as JSON.
"""

import argparse
import json
import time
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import conlleval
import regex  # type: ignore[import-not-found, import-untyped, unused-ignore]
from sklearn_crfsuite import CRF  # type: ignore[import-not-found, import-untyped, unused-ignore]

# Words, and their IOB2 tags.
Sentence = tuple[list[str], list[str]]

LONGEST_AFFIX = 4
NEIGHBOURS = (-2, -1, 1, 2)
# By Unicode property, as Rust's `char` methods are. `str.isalpha` leaves out vowel signs.
SYMBOLS = {"X": r"\p{Uppercase}", "x": r"\p{Lowercase}", "d": r"\p{N}", "a": r"\p{Alphabetic}"}


@cache
def symbol(character: str) -> str:
    return next((s for s, kind in SYMBOLS.items() if regex.match(kind, character)), character)


def shape(word: str) -> str:
    return "".join(run for run, _ in groupby(map(symbol, word)))


def case(word: str) -> str:
    cased = "".join(s for s in map(symbol, word) if s in "Xx")
    if not cased:
        return "none"
    if "X" not in cased:
        return "lower"
    if "x" not in cased:
        return "upper"
    return "title" if cased[0] == "X" else "mixed"


def features(words: list[str]) -> list[list[str]]:
    forms = [{"lower": word.lower(), "shape": shape(word), "case": case(word)} for word in words]
    every = []
    for position, (word, form) in enumerate(zip(words, forms, strict=True)):
        names = ["bias", f"word={word}", *(f"{kind}={value}" for kind, value in form.items())]
        lower = form["lower"]
        for length in range(1, min(LONGEST_AFFIX, len(lower)) + 1):
            names += [f"prefix={lower[:length]}", f"suffix={lower[-length:]}"]
        for offset in NEIGHBOURS:
            if 0 <= position + offset < len(words):
                neighbour = forms[position + offset]
                names += [f"{offset:+}{kind}={value}" for kind, value in neighbour.items()]
            else:
                names.append(f"{offset:+}edge")
        every.append(names)
    return every


def read(path: Path) -> list[Sentence]:
    """The first and last columns. IOB1 becomes IOB2."""
    rows = [line.split() for line in path.read_text(encoding="utf-8").splitlines()]
    sentences = []
    for has_words, group in groupby(rows, lambda row: bool(row) and row[0] != "-DOCSTART-"):
        if has_words:
            words, tags = zip(*((row[0], row[-1]) for row in group), strict=True)
            iob2 = [
                "B" + tag[1:] if tag[0] == "I" and tag[1:] != before[1:] else tag
                for before, tag in zip(("O", *tags), tags, strict=False)
            ]
            sentences.append((list(words), iob2))
    return sentences


def fit(sentences: list[Sentence], l1: float, l2: float, iterations: int) -> Any:
    crf = CRF(c1=l1, c2=l2, max_iterations=iterations, all_possible_transitions=True)
    return crf.fit((features(words) for words, _ in sentences), [tags for _, tags in sentences])


def f1(crf: Any, sentences: list[Sentence]) -> float:
    lines = []
    for words, gold in sentences:
        found = crf.predict_single(features(words))
        lines += [" ".join(row) for row in zip(words, gold, found, strict=True)] + [""]
    return round(100 * float(conlleval.evaluate(lines)["overall"]["chunks"]["evals"]["f1"]), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder of CoNLL-2003 English")
    parser.add_argument("--l1", type=float, default=0.02)
    parser.add_argument("--l2", type=float, default=0.1)
    parser.add_argument("--iterations", type=int, default=100)
    arguments = parser.parse_args()

    train, dev, test = (read(arguments.corpus / f"eng.{s}") for s in ("train", "testa", "testb"))
    start = time.perf_counter()
    crf = fit(train, arguments.l1, arguments.l2, arguments.iterations)
    seconds = round(time.perf_counter() - start, 1)
    print(json.dumps({"dev_f1": f1(crf, dev), "test_f1": f1(crf, test), "train_seconds": seconds}))


if __name__ == "__main__":
    main()
