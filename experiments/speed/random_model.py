"""A ModernBERT with random weights, and text for it, made with no network."""

import shutil
from pathlib import Path

import corpus
from programs import ROOT

SAMPLE = corpus.read(ROOT / "sample/train.conll")


def make(folder: Path, **shape: int) -> Path:
    """With no `shape` it is ModernBERT-base's. The tokenizer is the tests' small one."""
    import torch
    from transformers import ModernBertConfig, ModernBertForTokenClassification

    torch.manual_seed(0)
    ids = {"cls": 1, "bos": 1, "sep": 2, "eos": 2, "pad": 3}
    config = ModernBertConfig(
        id2label=dict(enumerate(corpus.tags_of(SAMPLE))),
        **{f"{name}_token_id": id_ for name, id_ in ids.items()},
        **shape,
    )
    ModernBertForTokenClassification(config).save_pretrained(folder)
    shutil.copy(ROOT / "tests/fixtures/models/softmax/tokenizer.json", folder)
    return folder
