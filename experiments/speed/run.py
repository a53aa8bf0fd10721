"""Times burn-ner and its peers in turn on the CPU, and prints Markdown tables.

    pip install -r experiments/speed/requirements.txt
    python experiments/speed/run.py --data DIR    # DIR holds eng.train and eng.testb

Each round takes other documents, and gives the same ones to every program. A ratio is the median
of the rounds' ratios, so a machine whose speed drifts affects both sides alike.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import corpus
from programs import Programs, Result, agreement, build, measure, print_table

ENCODER = "answerdotai/ModernBERT-base"
# Twice the weights in the layers' products. Training does each product three times.
GFLOP_TO_TAG_A_SUBWORD = 2 * 22 * (768 * 2304 * 2 + 768 * 768 + 1152 * 768) / 1e9
PARTS = ["train", "tag", "crf", "long", "start"]

# Work and program.
Row = tuple[str, str]


class Benchmark:
    def __init__(self, programs: Programs, data: Path, documents: int) -> None:
        self.programs, self.documents = programs, documents
        self.training = corpus.read(data / "eng.train")
        self.test = corpus.read(data / "eng.testb")
        self.results: dict[Row, list[Result]] = defaultdict(list)
        self.gflops: dict[Row, list[float]] = defaultdict(list)
        self.model = programs.scratch / "model"
        # Every program starts from this model, so their tags can be compared.
        first = self.write(self.training[:documents])
        programs.train(ENCODER, first, "train.batch_size=1", out="model")

    def write(self, documents: list[corpus.Document], name: str = "data") -> Path:
        return corpus.write(self.programs.scratch / name, documents)

    def record(self, work: str, data: Path, passes: int, results: dict[str, Result]) -> None:
        check = [self.programs.binary, "data", "check", data, "--json", "--encoder", self.model]
        counts = json.loads(measure([*check])[1])
        gflop = passes * GFLOP_TO_TAG_A_SUBWORD * counts["encoder"]["subwords"] / counts["words"]
        for program, result in results.items():
            print(f"{work}, {program}: {result.words_per_second:.0f} words/s", file=sys.stderr)
            self.results[work, program].append(result)
            self.gflops[work, program].append(result.words_per_second * gflop)

    def slice(self, round_: int) -> list[corpus.Document]:
        """Spread over the corpus, since neighbouring documents are alike."""
        return self.training[round_ :: len(self.training) // self.documents][: self.documents]

    def train(self, round_: int) -> None:
        data, run = self.write(self.slice(round_)), self.programs
        results = {
            "burn-ner": run.train(self.model, data, "train.batch_size=1"),
            "transformers": run.peer("train", self.model, data),
        }
        self.record("Training, documents, batch 1", data, 3, results)
        flags = ["--context", "sentence", "--batch", 16]
        results = {
            "burn-ner": run.train(self.model, data, "context.mode=sentence", "train.batch_size=16"),
            "transformers, padded": run.peer("train", self.model, data, *flags),
            "transformers, sorted": run.peer("train", self.model, data, *flags, "--sort"),
        }
        self.record("Training, sentences, batch 16", data, 3, results)

    def tag(self, round_: int, rounds: int) -> None:
        """Between them the rounds tag the whole test set."""
        data, run = self.write(self.test[round_::rounds]), self.programs
        if round_ == 0:
            run.peer_figures("export", self.model)
        results = {
            "burn-ner": run.tag(self.model, data),
            "PyTorch": run.peer("tag", self.model, data),
            "ONNX Runtime": run.peer("tag_onnx", self.model, data),
        }
        for program, result in results.items():
            if agreement(results["burn-ner"], result) < 0.999:
                sys.exit(f"burn-ner and {program} disagree on the tags")
        self.record("Tagging the test set", data, 1, results)

    def crf(self, round_: int) -> None:
        for types in [4, 66]:
            data = self.write(corpus.with_types(self.slice(round_), types))
            trained, tagged = {}, {}
            for head in ["crf", "softmax"]:
                settings = ["train.batch_size=1", f"model.head={head}"]
                trained[f"{head} head"] = self.programs.train(self.model, data, *settings)
                tagged[f"{head} head"] = self.programs.tag(self.programs.scratch / "run", data)
            self.record(f"Training, {types} types", data, 3, trained)
            self.record(f"Tagging, {types} types", data, 1, tagged)

    def long(self, round_: int) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.model / "tokenizer.json"))
        document: corpus.Document = []
        room = 8190
        for sentence in (s for other in self.training[round_ * 50 :] for s in other):
            text = " ".join(word for word, _ in sentence)
            length = len(tokenizer.encode(text, add_special_tokens=False))
            if length <= room:
                document.append(sentence)
                room -= length
            if room == 0:
                break
        data, run = self.write([document]), self.programs
        short = run.tag(self.model, data, "context.max_subwords=512", "context.overlap=0")
        results = {"8,192 at once": run.tag(self.model, data), "512 at a time": short}
        self.record("Tagging 8,192 subwords", data, 1, results)
        if round_ == 0:
            step = {"burn-ner": run.train(self.model, data)}
            self.record("One training step on 8,192 subwords", data, 3, step)

    def start(self) -> float:
        arguments = ["predict", "--model", self.model, "--text", "Mira Okafor flew to Oslo."]
        return median(self.programs.burn_ner(*arguments)[0].seconds for _ in range(7))

    def report(self, matrix_rate: float) -> None:
        rows = []
        firsts: dict[str, list[Result]] = {}
        for (work, program), results in self.results.items():
            first = firsts.setdefault(work, results)
            pairs = zip(first, results, strict=True)
            ratios = [a.words_per_second / b.words_per_second for a, b in pairs]
            ratio = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
            rows.append(
                [
                    work if first is results else "",
                    program,
                    f"{median(result.words_per_second for result in results):.0f}",
                    "" if first is results else ratio,
                    f"{max(result.peak_gib for result in results):.2f}",
                    f"{median(self.gflops[work, program]) / matrix_rate:.0%}",
                ]
            )
        heading = ["Work", "Program", "Words/s", "First row ÷ this", "Peak GiB", "Matrix rate"]
        print_table(heading, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--binary", type=Path, help="default: build it")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, default=16, help="to train on, in each round")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(args.binary or build(), Path(scratch), args.threads)
        benchmark = Benchmark(programs, args.data, args.documents)
        rounds = []
        for round_ in range(args.rounds):
            rounds.append(programs.peer_figures("matrix_rate", benchmark.model)[1])
            if "train" in args.only:
                benchmark.train(round_)
            if "tag" in args.only:
                benchmark.tag(round_, args.rounds)
            if "crf" in args.only:
                benchmark.crf(round_)
            if "long" in args.only:
                benchmark.long(round_)
        rates = {name: median(rates[name] for rates in rounds) for name in rounds[0]}
        benchmark.report(max(rates.values()))
        print("\nMatrix products, GFLOP/s:", ", ".join(f"{k} {v:.0f}" for k, v in rates.items()))
        if "start" in args.only:
            print(f"Start to first result: {benchmark.start():.2f} s")


if __name__ == "__main__":
    main()
