"""A dataset of ir_datasets, given whole."""

import pytest

import patterdale


def test_a_dataset_gives_its_documents_queries_and_judgments(tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path / "home"))
    import ir_datasets

    files = {
        "docs_tsv": "a\tDie Häuser am Fluss\nb\tEin Boot und ein Haus\nc\tDer Hügel\n",
        "queries_tsv": "1\tBoote\n2\tder Fluss\n",
        "qrels_trec": "1 0 b 1\n2 0 a 1\n2 0 c 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    dataset = ir_datasets.create_dataset(**{name: str(tmp_path / name) for name in files})
    index = patterdale.Index.build(tmp_path / "index", dataset, language="de")
    results = index.search(dataset, "LuceneBM25")
    assert list(results["docno"]) == ["b", "a"]
    assert patterdale.evaluate(results, dataset, "AP") == {"AP": 0.75}
    with pytest.raises(patterdale.PatterdaleError, match="de .German."):
        patterdale.Index.build(tmp_path / "other", dataset, language="Elvish")
