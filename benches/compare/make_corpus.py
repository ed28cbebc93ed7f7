#!/usr/bin/env python3
"""Build the benchmark corpus: English passages cut from Debian 12 packages.

Writes, under OUT:
    trec/part-NN.gz   gzip TREC files (<DOC><DOCNO><TEXT>)
    tsv/part-NN.tsv   the same passages as "docno<TAB>text"
    MANIFEST          counts, package versions and a checksum of the text

The same package versions always give the same text. Needs apt-get and dpkg-deb;
the system's apt configuration and package lists are left untouched.

The text stays under its packages' licences (the RFCs are in Debian's non-free
area), so rebuild the corpus instead of redistributing it.
"""

import argparse
import gzip
import hashlib
import html
import re
import string
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SUITE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PARTS = 32

# A passage ends at the first paragraph end past PARAGRAPH_WORDS, at the first
# sentence end past SENTENCE_WORDS, or at MAX_WORDS. The mean is near MS MARCO's 56.
MIN_WORDS = 8
PARAGRAPH_WORDS = 36
SENTENCE_WORDS = 64
MAX_WORDS = 160

BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
RFC_PAGE_BREAK = re.compile(r"\[Page \w+\]\s*\f\s*(?:RFC[^\n]*)?")
HTML_HIDDEN = re.compile(r"<(head|script|style|nav|header|footer)\b.*?</\1>", re.S)
HTML_BLOCK = re.compile(r"</?(?:p|div|li|dt|dd|tr|pre|h[1-6])\b[^>]*>")
HTML_TAG = re.compile(r"<[^>]*>")
DICT_SOURCE_NOTE = re.compile(r"\[(?:1913 Webster|Webster 1913|WordNet|PJC)[^\]]*\]")
DESCRIPTION_FIELD = re.compile(r"^(?:Package:.*|Description-md5:.*|Description-en:)", re.M)
UNSAFE = re.compile(r"[<>\x00-\x08\x0e-\x1f\x7f]")


def from_plain(text: str) -> str:
    return text


def from_rfc(text: str) -> str:
    """Drop the footer and header lines around each page break."""
    pages = RFC_PAGE_BREAK.split(text)
    return "\n".join([page.rpartition("\n")[0] for page in pages[:-1]] + pages[-1:])


def from_dict(text: str) -> str:
    return DICT_SOURCE_NOTE.sub("", text)


def from_html(text: str) -> str:
    text = HTML_BLOCK.sub("\n\n", HTML_HIDDEN.sub("", text))
    return html.unescape(HTML_TAG.sub("", text))


@dataclass(frozen=True)
class Source:
    """A package, the paths in it that hold text, and how to get plain text from them."""

    package: str
    paths: str
    clean: Callable[[str], str]


RFC_GROUPS = "std-proposed informational others old-std experimental misc std fyi-bcp"
SOURCES = [
    *(Source(f"doc-rfc-{g}", r"/rfc\d+\.txt(\.gz)?$", from_rfc) for g in RFC_GROUPS.split()),
    *(Source(f"dict-{d}", r"\.dict\.dz$", from_dict) for d in ("gcide", "wn", "foldoc")),
    Source("linux-doc-6.1", r"/_sources/(?!translations/).*\.rst\.txt$", from_plain),
    Source("python3.11-doc", r"\.rst\.txt$", from_plain),
    Source("perl-doc", r"\.pod$", from_plain),
    Source("postgresql-doc-15", r"\.html$", from_html),
    Source("libreoffice-help-en-us", r"\.html$", from_html),
    Source("libboost1.81-doc", r"\.html$", from_html),
    Source("openjdk-17-doc", r"/api/(?!index|.*class-use/).*\.html$", from_html),
]


def cut(text: str) -> Iterator[str]:
    """Cut one text into passages, dropping words that are only punctuation."""
    words: list[str] = []
    for paragraph in BLANK_LINE.split(UNSAFE.sub(" ", text)):
        words += [word for word in paragraph.split() if word.strip(string.punctuation)]
        start = 0
        while len(words) - start > SENTENCE_WORDS + MIN_WORDS:
            end, limit = start + SENTENCE_WORDS, min(len(words), start + MAX_WORDS)
            while end < limit and words[end - 1][-1] not in ".?!":
                end += 1
            yield " ".join(words[start:end])
            start = end
        del words[:start]
        if len(words) >= PARAGRAPH_WORDS:
            yield " ".join(words)
            words = []
    if len(words) >= MIN_WORDS:
        yield " ".join(words)


def package_passages(source: Source, deb: Path) -> list[str]:
    """The passages of one package, with its files in natural path order."""
    files: dict[str, list[str]] = {}
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as dpkg:
        with tarfile.open(fileobj=dpkg.stdout, mode="r|", bufsize=1 << 16) as tar:
            for member in tar:
                if not (member.isfile() and re.search(source.paths, member.name)):
                    continue
                stream = tar.extractfile(member)
                assert stream is not None
                data = stream.read()
                if member.name.endswith((".gz", ".dz")):
                    data = gzip.decompress(data)
                key = re.sub(r"\d+", lambda digits: digits[0].zfill(8), member.name)
                files[key] = list(cut(source.clean(data.decode("utf-8", "ignore"))))
        dpkg.communicate()
    if dpkg.returncode or not files:
        raise RuntimeError(f"found no text in {deb.name}")
    return [passage for key in sorted(files) for passage in files[key]]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.decode()


def download(work: Path) -> None:
    """Fetch the packages and the package descriptions from the system's Debian mirror."""
    uris = output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirror = next((uri for uri in uris.split() if uri.endswith("/debian/")), None)
    if mirror is None:
        sys.exit("make_corpus.py: apt has no Debian mirror configured")
    for folder in ("lists/partial", "cache", "empty"):
        (work / folder).mkdir(parents=True)
    (work / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {SUITE} main non-free\n")
    settings = {
        "Dir::Etc::SourceList": work / "sources.list",
        "Dir::Etc::SourceParts": work / "empty",
        "Dir::State::Lists": work / "lists",
        "Dir::State::Status": "/dev/null",
        "Dir::Cache": work / "cache",
        "Acquire::Languages": "en",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", *(s.package for s in SOURCES)], check=True, cwd=work)


def description_passages(work: Path) -> list[str]:
    """The passages of Debian's own package descriptions."""
    index = next(work.glob("lists/*_main_i18n_Translation-en*"))
    records = output("/usr/lib/apt/apt-helper", "cat-file", index).split("\n\n")
    texts = (DESCRIPTION_FIELD.sub("", record).replace("\n .\n", "\n\n") for record in records)
    return [passage for text in texts for passage in cut(text)]


def write_part(out: Path, part: int, first: int, passages: Iterable[str]) -> int:
    """Write one part in both formats; return its uncompressed TREC size."""
    docs = [(f"P{number:07}", text) for number, text in enumerate(passages, first)]
    tsv = "".join(f"{docno}\t{text}\n" for docno, text in docs).encode()
    trec = "".join(f"<DOC>\n<DOCNO>{docno}</DOCNO>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n" for docno, text in docs).encode()
    (out / f"tsv/part-{part:02}.tsv").write_bytes(tsv)
    (out / f"trec/part-{part:02}.gz").write_bytes(gzip.compress(trec, 6, mtime=0))
    return len(trec)


def collect(pool: ProcessPoolExecutor, work: Path) -> tuple[list[str], list[str]]:
    """All distinct passages in source order, and a manifest line per source."""
    debs = {source: next(work.glob(f"{source.package}_*.deb")) for source in SOURCES}
    jobs = {deb.name: pool.submit(package_passages, source, deb) for source, deb in debs.items()}
    jobs["Translation-en"] = pool.submit(description_passages, work)
    distinct: dict[str, None] = {}
    lines = []
    for name, job in jobs.items():
        before = len(distinct)
        distinct.update(dict.fromkeys(job.result()))
        lines.append(f"source\t{name}\t{len(distinct) - before}")
    return list(distinct), lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", metavar="OUT", type=Path, help="output directory")
    out: Path = parser.parse_args().out
    for folder in ("trec", "tsv"):
        (out / folder).mkdir(parents=True, exist_ok=True)

    with ProcessPoolExecutor() as pool, tempfile.TemporaryDirectory() as work:
        download(Path(work))
        passages, sources = collect(pool, Path(work))
        size = -(-len(passages) // PARTS)
        jobs = [
            pool.submit(write_part, out, part, part * size, passages[part * size :][:size]) for part in range(PARTS)
        ]
        trec_bytes = sum(job.result() for job in jobs)

    checksum = hashlib.sha256()
    for path in sorted(out.glob("tsv/part-*.tsv")):
        checksum.update(path.read_bytes())
    manifest = [
        f"passages\t{len(passages)}",
        f"words\t{sum(passage.count(' ') + 1 for passage in passages)}",
        f"trec_bytes\t{trec_bytes}",
        f"gzip_bytes\t{sum(path.stat().st_size for path in out.glob('trec/part-*.gz'))}",
        f"tsv_sha256\t{checksum.hexdigest()}",
        *sources,
    ]
    (out / "MANIFEST").write_text("\n".join(manifest) + "\n")
    print(*manifest, sep="\n")


if __name__ == "__main__":
    main()
