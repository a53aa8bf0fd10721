"""CoNLL column files, as much of them as the benchmarks need."""

from pathlib import Path

Sentence = list[tuple[str, str]]
Document = list[Sentence]


def read(path: Path) -> list[Document]:
    """Tags come out as IOB2."""
    documents: list[Document] = [[[]]]
    for columns in map(str.split, path.read_text().splitlines()):
        if not columns:
            documents[-1].append([])
        elif columns[0] == "-DOCSTART-":
            documents.append([[]])
        else:
            sentence, tag = documents[-1][-1], columns[-1]
            continues = bool(sentence) and sentence[-1][1][2:] == tag[2:]
            sentence.append((columns[0], "B" + tag[1:] if tag[0] == "I" and not continues else tag))
    kept = ([sentence for sentence in document if sentence] for document in documents)
    return [document for document in kept if document]


def write(path: Path, documents: list[Document]) -> Path:
    with path.open("w") as file:
        for document in documents:
            file.write("-DOCSTART- O\n\n")
            for sentence in document:
                file.writelines(f"{word} {tag}\n" for word, tag in sentence)
                file.write("\n")
    return path


def tags_of(documents: list[Document]) -> list[str]:
    """In burn-ner's order."""
    types = {tag[2:] for document in documents for sentence in document for _, tag in sentence}
    return ["O"] + [f"{prefix}-{name}" for name in sorted(types - {""}) for prefix in "BI"]


def with_types(documents: list[Document], count: int) -> list[Document]:
    """The same entities, dealt out among `count` types."""
    entities = 0

    def retag(tag: str) -> str:
        nonlocal entities
        entities += tag[0] == "B"
        return tag if tag == "O" else f"{tag[0]}-T{entities % count}"

    return [[[(w, retag(t)) for w, t in sentence] for sentence in doc] for doc in documents]
