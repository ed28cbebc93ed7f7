"""Real encoders and cross-encoders, against the vectors and scores that their authors' programs give.

PATTERDALE must have the feature `neural`. NEURAL names a folder for the models, with `cross-encoder` in it,
which `export_cross_encoder.py` wrote.
"""

import csv
import gzip
import importlib.util
import json
import os
import re
import shutil
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from conftest import Home

NFCORPUS = Path(os.environ["REFERENCE"]).resolve().parent / "published/nfcorpus"
TOPICS = NFCORPUS / "topics.test.tsv"
ENCODER = "Xenova/all-MiniLM-L6-v2"
MODELS = Path(os.environ["NEURAL"]).resolve()
CROSS_ENCODER = MODELS / "cross-encoder"
RUNTIME = next(Path(importlib.util.find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.*"))


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    (tmp_path / "cache/patterdale").mkdir(parents=True)
    (MODELS / "fetched").mkdir(exist_ok=True)
    (tmp_path / "cache/patterdale/models").symlink_to(MODELS / "fetched")
    home.environment["ORT_DYLIB_PATH"] = str(RUNTIME)
    return home


def corpus(wanted=lambda number, docno: True):
    lines = gzip.decompress((NFCORPUS / "corpus.jsonl.gz").read_bytes()).decode().splitlines()
    return "".join(line + "\n" for number, line in enumerate(lines) if wanted(number, json.loads(line)["_id"]))


def first_topics(home, count):
    return home.write("topics.tsv", "".join(TOPICS.read_text().splitlines(keepends=True)[:count]))


def scores(run):
    return {(row[0], row[2]): float(row[4]) for row in map(str.split, run.splitlines())}


def test_vectors_are_the_published_ones(home):
    home.run("batchindexing", home.write("docs.jsonl", corpus(lambda number, _: number < 20)), "--encoder", ENCODER)
    docnos = (NFCORPUS / "neural/docs-20.ids").read_text().split()
    # A query that is 1 in one dimension reads that dimension of every document, and so for queries in turn.
    np.save(home.path / "axes.npy", np.eye(384))
    axes = home.write("axes.tsv", "".join(f"{n}\tx\n" for n in range(384)))
    found = scores(home.run("batchretrieval", "-w", "Dense", "-t", axes, "--query-vectors", "axes.npy", "-o", "-"))
    vectors = [[found[str(n), docno] for n in range(384)] for docno in docnos]
    assert np.abs(vectors - np.load(NFCORPUS / "neural/docs-20.npy")).max() < 1e-4
    home.run("batchindexing", axes, "--encoder", ENCODER, "--vectors", "axes.npy", "--overwrite")
    found = scores(home.run("batchretrieval", "-w", "Dense", "-t", first_topics(home, 20), "-o", "-"))
    vectors = [
        [found[qid, str(n)] for n in range(384)] for qid in (NFCORPUS / "neural/queries-20.ids").read_text().split()
    ]
    assert np.abs(vectors - np.load(NFCORPUS / "neural/queries-20.npy")).max() < 1e-4


def test_cross_encoder_scores_are_the_published_ones_and_are_kept(home):
    with open(NFCORPUS / "neural/cross-encoder.tsv") as file:
        expected = {tuple(row.values())[:2]: float(row["score"]) for row in csv.DictReader(file, delimiter="\t")}
    docnos = {docno for _, docno in expected}
    home.run("batchindexing", home.write("docs.jsonl", corpus(lambda _, docno: docno in docnos)), "--store-text")
    given = home.write("given", "".join(f"{qid} Q0 {docno} 0 1 x\n" for qid, docno in expected))
    search = ["batchretrieval", "-t", TOPICS, "--rerank", given, "--reranker", CROSS_ENCODER, "-o", "-"]
    assert scores(home.run(*search)) == pytest.approx(expected, abs=1e-3)
    kept = sorted((home.path / "cache/patterdale/scores").glob("*/*"))
    assert scores(home.run(*search)) == pytest.approx(expected, abs=1e-3)
    assert len(kept) == 1 and sorted((home.path / "cache/patterdale/scores").glob("*/*")) == kept


def test_a_long_document_scores_as_its_best_passage(home):
    filler = "The committee met on Tuesday to approve its budget. " * 70
    answer = "Herons eat fish, which they spear in shallow water. " * 2
    documents = home.write("docs.tsv", f"long\t{filler}{answer}\nshort\t{answer}\n")
    home.run("batchindexing", documents, "--store-text")
    search = [
        "batchretrieval",
        "-t",
        home.write("q", "1\twhat do herons eat\n"),
        "--reranker",
        CROSS_ENCODER,
        "-o",
        "-",
    ]
    assert scores(home.run(*search))["1", "long"] < 0
    by_passages = scores(home.run(*search, "-c", "rerank.passage.words:18;rerank.passage.stride:18"))
    assert by_passages["1", "long"] == by_passages["1", "short"] > 0


def test_encoding_resumes_and_no_history_changes_a_score(home, sample):
    build = ["batchindexing", sample / "collection", "--encoder", ENCODER]
    search = ["batchretrieval", "-w", "Dense", "-t", sample / "topics.trec", "-o", "-"]
    killed = home.start(*build, "-p", "1")
    while not any(file.stat().st_size > 5000 for file in home.path.glob("var/index/data.encoded/*/*")):
        assert killed.poll() is None, killed.communicate()
        time.sleep(0.01)
    killed.kill()
    killed.communicate()
    assert "had been encoded by an earlier build" in home.attempt(*build).stderr
    assert not (home.path / "var/index/data.encoded").exists()
    expected = home.run(*search)
    first, *others = sorted((sample / "collection").iterdir())
    home.run("batchindexing", first, "--encoder", ENCODER, "--overwrite", "--shards", "3")
    home.run("batchindexing", "--append", *others)
    assert others and home.run(*search) == expected


def test_a_model_is_fetched_only_when_it_is_named_and_must_be_the_indexs(home):
    documents = home.write("docs.tsv", "a\therons eat fish\nb\tthe budget was approved\n")
    search = ["batchretrieval", "-w", "Dense", "-t", home.write("q", "1\twading birds\n"), "-o", "-"]
    home.run("batchindexing", documents, "--encoder", ENCODER, "--store-text")
    expected = home.run(*search)
    copy = shutil.copytree(MODELS / "fetched" / ENCODER, home.path / "copy")
    (home.path / "cache/patterdale/models").unlink()
    assert "name it once with --encoder" in home.attempt(*search).stderr
    assert home.run(*search, "--encoder", copy) == expected
    with open(copy / "tokenizer.json", "a") as file:
        file.write("\n")
    assert "other weights" in home.attempt(*search, "--encoder", copy).stderr
    assert "how it pools" in home.attempt("batchindexing", documents, "--encoder", CROSS_ENCODER).stderr
    shutil.rmtree(copy / "onnx")
    assert "export it to ONNX" in home.attempt(*search, "--reranker", copy).stderr
    assert not (home.path / "cache/Microsoft").exists()
    home.environment["ORT_DYLIB_PATH"] = str(home.path / "none")
    assert "pip install onnxruntime" in home.attempt(*search).stderr


def test_the_page_offers_dense_models_and_updates_are_encoded(home):
    home.run("batchindexing", home.write("docs.tsv", "budget\tthe budget was approved\n"), "--encoder", ENCODER)
    server = home.start("serve", "--port", "0", "--writable")
    try:
        url = server.stdout.readline().strip()
        added = json.dumps([{"id": "heron", "text": "herons eat fish"}]).encode()
        headers = {"Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(url + "solr/data/update?commit=true", added, headers))
        page = urllib.request.urlopen(url + "?q=wading+birds&wmodel=Dense").read().decode()
        assert ">Hybrid<" in page and 0 < page.index("docno=heron") < page.index("docno=budget")
    finally:
        server.terminate()
        server.communicate()


def test_the_manuals_experiment_gives_its_table(home):
    manual = (Path(__file__).parents[2] / "docs/dense.md").read_text()
    design, table = (manual.split(f"```{kind}\n")[1].split("```")[0] for kind in ["properties", "text"])
    (home.path / "nfcorpus").symlink_to(NFCORPUS)
    (home.path / "cross-encoder").symlink_to(CROSS_ENCODER)
    printed = home.run("experiment", home.write("neural.properties", design)).split("\n\n")[0]
    number = re.compile(r"0\.\d+")
    assert number.sub("", printed).split() == number.sub("", table).split()
    found, shown = ([float(value) for value in number.findall(text)] for text in (printed, table))
    # Another processor may change the last digits of a vector, and so a near tie.
    assert found == pytest.approx(shown, abs=5e-4)
    bm25, _, dense, hybrid, _ = found[::2]
    assert dense == 0.3159 and hybrid > max(bm25, dense)
