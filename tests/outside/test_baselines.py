"""The preset, Terrier's RM3 and the importer, against Anserini 1.5.0 and Terrier 5.11 themselves."""

import gzip
import json
import os
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

REFERENCE = Path(os.environ["REFERENCE"]).resolve()
PUBLISHED = REFERENCE.parent / "published"


def java(jar, *arguments, **options):
    jars = Path(os.environ["JARS"]).resolve()
    command = [jars / "jdk/bin/java", "-cp", next(jars.glob(f"baselines/{jar}*")), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rows(run):
    found = defaultdict(list)
    for topic, _, docno, _, score, _ in map(str.split, run.splitlines()):
        found[topic].append((docno, float(score)))
    return dict(found)


def published(name):
    return rows(gzip.decompress((PUBLISHED / name).read_bytes()).decode())


def mean_ap(home, qrels, run):
    return float(home.run("trec_eval", "-c", "-m", "map", qrels, home.write("measured", run)).split()[-1])


def test_cacm_has_anserinis_published_numbers(home):
    home.run("batchindexing", "--preset", "anserini", PUBLISHED / "cacm/cacm.tar.gz")
    assert {"320968", "14363"} <= set(home.run("indexstats").split())
    search = ["batchretrieval", "--preset", "anserini", "-t", PUBLISHED / "cacm/topics.cacm.txt", "-o", "-"]
    for name, options, expected in [("bm25", [], 0.3123), ("ql", ["-w", "QL"], 0.3265), ("bm25-rm3", ["-q"], 0.3648)]:
        assert mean_ap(home, PUBLISHED / "cacm/qrels.cacm.txt", home.run(*search, *options)) == expected
        if name != "bm25-rm3":
            assert rows(home.run(*search, *options, "-c", "depth:100")) == published(f"cacm/anserini/{name}.run.gz")


def test_nfcorpus_has_anserinis_published_run(home):
    home.run("batchindexing", "--preset", "anserini", PUBLISHED / "nfcorpus/corpus.jsonl.gz")
    assert {"637485", "22111"} <= set(home.run("indexstats").split())
    topics = PUBLISHED / "nfcorpus/topics.test.tsv"
    run = home.run("batchretrieval", "--preset", "anserini", "-t", topics, "-o", "-", "-c", "depth:100")
    assert rows(run) == published("nfcorpus/anserini/bm25.run.gz")


def anserini_index(home, kind, folder):
    options = f"-collection {kind} -generator DefaultLuceneDocumentGenerator -threads 1 -storeDocvectors".split()
    java("anserini", "io.anserini.index.IndexCollection", "-input", folder, "-index", home.path / "lucene", *options)


def test_cranfield_has_anserinis_runs(home):
    corpus = home.path / "corpus"
    corpus.mkdir()
    # Anserini reads only tags that are in capitals, and on lines of their own.
    for path in (REFERENCE / "cranfield/corpus").iterdir():
        text = re.sub(r"</?[a-z]+>", lambda tag: f"\n{tag[0].upper()}\n", gzip.decompress(path.read_bytes()).decode())
        (corpus / path.stem).write_text(re.sub(r"<DOCNO>\n(.*)\n", r"<DOCNO> \1 ", text))
    lines = (REFERENCE / "cranfield/topics-singleline.txt").read_text().splitlines()
    topics = home.write("topics.tsv", "".join("\t".join(line.split(maxsplit=1)) + "\n" for line in lines))
    anserini_index(home, "TrecCollection", corpus)
    home.run("batchindexing", "--preset", "anserini", corpus)
    for theirs, ours in [("-bm25", "-w BM25"), ("-qld", "-w QL"), ("-bm25 -rm3", "-q")]:
        options = [
            "-index",
            "lucene",
            "-topics",
            topics,
            "-topicReader",
            "TsvString",
            "-output",
            "run",
            *theirs.split(),
        ]
        java("anserini", "io.anserini.search.SearchCollection", *options, cwd=home.path)
        expected = (home.path / "run").read_text()
        found = home.run("batchretrieval", "--preset", "anserini", "-t", topics, "-o", "-", *ours.split())
        assert mean_ap(home, REFERENCE / "cranfield/qrels", found) == mean_ap(
            home, REFERENCE / "cranfield/qrels", expected
        )
        assert ours == "-q" or rows(found) == rows(expected)


def test_the_dependence_models_have_their_documented_figures(home):
    cranfield = REFERENCE / "cranfield"
    home.run("batchindexing", "-b", f"-Dstopwords.filename={REFERENCE}/stopword-list.txt", cranfield / "corpus")
    search = ["batchretrieval", "-t", cranfield / "topics.trec", "-o", "-", "-w"]
    systems = [["QL"], ["QL", "-c", "sd:on;dependencemodel:MRF"], ["SDM"], ["FDM"]]
    found = [mean_ap(home, cranfield / "qrels", home.run(*search, *options)) for options in systems]
    assert found == [0.2801, 0.2811, 0.2946, 0.2916]


def test_any_text_has_anserinis_terms(home):
    draw = random.Random(1)
    pieces = [*"ab'Ss19.,;:_-\"’/@#%  éİΣßא״カー東ひ한กั٣１\u0301\u00ad\u200d\ufe0f®😀🇬🇧·", "running", "x" * 130]
    texts = ["q " + "".join(draw.choices(pieces, k=12)) for _ in range(4000)]
    for language in ["ar", "de", "ru", "tr", "zh"]:
        lines = gzip.decompress((PUBLISHED / f"xquad/{language}/docs.jsonl.gz").read_bytes()).splitlines()
        texts += [list(json.loads(line).values())[-1] for line in lines]
    home.write("texts", "".join(" ".join(text.split()) + "\n" for text in texts))
    expected = java("anserini", Path(__file__).parent / "java/AnseriniTerms.java", home.path / "texts").splitlines()
    documents = (json.dumps({"id": str(n), "contents": " ".join(text.split())}) + "\n" for n, text in enumerate(texts))
    found = home.run("batchindexing", "--preset", "anserini", "--dry-run", home.write("docs.jsonl", "".join(documents)))
    pairs = zip(texts, (line.split("\t")[2] for line in found.splitlines()), map(json.loads, expected), strict=True)
    assert [(text, ours, theirs) for text, ours, theirs in pairs if ours != theirs][:5] == []


def terrier(folder, *arguments):
    settings = [
        f"-Dterrier.home={folder}",
        f"-Dterrier.etc={folder}/etc",
        f"-Dterrier.setup={folder}/etc/terrier.properties",
    ]
    java("terrier-assemblies", *settings, "org.terrier.applications.CLITool", *arguments)


def terrier_index(home, collection, settings, *options):
    folder = home.path / "terrier"
    for name in ["etc", "share", "var/index", "var/results"]:
        (folder / name).mkdir(parents=True)
    (folder / "share/stopword-list.txt").write_bytes((REFERENCE / "stopword-list.txt").read_bytes())
    usual = (REFERENCE / "vaswani/cases/model-BM25/terrier.properties").read_text()
    usual = usual.replace(",qe:Q", ",rm3:RM3,qe:Q").replace(
        ",localmatching:L", ",sd:DependenceModelPreProcess,localmatching:L"
    )
    (folder / "etc/terrier.properties").write_text(f"{usual}\n{settings}\n")
    (folder / "etc/collection.spec").write_text(
        "".join(f"{path}\n" for path in sorted((collection / "corpus").iterdir()))
    )
    terrier(folder, "batchindexing", *options)
    home.run("import-terrier", folder / "var/index/data.properties")
    home.run("indexcheck")
    return folder


def both_runs(home, folder, collection, *options):
    options = ["batchretrieval", "-t", collection / "topics.trec", *options]
    terrier(folder, *options, "-o", "run")
    return home.run(*options, "-o", "-"), (folder / "var/results/run").read_text()


def test_rm3_has_terriers_figure(home):
    vaswani = REFERENCE / "vaswani"
    runs = both_runs(home, terrier_index(home, vaswani, ""), vaswani, "-w", "BM25", "-c", "rm3:on")
    assert [mean_ap(home, vaswani / "qrels", run) for run in runs] == [0.2984, 0.2984]


@pytest.mark.parametrize(
    "settings, indexing, retrieval",
    [
        ("FieldTags.process=TITLE,ELSE\ntermpipelines=Stopwords", "", "-w BM25F"),
        ("indexer.meta.builder=org.terrier.structures.indexing.LZ4MetaIndexBuilder", "-b", "-w DPH -c sd:on"),
        ("blocks.size=5\nmax.term.length=200\nFieldTags.process=TITLE,TEXT", "-b -j", "-w PL2"),
        ("termpipelines=EnglishSnowballStemmer\nmax.term.length=300", "-j", "-w InL2"),
    ],
)
def test_an_imported_index_gives_terriers_run(home, settings, indexing, retrieval):
    cranfield = REFERENCE / "cranfield"
    folder = terrier_index(home, cranfield, settings, *indexing.split())
    ours, theirs = map(rows, both_runs(home, folder, cranfield, *retrieval.split()))
    assert ours.keys() == theirs.keys()
    for topic, expected in theirs.items():
        assert dict(ours[topic][:100]) == pytest.approx(dict(expected[:100]), rel=1e-9)
