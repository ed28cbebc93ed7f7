"""The index."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _analysis, _dense, _native, _scoring, _vectors
from ._analysis import Stemmer, Tokeniser
from ._contents import Contents
from ._dense import Vectors
from ._functions import Model, Stages, ranking
from ._values import Names, Path, Query, Settings, absolute, identifier, joined, names, settings, topic


class Results(dict[str, NDArray[Any]]):
    """The columns `qid`, `docid`, `docno`, `rank` (from 0) and `score`. `pandas.DataFrame` takes them as they are."""

    asked: list[str]
    """The id of every query, including those that retrieved nothing."""


def iterate(documents: Iterable[Any]) -> Iterator[Any]:
    if hasattr(documents, "docs_iter"):
        documents = documents.docs_iter()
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


def _searched(within: Names | Mapping[Any, Names] | None, asked: list[str]) -> list[str] | list[list[str]] | None:
    if not isinstance(within, Mapping):
        return None if within is None else list(map(identifier, names(within)))
    by_id = {identifier(qid): docnos for qid, docnos in within.items()}
    if missing := [qid for qid in asked if qid not in by_id]:
        raise ValueError(f"within has no docnos for query {missing[0]}; give it some, or an empty list")
    return [list(map(identifier, names(by_id[qid]))) for qid in asked]


class Index(Contents):
    """An index in a folder, or at an s3:// or hdfs:// URL. It follows commits, and pickles as its path.

    One that was built with your own `stemmer` or `tokeniser` needs them again.
    """

    def __init__(self, path: Path, stemmer: Stemmer | None = None, tokeniser: Tokeniser | None = None) -> None:
        self.path = absolute(path)
        self._functions = (stemmer, tokeniser)
        _analysis.supply(self.path, stemmer, tokeniser)
        self._latest = _native.Latest(self.path)

    def __reduce__(self) -> tuple[type["Index"], tuple[Any, ...]]:
        return type(self), (self.path, *self._functions)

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
        language: str | None = None,
        stopwords: Path | None = None,
        stemmer: Stemmer | None = None,
        tokeniser: Tokeniser | None = None,
        pretokenised: bool | None = None,
        encoder: Path | None = None,
        vectors: Vectors = None,
        overwrite: bool = False,
        threads: int | None = None,
        properties: Settings | None = None,
    ) -> "Index":
        """Index dicts, named tuples, a DataFrame or a dataset of ir_datasets, or else `files` in any usual format.

        `text` names the keys to index (by default, all that hold text), `fields` those to keep apart, and `store`
        those to keep. `direct` is needed for feedback and term vectors. `properties` sets anything else.

        `language`, such as "de", chooses the analysis.
        `stemmer` takes a word and gives its term, or None to drop it. `tokeniser` takes a text and gives its tokens.

        Documents with a dict of terms and weights under `toks` or `vector` make an index of sparse vectors, unless
        `text` names other keys. `pretokenised=True` insists on that.

        Dense vectors come from the model `encoder`, from the rows of `vectors`, or from an array in each document.
        """
        if (documents is None) == (files is None) or isinstance(documents, str | os.PathLike):
            raise TypeError("give either an iterable of documents, or files=…")
        if stopwords is not None and not stopwords:
            raise ValueError("stopwords is a file's path; for none, give properties={'termpipelines': 'PorterStemmer'}")
        own = {
            "records.text": names(text) or None,
            "FieldTags.process": names(fields) or None,
            "indexer.meta.forward.keys": names(store) or None,
            "encoder": None if encoder is None else os.path.expanduser(encoder),
            "language": language,
            "block.indexing": positions or None,
            "stopwords.filename": None if stopwords is None else absolute(stopwords),
        }
        given = _analysis.for_new_index(settings(properties, own), stemmer, tokeniser)
        if documents is None and pretokenised is not None:
            raise TypeError("pretokenised is for documents; a file's records show whether they are vectors")
        entries = [files] if isinstance(files, str | os.PathLike) else files
        paths = None if entries is None else list(map(absolute, entries))
        with _dense.as_file(vectors) as file:
            given = settings(given, {"dense.vectors": file})
            records = None
            if documents is not None:
                records, given = _text_or_vectors(*_dense.detect(iterate(documents), given), pretokenised)
            options = {"properties": given, "direct": direct, "threads": threads, "like": None}
            options |= {"mode": "overwrite" if overwrite else "create", "is_whole": True}
            _native.build(absolute(path), records, paths, options)
        return cls(path, stemmer, tokeniser)

    def _records(self, documents: Iterator[Any]) -> Iterator[Any]:
        reading = self._now().reading()
        if reading["has_vectors"]:
            return _vectors.as_records(documents)
        return documents if reading["text"] else _vectors.refusing_vectors(documents)

    def add(
        self,
        documents: Iterable[Any],
        *,
        vectors: Vectors = None,
        threads: int | None = None,
        properties: Settings | None = None,
    ) -> None:
        """Add documents in one commit, with the index's own settings. Each replaces any that has its docno."""
        if some := unless_empty(documents):
            with _dense.as_file(vectors) as file:
                own = settings({"indexing.duplicates": "last"}, properties, {"dense.vectors": file})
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
        queries: str | Iterable[Query] | Mapping[Any, Query] | None = None,
        model: Model = None,
        *,
        vectors: Vectors = None,
        k: int = 1000,
        controls: Settings | None = None,
        feedback: Model = None,
        stages: Stages = (),
        within: Names | Mapping[Any, Names] | None = None,
        syntax: str = "plain",
        threads: int | None = None,
    ) -> Results:
        """The best `k` documents (0 for all) for one query, a list of them, a dict of them by id, or a dataset's.

        `model` is a name (DPH by default), a formula or a function. `controls` holds its parameters, such as
        `{"bm25.b": 0.4}`. `feedback` is an expansion model, such as "Bo1", or a function. `stages` are names or
        functions that then change the ranking. `within` has the only docnos to search, for all queries or by their ids.
        `syntax` is "plain", "classic" or "matchop".

        `vectors` has a row for each query, for "Dense" and "Hybrid". With no `queries`, the model is "Dense".
        """
        if hasattr(queries, "columns"):
            raise TypeError("for a DataFrame of topics, give dict(zip(topics.qid, topics['query']))")
        if queries is not None and hasattr(queries, "queries_iter"):
            queries = {own.query_id: own.default_text() for own in queries.queries_iter()}
        if k < 0:
            raise ValueError("k must be 0 or more")
        rows = None if vectors is None else _dense.matrix(vectors)
        if queries is None:
            if rows is None:
                raise TypeError("give queries, or their vectors")
            queries = [""] * len(rows)
            model = model or (None if controls and "pipeline" in controls else "Dense")
        listed = [queries] if isinstance(queries, str) else queries
        pairs = list(listed.items() if hasattr(listed, "items") else enumerate(listed, 1))
        if rows is not None and len(rows) != len(pairs):
            raise ValueError(f"vectors has {len(rows)} rows for {len(pairs)} queries; give one for each, in order")
        topics = [topic(qid, query, syntax, None if rows is None else rows[n]) for n, (qid, query) in enumerate(pairs)]
        asked = [own[0] for own in topics]
        if len(set(asked)) < len(asked):
            raise ValueError("a query's id comes more than once; give each query its own")
        how = ranking(model, controls, feedback, threads, stages) | {"insists_on_vectors": rows is not None}
        hits = _native.rank(self._now(), topics, how, k, _searched(within, asked))
        counts = hits["counts"]
        results = Results(qid=np.repeat(np.array(asked, dtype=object), counts), docid=hits["docid"])
        results.update(docno=hits["docno"], rank=ranks(counts), score=hits["score"])
        results.asked = asked
        return results

    def score(
        self,
        query: Query,
        texts: str | Iterable[str],
        model: Model = None,
        *,
        controls: Settings | None = None,
        syntax: str = "plain",
    ) -> NDArray[np.float64]:
        """The score of each text, as if it were a document of this collection."""
        listed = [texts] if isinstance(texts, str) else list(texts)
        if not all(isinstance(text, str) for text in listed):
            raise TypeError("give a text, or an iterable of texts")
        how = ranking(model, controls, None, None)
        return _scoring.score_texts(self.path, self._now(), [topic(1, query, syntax)], [listed], how)[0]

    def score_passages(
        self,
        query: Query,
        text: str,
        model: Model = None,
        *,
        length: int = 150,
        stride: int | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """The columns `text` and `score`, for each passage of `length` words. `stride` is half of that by default."""
        passages = _scoring.passages_of(text, length, stride)
        return {"text": passages, "score": self.score(query, passages, model, **options)}

    def stored_queries(self) -> dict[str, str]:
        return self._now().stored_queries()

    def store_queries(self, queries: Mapping[str, str] | None = None, *, remove: Names = ()) -> None:
        """Add or replace queries in Solr's syntax, by id, and remove others."""
        self._now().change_queries({identifier(name): text for name, text in (queries or {}).items()}, names(remove))

    def match(self, documents: Iterable[Any]) -> list[list[str]]:
        """For each document, the ids of the stored queries that it matches. The documents are not indexed."""
        return self._now().matcher().matches(self._records(iterate(documents)))
