"""Patterdale as one of the engines, and the measurements that compare it only with itself."""

import filecmp
import json
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from peers import BATCH_DEPTH, Built, megabytes
from process import ONE_CORE, Usage, run
from report import OURS
from workload import HERE, Workload, write_copies, write_fields, write_jsonl, write_plain

MODELS = ["DPH", "PL2", "DirichletLM"]
BUDGET_MIB = 512


@dataclass(frozen=True)
class Figure:
    """One measured value, with the figures that it came from."""

    what: str
    value: str
    detail: str


def best_of(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Take the measures in turn, so that a busy spell on the machine hurts all of them alike."""
    return [min(values) for values in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)]


def ratio(what: str, value: float, base: float, unit: str) -> Figure:
    return Figure(what, f"{value / base:.2f}×", f"{value:.3g} {unit} against {base:.3g} {unit}")


def build_programs() -> tuple[str, str]:
    """An ordinary release build of the command, and of the program that times queries."""
    manifest = f"--manifest-path={HERE.parents[1] / 'Cargo.toml'}"
    built = run("cargo", "build", "--release", "--bins", "--bench=latency", "--message-format=json", manifest)
    messages = (json.loads(line) for line in built.output.splitlines() if line.startswith("{"))
    programs = {m["target"]["name"]: m["executable"] for m in messages if m.get("executable")}
    return programs["patterdale"], programs["latency"]


class Patterdale:
    def __init__(self, work: Workload, reorder: bool = False) -> None:
        program, self.timer = build_programs()
        self.work = work
        self.name = f"{OURS}, --reorder" if reorder else OURS
        self.options = ["--reorder"] if reorder else []
        self.program = [program, f"-Dterrier.home={work.empty_folder('home')}"]
        self.index = work.cache / "indexes" / ("reordered" if reorder else "main")
        #: For each set of queries and depth, the best time of a query in the first pass of a process.
        self.cold: dict[tuple[str, int], float] = {}

    def indexing(self, files: list[Path], *options: object, name: str = "other", watch_memory: bool = False) -> Usage:
        folder, stop_list = self.work.empty_folder(f"indexes/{name}"), f"-Dstopwords.filename={self.work.stopwords}"
        threads = [] if "-p" in options else ["-p", 2]
        return run(
            *self.program,
            "batchindexing",
            *threads,
            *options,
            stop_list,
            "-I",
            folder,
            *files,
            watch_memory=watch_memory,
        )

    def build(self) -> Built:
        usage = self.indexing(self.work.files("trec"), "-j", *self.options, name=self.index.name)
        return Built(usage.wall, usage.rss, megabytes(self.index.iterdir()))

    def passes(self, index: Path, queries: str, depth: int, *settings: str) -> list[float]:
        inputs = [index, self.work.queries[queries], depth, 1 + self.work.passes]
        return run(self.timer, *inputs, "trec.model=BM25", *settings).values("pass")

    def latency(self, queries: str, depth: int) -> float:
        seconds = self.passes(self.index, queries, depth)
        cold = self.work.milliseconds(seconds[:1], queries)
        self.cold[queries, depth] = min(cold, self.cold.get((queries, depth), cold))
        return self.work.milliseconds(seconds, queries)

    def retrieval(self, topics: Path, output: object, *options: object) -> list[object]:
        return [
            *self.program,
            "batchretrieval",
            "-I",
            self.index,
            "-t",
            topics,
            "-o",
            output,
            "-Dtrec.model=BM25",
            *options,
        ]

    def batch(self) -> float:
        return run(*ONE_CORE, *self.retrieval(self.work.queries["short"], self.work.run_file("ours"))).wall

    def own_figures(self, rounds: int) -> Iterator[Figure]:
        yield from self.indexing_figures(rounds)
        yield from self.retrieval_figures(rounds)
        yield self.check_pruning()

    def indexing_figures(self, rounds: int) -> Iterator[Figure]:
        work = self.work

        def timed(files: list[Path], *options: object) -> Callable[[], float]:
            return lambda: self.indexing(files, *options).wall

        parts = work.files("trec")
        others = {
            "Indexing on one thread, against two": timed(parts, "-j", "-p", 1),
            "With the direct index, against `-j`": timed(parts),
            "With the direct index and positions, against `-j`": timed(parts, "-b"),
            "One plain file, against 32 gzip files": timed(work.one_file(compressed=False), "-j"),
            "One gzip file, against 32": timed(work.one_file(compressed=True), "-j"),
        }
        base, *seconds = best_of(rounds, timed(parts, "-j"), *others.values())
        yield from (ratio(what, value, base, "s") for what, value in zip(others, seconds, strict=True))

        forms = [work.converted("plain", write_plain), work.files("tsv"), work.converted("jsonl", write_jsonl)]
        plain, *seconds = best_of(rounds, *(timed(files, "-j") for files in forms))
        for form, value in zip(["TSV", "JSONL"], seconds, strict=True):
            yield ratio(f"{form} against TREC, all uncompressed", value, plain, "s")

        large, budget = work.converted("tenfold", write_copies), f"-Dindexing.memory={BUDGET_MIB}Mi"
        watched = self.indexing(large, "-j", budget, watch_memory=True)
        seconds = [watched.wall, *best_of(1, timed(large, "-j", budget))]
        yield ratio(f"Ten times the corpus in {BUDGET_MIB} MiB, against once", min(seconds), base, "s")
        terms = next(line.split()[-1] for line in watched.output.splitlines() if "terms:" in line)
        yield Figure(
            "Its peak memory, apart from mapped files", f"{watched.anonymous_rss:.0f} MiB", f"{int(terms):,} terms"
        )

    def retrieval_figures(self, rounds: int) -> Iterator[Figure]:
        work = self.work

        def timed(queries: str, *settings: str, index: str = "main") -> Callable[[], float]:
            folder = work.cache / "indexes" / index
            return lambda: work.milliseconds(self.passes(folder, queries, BATCH_DEPTH, *settings), queries)

        for queries in work.queries:
            base, *times = best_of(rounds, timed(queries), *(timed(queries, f"trec.model={model}") for model in MODELS))
            for model, time in zip(MODELS, times, strict=True):
                yield ratio(f"{model} against BM25, {queries} queries, depth {BATCH_DEPTH}", time, base, "ms")

        self.indexing(work.converted("fields", write_fields), "-b", "-F", "TITLE,ELSE", name="full")
        dearer = {"BM25 with Bo1": "qe=on", "BM25F": "trec.model=BM25F", "Sequential dependence": "sd=on"}
        dearer["RM3 with 50 documents and 100 terms"] = "qe=on qemodel=RM3 qe_fb_docs=50 qe_fb_terms=100"
        measures = (timed("long", *settings.split(), index="full") for settings in dearer.values())
        base, *times = best_of(rounds, timed("long"), *measures)
        for what, time in zip(dearer, times, strict=True):
            yield ratio(f"{what} against BM25, long queries, depth {BATCH_DEPTH}", time, base, "ms")

        def on_threads(count: int) -> Callable[[], float]:
            return lambda: run(*self.retrieval(work.queries["short"], work.run_file("ours"), "-p", count)).wall

        one, two = best_of(3 * rounds, on_threads(1), on_threads(2))
        yield ratio("Batch retrieval on one thread, against two", one, two, "s")

        starts = []
        for line in work.queries["short"].read_text().splitlines()[:101]:
            (work.cache / "one.tsv").write_text(line)
            starts.append(1000 * run(*self.retrieval(work.cache / "one.tsv", "-")).wall)
        detail = f"median of {len(starts)} queries; slowest {max(starts):.1f} ms"
        yield Figure("A whole process for one query", f"{statistics.median(starts):.1f} ms", detail)

    def check_pruning(self) -> Figure:
        pairs = 0
        for topics in self.work.queries.values():
            for model in ["BM25", *MODELS]:
                for depth in (10, BATCH_DEPTH):
                    files = [self.work.run_file(matcher) for matcher in ("daat.Full", "Exhaustive")]
                    for file in files:
                        settings = [f"-Dtrec.matching={file.stem}", f"-Dmatching.retrieved_set_size={depth}"]
                        run(*self.retrieval(topics, file, "-w", model, *settings))
                    if not filecmp.cmp(files[0], files[1], shallow=False):
                        sys.exit(f"{files[0]} differs from {files[1]}: {model}, depth {depth}, {topics}")
                    pairs += 1
        return Figure("Pruned runs against exhaustive ones", "identical", f"{pairs} pairs of run files")
