"""Times burn-ner and its peers in turn on the CPU, and prints Markdown tables.

    pip install -r experiments/speed/requirements.txt
    python experiments/speed/run.py --data DIR --model RUN

DIR holds eng.train and eng.testb. RUN is a ModernBERT-base that was trained on them, so that the
programs' tags are worth comparing.

Each round takes other documents, and gives the same ones to every program. A ratio is the median
of the rounds' ratios, so a machine whose speed drifts affects both sides alike.
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import corpus
from programs import Programs, Result, agreement, build, print_table

# A peer that is this many times slower than our f32 at tagging is timed on only part of the text.
# PyTorch's bf16 is not trained with at all if its products are this many times slower than its f32.
HOPELESS = 2
PARTS = ["train", "sentences", "tag", "crf", "long", "start"]
TAGGING = "Tagging documents"

# Work and program.
Row = tuple[str, str]


def spread(documents: list[corpus.Document], count: int, round_: int) -> list[corpus.Document]:
    """From across the corpus, since neighbouring documents are alike."""
    return documents[round_ :: max(1, len(documents) // count)][:count]


def median_and_range(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


class Benchmark:
    def __init__(self, programs: Programs, args: argparse.Namespace) -> None:
        self.programs, self.model = programs, args.model
        self.documents, self.test_documents = args.documents, args.test_documents
        self.training = corpus.read(args.data / "eng.train")
        self.test = corpus.read(args.data / "eng.testb")
        self.results: dict[Row, list[Result]] = defaultdict(list)
        self.agreements: dict[Row, list[float]] = defaultdict(list)

    def write(self, documents: list[corpus.Document], name: str = "data") -> Path:
        return corpus.write(self.programs.scratch / name, documents)

    def record(self, work: str, results: dict[str, Result]) -> None:
        for program, result in results.items():
            print(f"{work}, {program}: {result.words_per_second:.0f} words/s", file=sys.stderr)
            self.results[work, program].append(result)

    def slice(self, round_: int) -> list[corpus.Document]:
        return spread(self.training, self.documents, round_)

    def train(self, round_: int, peer_precisions: list[str]) -> None:
        data, run = self.write(self.slice(round_)), self.programs
        results = {"burn-ner": run.train(self.model, data, "train.batch_size=1")}
        if results["burn-ner"].precision != "f32":
            settings = ["train.batch_size=1", "train.precision=f32"]
            results["burn-ner, f32"] = run.train(self.model, data, *settings)
        for precision in peer_precisions:
            peer = run.peer("train", self.model, data, "--precision", precision)
            results[f"transformers, {precision}"] = peer
        self.record("Training, documents, batch 1", results)

    def train_sentences(self, round_: int, peer_precisions: list[str]) -> None:
        data, run = self.write(self.slice(round_)), self.programs
        settings = ["context.mode=sentence", "train.batch_size=16"]
        results = {"burn-ner": run.train(self.model, data, *settings)}
        for precision in peer_precisions:
            flags = ["--context", "sentence", "--batch", 16, "--precision", precision]
            for order, more in [("padded", []), ("sorted", ["--sort"])]:
                peer = run.peer("train", self.model, data, *flags, *more)
                results[f"transformers, {precision}, {order}"] = peer
        self.record("Training, sentences, batch 16", results)

    def tag(self, round_: int, has_fast_bf16: bool) -> None:
        data, run = self.write(spread(self.test, self.test_documents, round_)), self.programs
        plain = [[s] for document in self.test for s in document if len(s) == 20]
        sentences = spread(plain, 20, round_)
        texts = [" ".join(word for word, _ in sentence) for [sentence] in sentences]
        results = {}
        for precision in ["int8", "bf16", "f32"] if has_fast_bf16 else ["int8", "f32"]:
            # The peers read whole documents, and take each word's best tag.
            settings = ["context.mode=document", "model.decode=argmax"]
            result = run.tag(self.model, data, *settings, precision=precision)
            result.latency = run.latency(self.model, texts, precision)
            results[f"burn-ner, {precision}"] = result

        exact, flags = results["burn-ner, f32"], ["--exports", run.scratch]
        if round_ == 0:
            run.peer_figures("export", self.model, *flags)
        flags += ["--sentences", self.write(sentences, "sentences")]
        flags += ["--patience", HOPELESS * len(exact.tags) / exact.words_per_second]
        for name, job, precision in [
            ("PyTorch, f32", "tag", "f32"),
            ("PyTorch, bf16", "tag", "bf16"),
            ("ONNX Runtime, f32", "tag_onnx", "f32"),
            ("ONNX Runtime, int8", "tag_onnx", "int8"),
            ("OpenVINO", "tag_openvino", "f32"),
        ]:
            results[name] = run.peer(job, self.model, data, "--precision", precision, *flags)
        if agreement(exact, results["PyTorch, f32"]) < 0.999:
            sys.exit("burn-ner and PyTorch disagree on the tags in f32")
        self.record(TAGGING, results)
        for program, result in results.items():
            self.agreements[TAGGING, program].append(agreement(exact, result))

    def crf(self, round_: int) -> None:
        for types in [4, 66]:
            data = self.write(corpus.with_types(self.slice(round_), types))
            trained, tagged = {}, {}
            for head in ["crf", "softmax"]:
                settings = ["train.batch_size=1", f"model.head={head}"]
                trained[f"{head} head"] = self.programs.train(self.model, data, *settings)
                tagged[f"{head} head"] = self.programs.tag(self.programs.scratch / "run", data)
            self.record(f"Training, {types} types", trained)
            self.record(f"Tagging, {types} types", tagged)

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
        self.record("Tagging 8,192 subwords", results)
        if round_ == 0:
            step = {"burn-ner": run.train(self.model, data)}
            self.record("One training step on 8,192 subwords", step)

    def start(self, precision: str) -> float:
        arguments = ["predict", "--model", self.model, "--precision", precision]
        arguments += ["--text", "Mira Okafor flew to Oslo."]
        return median(self.programs.burn_ner(*arguments)[0].seconds for _ in range(7))

    def report(self) -> None:
        speeds, latencies = [], []
        firsts: dict[str, list[Result]] = {}
        for (work, program), results in self.results.items():
            first = firsts.setdefault(work, results)
            pairs = list(zip(first, results, strict=True))
            ratios = [a.words_per_second / b.words_per_second for a, b in pairs]
            same = self.agreements[work, program]
            speeds.append(
                [
                    work if first is results else "",
                    program,
                    f"{median(result.words_per_second for result in results):.0f}",
                    "" if first is results else median_and_range(ratios),
                    f"{max(result.peak_gib for result in results):.2f}",
                    f"{mean(same):.2%}" if same else "",
                ]
            )
            if work == TAGGING:
                wait = f"{1000 * median(result.latency for result in results):.0f}"
                ratio = median_and_range([b.latency / a.latency for a, b in pairs])
                latencies.append([program, wait, "" if first is results else ratio])
        heading = ["Work", "Program", "Words/s", "First row ÷ this", "Peak GiB", "Tags as in f32"]
        print_table(heading, speeds)
        if latencies:
            print_table(["One sentence of 20 words", "Milliseconds", "This ÷ first row"], latencies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--binary", type=Path, help="default: build it")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--documents", type=int, default=16, help="to train on, in each round")
    parser.add_argument("--test-documents", type=int, default=77, help="to tag, in each round")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs((args.binary or build()).resolve(), Path(scratch), args.threads)
        benchmark = Benchmark(programs, args)
        rates = programs.peer_figures("matrix_rate", args.model)[1]
        print("Matrix products, GFLOP/s:", ", ".join(f"{k} {v:.0f}" for k, v in rates.items()))
        has_fast_bf16 = HOPELESS * rates["PyTorch bf16"] > rates["PyTorch"]
        peer_precisions = ["f32", "bf16"] if has_fast_bf16 else ["f32"]
        for round_ in range(args.rounds):
            if "train" in args.only:
                benchmark.train(round_, peer_precisions)
            if "sentences" in args.only:
                benchmark.train_sentences(round_, peer_precisions)
            if "tag" in args.only:
                benchmark.tag(round_, has_fast_bf16)
            if "crf" in args.only:
                benchmark.crf(round_)
            if "long" in args.only:
                benchmark.long(round_)
        benchmark.report()
        for precision in ["int8", "f32"] if "start" in args.only else []:
            print(f"Start to first result in {precision}: {benchmark.start(precision):.2f} s")


if __name__ == "__main__":
    main()
