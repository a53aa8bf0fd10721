"""Trains with burn-ner, opens the folder in transformers, and compares every word's tag.

python tests/transformers_check.py PATH/TO/burn-ner [ENCODER]
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

MODELS = Path(__file__).parent / "fixtures/models"
AWKWARD = "-DOCSTART- O\n\n[SEP] O\nZoë B-PER\n\u200b O\nZbigniewicz B-PER\n#Oslo B-LOC\n\n"


def check(binary: str, encoder: str, leading_space: str, scratch: Path) -> None:
    data, folder = scratch / "data.conll", scratch / leading_space
    # BERT's tokenizer gives a zero-width space no subword, so transformers has no tag for it.
    is_wordpiece = Path(encoder).name in ["bert", "distilbert"]
    awkward = AWKWARD.replace("\u200b O\n", "") if is_wordpiece else AWKWARD
    data.write_text((MODELS / "corpus.conll").read_text() + awkward)
    settings = [f"model.encoder={encoder}", f"model.leading_space={leading_space}"]
    settings += [f"data.train={data}", f"data.test={data}", "train.epochs=2", "train.batch_size=1"]
    flags = [f"--set={setting}" for setting in settings]
    # This recipe takes each word's best tag, as transformers does.
    flags += ["--config=document", "--device=cpu"]
    subprocess.run([binary, "train", f"--out={folder}", *flags], check=True)

    tokenizer = AutoTokenizer.from_pretrained(folder)
    model, loading = AutoModelForTokenClassification.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(loading.values()), loading
    seen = set()
    for document in (folder / "test-predictions.conll").read_text().split("-DOCSTART-")[1:]:
        rows = [line.split(" ") for line in document.split("\n")[1:] if line]
        batch = tokenizer([row[0] for row in rows], is_split_into_words=True, return_tensors="pt")
        with torch.inference_mode():
            best = model(**batch).logits[0].argmax(1).tolist()
        firsts = [batch.word_to_tokens(word).start for word in range(len(rows))]
        tags = [model.config.id2label[best[first]] for first in firsts]
        assert tags == [row[-1] for row in rows], (tags, rows)
        seen.update(tags)
    assert len(seen) > 2, "a model that gives one tag to everything would prove nothing"
    print(f"transformers gives the same tags: {Path(encoder).name}, leading_space={leading_space}")


if __name__ == "__main__":
    names = ["softmax", "bert", "roberta", "xlm-roberta", "distilbert"]
    tiny = [str(MODELS / name) for name in names]
    for encoder, leading_space in itertools.product(sys.argv[2:] or tiny, ["true", "false"]):
        with tempfile.TemporaryDirectory() as scratch:
            check(sys.argv[1], encoder, leading_space, Path(scratch))
