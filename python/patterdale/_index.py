"""The index."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _vectors
from ._values import Names, Path, Query, Settings, absolute, identifier, joined, names, ranking, settings, topic


class Results(dict[str, NDArray[Any]]):
    """The columns `qid`, `docid`, `docno`, `rank` (from 0) and `score`. `pandas.DataFrame` takes them as they are."""

    asked: list[str]
    """The id of every query, including those that retrieved nothing."""


def iterate(documents: Iterable[Any]) -> Iterator[Any]:
    if hasattr(documents, "itertuples") and hasattr(documents, "columns"):
        columns = list(documents.columns)
        return (dict(zip(columns, row, strict=True)) for row in documents.itertuples(index=False, name=None))
    return iter(documents)


def unless_empty(documents: Iterable[Any]) -> Iterator[Any] | None:
    rest = iterate(documents)
    return next((itertools.chain([first], rest) for first in rest), None)


def ranks(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _text_or_vectors(
    documents: Iterator[Any], properties: dict[str, str], pretokenised: bool | None
) -> tuple[Iterator[Any], dict[str, str]]:
    """The documents of a new index, and its properties, as the library takes them."""
    text = [name.strip() for name in properties.get("records.text", "").split(",") if name.strip()]
    key, documents = _vectors.detect(documents, text)
    if pretokenised is None:
        pretokenised = key is not None or properties.get("trec.collection.class") == _vectors.READER
    if not pretokenised:
        if key and text:
            raise ValueError(f"{key} holds weights, which are not text; leave out pretokenised=False")
        if key:
            raise ValueError(f"with pretokenised=False, name the keys to index in text=, since {key} holds weights")
        return (documents if text else _vectors.refusing_vectors(documents)), properties
    if "stopwords.filename" in properties:
        raise ValueError("the terms of a vector are not analysed; leave out stopwords")
    records = _vectors.as_records(documents, text or _vectors.KEYS)
    scale, records = _vectors.scale_for(records)
    own = {name: value for name, value in properties.items() if name != "records.text"}
    return records, joined({"vectors.scale": scale} | own, {"trec.collection.class": _vectors.READER})


class Index:
    """An index in a folder, or at an s3:// or hdfs:// URL. It follows commits, and pickles as its path."""

    def __init__(self, path: Path) -> None:
        self.path = absolute(path)
        self._latest = _native.Latest(self.path)

    def __reduce__(self) -> tuple[type["Index"], tuple[str]]:
        return type(self), (self.path,)

    def __repr__(self) -> str:
        return f"patterdale.Index({self.path!r})"

    def _now(self) -> _native.Snapshot:
        return self._latest.get(False)

    @classmethod
    def build(
        cls,
        path: Path,
        documents: Iterable[Any] | None = None,
        *,
        files: Path | Iterable[Path] | None = None,
        text: Names = (),
        fields: Names = (),
        store: Names = (),
        positions: bool = False,
        direct: bool = True,
        stopwords: Path | None = None,
        pretokenised: bool | None = None,
        overwrite: bool = False,
        threads: int | None = None,
        properties: Settings | None = None,
    ) -> "Index":
        """Index dicts, named tuples or a DataFrame's rows, or else `files` in any format that `batchindexing` reads.

        `text` names the keys to index (by default, all that hold text), `fields` those to keep apart, and `store`
        those to keep. `direct` is needed for feedback and term vectors. `properties` sets anything else.

        Documents with a dict of terms and weights under `toks` or `vector` make an index of sparse vectors, unless
        `text` names other keys. `pretokenised=True` insists on that.
        """
        if (documents is None) == (files is None) or isinstance(documents, str | os.PathLike):
            raise TypeError("give either an iterable of documents, or files=…")
        if stopwords is not None and not stopwords:
            raise ValueError("stopwords is a file's path; for none, give properties={'termpipelines': 'PorterStemmer'}")
        own = {
            "records.text": names(text) or None,
            "FieldTags.process": names(fields) or None,
            "indexer.meta.forward.keys": names(store) or None,
            "block.indexing": positions or None,
            "stopwords.filename": None if stopwords is None else absolute(stopwords),
        }
        given = settings(properties, own)
        records = None
        if documents is not None:
            records, given = _text_or_vectors(iterate(documents), given, pretokenised)
        elif pretokenised is not None:
            raise TypeError("pretokenised is for documents; a file's records show whether they are vectors")
        options = {"properties": given, "direct": direct, "threads": threads, "like": None}
        options |= {"mode": "overwrite" if overwrite else "create", "is_whole": True}
        entries = [files] if isinstance(files, str | os.PathLike) else files
        paths = None if entries is None else list(map(absolute, entries))
        _native.build(absolute(path), records, paths, options)
        return cls(path)

    def _records(self, documents: Iterator[Any]) -> Iterator[Any]:
        reading = self._now().reading()
        if reading["has_vectors"]:
            return _vectors.as_records(documents)
        return documents if reading["text"] else _vectors.refusing_vectors(documents)

    def add(self, documents: Iterable[Any], *, threads: int | None = None, properties: Settings | None = None) -> None:
        """Add documents in one commit, with the index's own settings. Each replaces any that has its docno."""
        if some := unless_empty(documents):
            own = settings({"indexing.duplicates": "last"}, properties)
            options = {"properties": own, "mode": "append", "direct": True, "threads": threads, "like": self.path}
            _native.build(self.path, self._records(some), None, options | {"is_whole": False})
            self._latest.get(True)

    def delete(self, docnos: Names = (), *, query: str | None = None) -> int:
        """Delete by docno, and by a query in Solr's syntax. Returns how many documents there were to delete."""
        count = _native.delete(self.path, list(map(identifier, names(docnos))), query)
        self._latest.get(True)
        return count

    def search(
        self,
        queries: str | Iterable[Query] | Mapping[Any, Query],
        model: str | None = None,
        *,
        k: int = 1000,
        controls: Settings | None = None,
        feedback: str | None = None,
        syntax: str = "plain",
        threads: int | None = None,
    ) -> Results:
        """The best `k` documents (0 for all) for one query, a list of them, or a dict of them by id.

        `model` is DPH by default. `controls` holds its parameters, such as `{"bm25.b": 0.4}`. `feedback` names an
        expansion model, such as "Bo1" or "RM3". `syntax` is "plain", "classic" or "matchop".
        """
        if hasattr(queries, "columns"):
            raise TypeError("for a DataFrame of topics, give dict(zip(topics.qid, topics['query']))")
        if k < 0:
            raise ValueError("k must be 0 or more")
        listed = [queries] if isinstance(queries, str) else queries
        pairs = listed.items() if hasattr(listed, "items") else enumerate(listed, 1)
        topics = [topic(qid, query, syntax) for qid, query in pairs]
        asked = [qid for qid, _, _ in topics]
        if len(set(asked)) < len(asked):
            raise ValueError("a query's id comes more than once; give each query its own")
        hits = _native.rank(self._now(), topics, ranking(model, controls, feedback, threads), k)
        counts = hits["counts"]
        results = Results(qid=np.repeat(np.array(asked, dtype=object), counts), docid=hits["docid"])
        results.update(docno=hits["docno"], rank=ranks(counts), score=hits["score"])
        results.asked = asked
        return results

    def __len__(self) -> int:
        return int(self._now().layout()["documents"])

    def __contains__(self, docno: str) -> bool:
        return self._now().contains(identifier(docno))

    def statistics(self) -> dict[str, Any]:
        """The numbers of documents, tokens, terms, postings and shards, and what the index holds."""
        now = self._now()
        return now.layout() | dict(zip(["terms", "postings"], now.sizes(), strict=True))

    def analyse(self, text: str) -> list[str]:
        """The terms that a text becomes."""
        return self._now().analyse(text)

    def term(self, term: str) -> dict[str, int]:
        """The `df` and `cf` of a term, as `analyse` gives it."""
        return dict(zip(["df", "cf"], self._now().term(term), strict=True))

    def postings(self, term: str, *, positions: bool = False) -> dict[str, Any]:
        """The columns `docno` and `tf` of a term, as `analyse` gives it, and `positions` if asked."""
        return {name: column for name, column in self._now().postings(term, positions).items() if column is not None}

    def term_vector(self, docno: str) -> dict[str, int]:
        """A document's terms, with their frequencies."""
        return self._now().term_vector(identifier(docno))

    def stored(self, docno: str) -> dict[str, Any]:
        """What is stored with a document."""
        return dict(json.loads(self._now().fields([identifier(docno)]))[0])

    def stored_queries(self) -> dict[str, str]:
        return self._now().stored_queries()

    def store_queries(self, queries: Mapping[str, str] | None = None, *, remove: Names = ()) -> None:
        """Add or replace queries in Solr's syntax, by id, and remove others."""
        self._now().change_queries({identifier(name): text for name, text in (queries or {}).items()}, names(remove))

    def match(self, documents: Iterable[Any]) -> list[list[str]]:
        """For each document, the ids of the stored queries that it matches. The documents are not indexed."""
        return self._now().matcher().matches(self._records(iterate(documents)))
