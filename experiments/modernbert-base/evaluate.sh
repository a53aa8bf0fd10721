#!/usr/bin/env bash
# Scores a CoNLL-2003 model on text unlike its training set, and writes a JSON file for each case.
#
#   experiments/modernbert-base/evaluate.sh MODEL OUT [FLAG...]
#
# It needs conll2003/, conllpp/ and sec_filings/ under data/. Each FLAG goes to `burn-ner evaluate`.
# A case that already has its file is left alone, and so is one that CASES, if it is set, does not list.
set -euo pipefail
model="${1:?name a model folder}" out="${2:?name a folder for the scores}" flags=("${@:3}")
test_set=data/conll2003/eng.testb
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$out"

score() {
  [[ -f "$out/$1.json" || " ${CASES:-$1} " != *" $1 "* ]] && return
  echo "== $1" >&2
  burn-ner evaluate --model "$model" --json "${@:2}" "${flags[@]}" >"$scratch/scores"
  mv "$scratch/scores" "$out/$1.json"
}

# Only the words change: not the tags, nor the document markers.
awk 'NF && $1 != "-DOCSTART-" { $1 = tolower($1) } 1' "$test_set" >"$scratch/lower.conll"
awk 'NF && $1 != "-DOCSTART-" { $1 = toupper($1) } 1' "$test_set" >"$scratch/capitals.conll"
awk 'FNR == 1 && NR > 1 { print "" } 1' data/sec_filings/FIN{5,3}.txt >"$scratch/filings.conll"

score test-set "$test_set" --details
score sentences "$test_set" --set context.mode=sentence
score conllpp data/conllpp/conllpp_test.txt
score lower-case "$scratch/lower.conll"
score capitals "$scratch/capitals.conll"
for window in 512 2048 8192; do
  score "sec-$window" "$scratch/filings.conll" --set "context.max_subwords=$window"
done
