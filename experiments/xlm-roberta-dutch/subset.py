"""Cuts the first documents of CoNLL-2002 Dutch into train.conll, dev.conll and test.conll."""

import argparse
import json
from pathlib import Path

Sentence = list[tuple[str, str]]
Document = list[Sentence]


def read(path: Path) -> list[Document]:
    """The first and last columns. The shared task's files are Latin-1; many copies are UTF-8."""
    try:
        text = path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        text = path.read_text(encoding="latin-1")
    documents: list[Document] = [[[]]]
    for line in text.split("\n"):
        fields = line.split()
        if not fields:
            documents[-1].append([])
        elif fields[0] == "-DOCSTART-":
            documents.append([[]])
        else:
            documents[-1][-1].append((fields[0], fields[-1]))
    return [[sentence for sentence in part if sentence] for part in documents if any(part)]


def write(path: Path, documents: list[Document]) -> None:
    lines = []
    for document in documents:
        lines += ["-DOCSTART- O", ""]
        for sentence in document:
            lines += [f"{word} {tag}" for word, tag in sentence] + [""]
    path.write_text("\n".join(lines), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder of ned.train, ned.testa, ned.testb")
    parser.add_argument("out", type=Path)
    parser.add_argument("--train", type=int, help="documents to train on; all if not given")
    parser.add_argument("--held-out", type=int, help="documents of dev, and of test; likewise")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    sizes = {}
    for split, name, count in [
        ("train", "ned.train", arguments.train),
        ("dev", "ned.testa", arguments.held_out),
        ("test", "ned.testb", arguments.held_out),
    ]:
        documents = read(arguments.source / name)[:count]
        write(arguments.out / f"{split}.conll", documents)
        lengths = [len(sentence) for document in documents for sentence in document]
        sizes[split] = dict(documents=len(documents), sentences=len(lengths), words=sum(lengths))
    print(json.dumps(sizes))


if __name__ == "__main__":
    main()
