#!/usr/bin/env bash
# Adds the type `election` to dslim/bert-base-NER, and scores the new type and the old ones.
#
#   experiments/extending/run.sh MODEL OUT [FLAG...]
#
# It needs conll2003/ and crossner/ under data/. The new model goes into the folder MODEL and its scores
# into OUT. Each FLAG goes to `burn-ner evaluate`.
set -euo pipefail
model="${1:?name a folder for the model}" out="${2:?name a folder for the scores}" flags=("${@:3}")
mkdir -p "$out" data/elections

for split in train test; do
  awk 'NF && $2 !~ /-election$/ { $2 = "O" } 1' "data/crossner/politics/$split.txt" >"data/elections/$split.conll"
done
burn-ner train --extend dslim/bert-base-NER --data data/elections/train.conll --out "$model" --resume
cp "$model/run.json" "$out/run.json"

# Only the row for `election` means anything in the first, since its other types are not annotated.
burn-ner evaluate --model "$model" --json data/elections/test.conll "${flags[@]}" >"$out/elections.json"
burn-ner evaluate --model "$model" --json data/conll2003/eng.testb "${flags[@]}" >"$out/conll2003.json"
