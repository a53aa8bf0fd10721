"""What it costs to tag raw text rather than a corpus's own words.

    pip install nltk
    python experiments/raw-text/detokenized.py --model DIR eng.testa

NLTK's Treebank detokenizer joins each sentence into a line. `predict` tags that text, and its
character spans are scored against the gold entities. `evaluate` gives the F1 on the gold words.
"""

import argparse
import json
import subprocess
from itertools import groupby
from typing import Any

from nltk.tokenize.treebank import TreebankWordDetokenizer

# The first and last character, counted without spaces, and the type.
Span = tuple[int, int, str]


def squeezed(text: str) -> str:
    """What the detokenizer leaves unchanged."""
    return "".join(text.replace("``", '"').replace("''", '"').split())


def gold_spans(sentences: list[Any]) -> set[Span]:
    spans: list[Span] = []
    start = 0
    for sentence in sentences:
        for word, tag in zip(sentence["tokens"], sentence["tags"], strict=True):
            end = start + len(squeezed(word))
            if tag != "O":
                spans.append((start if tag[0] == "B" else spans.pop()[0], end, tag[2:]))
            start = end
    return set(spans)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--model", required=True)
    parser.add_argument("--binary", default="burn-ner")
    args = parser.parse_args()

    def run(*arguments: str, given: str = "") -> str:
        return subprocess.check_output([args.binary, *arguments], input=given, text=True)

    records = map(json.loads, run("data", "convert", args.file, "--to=jsonl").splitlines())
    documents = [list(group) for _, group in groupby(records, lambda record: record["document"])]
    join = TreebankWordDetokenizer().detokenize
    texts = ["\n".join(join(line["tokens"]) for line in document) for document in documents]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    results = run("predict", "--precision=f32", "--model", args.model, given=lines).splitlines()

    correct = total = 0
    for document, text, result in zip(documents, texts, results, strict=True):
        assert squeezed(text) == "".join(squeezed(w) for line in document for w in line["tokens"])
        gold = gold_spans(document)
        found = {
            (len(squeezed(text[: e["start"]])), len(squeezed(text[: e["end"]])), e["label"])
            for e in json.loads(result)["entities"]
        }
        correct, total = correct + len(gold & found), total + len(gold) + len(found)
    on_words = json.loads(run("evaluate", "--model", args.model, args.file, "--json"))["f1"]
    print(f"F1 on the gold words {100 * on_words:.2f}, on raw text {200 * correct / total:.2f}")


if __name__ == "__main__":
    main()
