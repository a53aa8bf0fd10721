"""Writes a spaCy pipeline's word vectors as GloVe text.

    micromamba create --yes --no-deps -p md -c conda-forge spacy-model-en_core_web_md=3.5.0
    python experiments/baselines/export_vectors.py md data/vectors.txt

Many of spaCy's words share a vector. The text repeats it for each, and burn-ner stores it once.
Version 3.8.0 has far coarser vectors: `London`, `Smith` and `James` share one.
"""

import argparse
from pathlib import Path

from spacy.vocab import Vocab  # type: ignore[import-not-found, unused-ignore]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pipeline", type=Path, help="a folder that holds the pipeline")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    found = min(arguments.pipeline.rglob("vocab/key2row"), default=None)
    if found is None:
        parser.error(f"{arguments.pipeline} holds no vocab/key2row")
    vocab = Vocab().from_disk(found.parent)
    rows = [" ".join(map(str, row)) for row in vocab.vectors.data]
    written = 0
    with arguments.output.open("w", encoding="utf-8", newline="\n") as output:
        for key, row in vocab.vectors.key2row.items():
            word = vocab.strings[key]
            # spaCy has vectors for runs of white space, which are never words in burn-ner.
            if word.split() == [word]:
                output.write(f"{word} {rows[row]}\n")
                written += 1
    print(f"{written} words, {len(rows)} vectors of width {vocab.vectors.shape[1]}")


if __name__ == "__main__":
    main()
