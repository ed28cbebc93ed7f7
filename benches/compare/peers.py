"""The other engines, installed from their registries.

Each does the same work: Porter-style stemming, one stop list, frequencies only, two indexing threads;
then disjunctive BM25 (k1=1.2, b=0.75) on one thread, with docnos resolved. Where there is a choice,
it is made in the peer's favour. The programs in `drivers` share these commands:

    index DIR STOPWORDS TSV... | merge DIR
    time DIR STOPWORDS QUERIES DEPTH PASSES     (prints "pass<TAB>SECONDS" for each)
    batch DIR STOPWORDS QUERIES DEPTH RUN
"""

import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from process import ONE_CORE, run
from workload import HERE, Workload

DRIVERS = HERE / "drivers"
PISA_PACKAGES = ["pyterrier-pisa==0.4.9", "tbb==2020.3.254", "numpy==2.4.6"]
PISA_ALGORITHMS = ["maxscore", "block_max_wand", "block_max_maxscore"]
PYSERINI = "pyserini==2.5.0"
JAVA_FLAGS = ["-Xmx4g", "-XX:+UseParallelGC", "--add-modules=jdk.incubator.vector"]
BATCH_DEPTH = 1000

Command = Sequence[object]


@dataclass(frozen=True)
class Built:
    """The cost of an index: seconds, peak MiB of memory, and MB on disk."""

    seconds: float
    rss: float
    size: float


class Engine(Protocol):
    name: str

    def build(self) -> Built: ...

    def latency(self, queries: str, depth: int) -> float:
        """Milliseconds a query, timed inside the process."""

    def batch(self) -> float:
        """Seconds for a whole process on one core to write the short queries' run."""


def megabytes(files: Iterable[Path]) -> float:
    return sum(path.stat().st_size for path in files) / 1e6


def install_rust(cache: Path) -> Path:
    """Build the Rust drivers and return the folder of their binaries."""
    build = ["cargo", "build", "--release", "--locked", f"--manifest-path={DRIVERS / 'tantivy/Cargo.toml'}"]
    run(*build, "--target-dir", cache / "tantivy", RUSTFLAGS="-C target-cpu=native")
    return cache / "tantivy/release"


def install_java(cache: Path) -> Command:
    """Return a java command with Anserini's Lucene and the driver on the class path."""
    jdk, jar, classes = cache / "jdk", cache / "anserini.jar", cache / "classes"
    if not (jdk / "bin/javac").exists():
        run("micromamba", "create", "-y", "-p", jdk, "-c", "conda-forge", "openjdk=21")
    if not jar.exists():
        with tempfile.TemporaryDirectory(dir=cache) as work:
            run(sys.executable, "-m", "pip", "download", "--no-deps", "--ignore-requires-python", "-d", work, PYSERINI)
            with tarfile.open(next(Path(work).glob("*.tar.gz"))) as tar:
                stream = tar.extractfile(next(m for m in tar if m.name.endswith("-fatjar.jar")))
                assert stream is not None
                Path(work, jar.name).write_bytes(stream.read())
            Path(work, jar.name).rename(jar)
    run(jdk / "bin/javac", "-proc:none", "-cp", jar, "-d", classes, DRIVERS / "LuceneDriver.java")
    return [jdk / "bin/java", *JAVA_FLAGS, "-cp", f"{classes}:{jar}", "LuceneDriver"]


def install_pisa(cache: Path) -> Command:
    venv = cache / "pisa"
    if not (venv / "bin/pip").exists():
        run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--no-deps", *PISA_PACKAGES)
    settings = [f"LD_LIBRARY_PATH={venv / 'lib'}", "OPENBLAS_NUM_THREADS=1"]
    return ["env", *settings, venv / "bin/python", DRIVERS / "pisa_driver.py"]


def gunzip_floor(work: Workload) -> dict[str, float]:
    """Seconds for two threads only to inflate the corpus, with each library."""
    program = install_rust(work.cache) / "floor"
    return {
        mode: min(run(program, mode, *work.files("trec")).wall for _ in range(3)) for mode in ("zlib-rs", "libdeflate")
    }


@dataclass
class Segmented:
    """Tantivy or Lucene. Indexing is timed before the final merge; size and queries are measured after it."""

    name: str
    work: Workload
    driver: Command
    warm_up: int

    @property
    def index(self) -> Path:
        return self.work.cache / "indexes" / self.name

    def build(self) -> Built:
        self.work.empty_folder(f"indexes/{self.name}")
        usage = run(*self.driver, "index", self.index, self.work.stopwords, *self.work.files("tsv"))
        run(*self.driver, "merge", self.index)
        # Tantivy writes a document store even when nothing is stored.
        return Built(usage.wall, usage.rss, megabytes(path for path in self.index.iterdir() if path.suffix != ".store"))

    def latency(self, queries: str, depth: int) -> float:
        work = self.work
        usage = run(
            *self.driver, "time", self.index, work.stopwords, work.queries[queries], depth, self.warm_up + work.passes
        )
        return work.milliseconds(usage.values("pass"), queries)

    def batch(self) -> float:
        inputs = [self.work.stopwords, self.work.queries["short"], BATCH_DEPTH, self.work.run_file("peer")]
        return run(*ONE_CORE, *self.driver, "batch", self.index, *inputs).wall


@dataclass
class Pisa:
    """PISA, on text whose stop words were removed untimed, with its fastest algorithm for each task."""

    name: str
    work: Workload
    driver: Command
    variant: str
    #: Another variant, whose inverted index this one starts from.
    shares_with: "Pisa | None" = None
    inverted: Built = Built(0, 0, 0)
    fastest: dict[tuple[str, int], str] = field(default_factory=dict)

    @property
    def index(self) -> Path:
        return self.work.cache / "indexes" / self.variant.replace(":", "-")

    def build(self) -> Built:
        self.work.empty_folder(f"indexes/{self.index.name}")
        if self.shares_with:
            scores = shutil.ignore_patterns("bm25.*")
            shutil.copytree(
                self.shares_with.index, self.index, ignore=scores, copy_function=os.link, dirs_exist_ok=True
            )
            self.inverted = self.shares_with.inverted
        else:
            plain = self.index / "stopped.txt"
            run(*self.driver, "stop", plain, self.work.stopwords, *self.work.files("tsv"))
            usage = run(*self.driver, "index", self.index, plain)
            self.inverted = Built(usage.wall, usage.rss, 0)
            plain.unlink()
        usage = run(*self.driver, "prepare", f"{self.variant}:", self.index)
        files = [*self.index.glob("bm25.*"), self.index / "fwd.termlex", self.index / "fwd.doclex"]
        return Built(self.inverted.seconds + usage.wall, max(self.inverted.rss, usage.rss), megabytes(files))

    def latency(self, queries: str, depth: int) -> float:
        def time(algorithm: str, passes: int) -> float:
            inputs = [self.work.stopwords, self.work.queries[queries], depth, passes]
            usage = run(*self.driver, "time", f"{self.variant}:{algorithm}", self.index, *inputs)
            return self.work.milliseconds(usage.values("pass"), queries)

        if (queries, depth) in self.fastest:
            return time(self.fastest[queries, depth], 1 + self.work.passes)
        best, self.fastest[queries, depth] = min((time(algorithm, 2), algorithm) for algorithm in PISA_ALGORITHMS)
        return best

    def batch(self) -> float:
        inputs = [self.work.stopwords, self.work.queries["short"], BATCH_DEPTH, self.work.run_file("peer")]
        variant = f"{self.variant}:{self.fastest['short', BATCH_DEPTH]}"
        return run(*ONE_CORE, *self.driver, "batch", variant, self.index, *inputs).wall


def install(work: Workload) -> list[Engine]:
    pisa = install_pisa(work.cache)
    exact = Pisa("PISA, exact scores", work, pisa, "block_simdbp:exact")
    return [
        Segmented("Tantivy", work, [install_rust(work.cache) / "tantivy-driver"], warm_up=1),
        Segmented("Lucene", work, install_java(work.cache), warm_up=3),
        exact,
        Pisa("PISA, quantised", work, pisa, "block_simdbp:quantized", shares_with=exact),
    ]
