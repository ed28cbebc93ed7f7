"""PyTerrier's indexer and transformers, on a Patterdale index. No Java is started."""

import contextlib
import copy
import hashlib
import inspect
import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt
from numpy.typing import NDArray

from . import _frames, _index, _native, _texts, _vectors
from ._frames import Rows
from ._functions import Model, Stages, ranking, shown
from ._values import Names, Path, Settings, Topic, absolute, identifier, joined, names, settings, topic

__all__ = ["Expander", "Features", "Index", "Retriever", "Scorer", "TextLoader"]
_DEFAULT_DEPTH = 1000
# The key in a frame's `attrs` that says which model gave its scores.
_SCORED_BY = "patterdale.scored_by"


def _model_apart(model: Model, controls: Settings | None, options: dict[str, Any]) -> tuple[Model, Settings]:
    """PyTerrier's own retriever also takes its model as `wmodel`, among the options or the controls."""
    options.pop("verbose", None)
    if callable(model):
        return model, joined(None, {"wmodel": options.pop("wmodel", None)}) | dict(controls or {})
    named = joined(joined(controls, {"wmodel": model}), {"wmodel": options.pop("wmodel", None)})
    return named.get("wmodel"), {name: value for name, value in (controls or {}).items() if name != "wmodel"}


def _credit(results: pd.DataFrame, model: Model, controls: Settings) -> None:
    """Only text goes into `attrs`, which pandas copies and saves."""
    if not callable(model):
        results.attrs[_SCORED_BY] = {"model": model, "controls": settings(controls)}


def _tagged(path: str, contents: bytes) -> str:
    """Short enough for a table, and different for each path and for each of its contents."""
    return f"{os.path.basename(path)}#{hashlib.sha256(os.fsencode(path) + contents).hexdigest()[:12]}"


def _shown(value: object) -> str:
    """A setting, as part of a file's name. One that names a file stands for what is in it."""
    if callable(value):
        return shown(value)
    if isinstance(value, list | tuple) and any(map(callable, value)):
        return ",".join(map(_shown, value))
    text = settings({"value": value}).get("value", "None")
    if "://" in text:
        return _tagged(text, _native.read_file(text))
    if os.path.isfile(text):
        digest = hashlib.sha256()
        with open(text, "rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
        return _tagged(os.path.abspath(text), digest.digest())
    return _tagged(text, b"") if os.sep in text else text


def artifact_metadata(path: str, listing: list[str]) -> dict[str, str] | None:
    """Tells `pt.Artifact.load` that a folder is one of ours."""
    return {"type": Index.ARTIFACT_TYPE, "format": Index.ARTIFACT_FORMAT} if "data.manifest" in listing else None


class _Drawn:
    """How PyTerrier draws one of ours."""

    def _label(self) -> str:
        return "Patterdale index"

    def schematic(self, *, input_columns: list[str] | None) -> dict[str, Any]:
        # With no help_url, PyTerrier downloads the index of its own manual, which does not list us.
        return {"label": self._label(), "help_url": None}

    def subtransformers(self) -> dict[str, Any]:
        return {}


class Index(_Drawn, pt.Artifact, pt.Indexer):
    """An index, whether or not it is built yet. `options` are those of `patterdale.Index.build`, for `index`."""

    ARTIFACT_TYPE = "sparse_index"
    ARTIFACT_FORMAT = "patterdale"
    path: Any

    def __init__(self, path: Path, **options: Any) -> None:
        self.path, self.options = absolute(path), options
        self._core: _index.Index | None = None

    def __repr__(self) -> str:
        return f"patterdale.pyterrier.Index({self.path!r})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_core": None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.path == other.path

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def core(self) -> _index.Index:
        """The `patterdale.Index`, for statistics, postings and updates."""
        if self._core is None:
            self._core = _index.Index(self.path, self.options.get("stemmer"), self.options.get("tokeniser"))
        return self._core

    def built(self) -> bool:
        return _native.exists(self.path)

    def __len__(self) -> int:
        return len(self.core)

    def __bool__(self) -> bool:
        return True

    def get_corpus_iter(self) -> Iterator[dict[str, Any]]:
        """What is stored with each document, and its `docno`."""
        return self.core.iter_documents()

    def _name(self) -> str:
        contents = self.core._latest.get(True).fingerprint() if self.built() else ""
        return _tagged(self.path, contents.encode())

    def _default_model(self) -> str:
        return "DotProduct" if self.built() and self.core._now().reading()["has_vectors"] else "DPH"

    def _text(self) -> list[str]:
        """The keys that the options ask to index."""
        in_properties = settings(self.options.get("properties")).get("records.text", "")
        named = self.options.get("text") or self.options.get("fields") or filter(None, in_properties.split(","))
        return names(named)

    def index_inputs(self) -> list[list[str]]:
        if text := self._text():
            return [["docno", *text]]
        keys = {None: ("text", *_vectors.KEYS), True: _vectors.KEYS, False: ("text",)}
        return [["docno", key] for key in keys[self.options.get("pretokenised")]]

    def index(self, iter: Iterable[Any], **options: Any) -> "Index":
        """Indexes the weights under `toks` or `vector`, or else `text`, unless `text=` or `fields=` names others."""
        self.options = self.options | options
        text = self._text()
        key, documents = _vectors.detect(_index.iterate(iter), text)
        pretokenised = self.options.get("pretokenised")
        if not text and not (key if pretokenised is None else pretokenised):
            text = ["text"]
            documents = _vectors.refusing_vectors(documents) if pretokenised is None else documents
        settled: dict[str, Any] = self.options | {"text": text}
        self._core = _index.Index.build(self.path, documents, **settled)
        return self

    def retriever(self, model: Model = None, controls: Settings | None = None, **options: Any) -> "Retriever":
        return Retriever(self, *_model_apart(model, controls, options), **options)

    def scorer(self, model: Model = None, controls: Settings | None = None, **options: Any) -> "Scorer":
        return Scorer(self, *_model_apart(model, controls, options), **options)

    def expander(self, feedback: str = "Bo1", controls: Settings | None = None, **options: Any) -> "Expander":
        return Expander(self, feedback, controls, **options)

    def features(self, features: Names, controls: Settings | None = None, **options: Any) -> "Features":
        return Features(self, features, controls, **options)

    def text_loader(self, fields: Names = "*", *, verbose: bool = False) -> "TextLoader":
        return TextLoader(self, fields)


class _Stage(_Drawn, pt.Transformer):
    """Its parameters are its attributes and its controls, such as `bm25.b`."""

    def __init__(self, index: Index, controls: Settings | None, syntax: str, threads: int | None) -> None:
        # PyTerrier takes a transformer with an attribute `index` for an indexer.
        self._index, self.controls, self.syntax, self.threads = index, dict(controls or {}), syntax, threads

    def __repr__(self) -> str:
        # pt.Experiment names saved runs by this, so it shows all that decides the results.
        options = inspect.signature(type(self)).parameters.values()
        shown = {
            option.name: getattr(self, option.name)
            for option in options
            if option.kind == option.KEYWORD_ONLY and option.name not in ("feedback", "threads")
            if getattr(self, option.name) not in (option.default, [])
        }
        parts = [self._label(), *(f"{name}={_shown(value)}" for name, value in (self.controls | shown).items())]
        return f"Patterdale({', '.join(parts)}, {self._index._name()})"

    def _model_label(self, model: Model) -> str:
        if model is None and "formula" in self.controls:
            return "Formula"
        return _shown(model or self._index._default_model())

    def get_parameter(self, name: str) -> Any:
        name = "model" if name == "wmodel" else name
        if name == "model" and isinstance(self, Retriever | Scorer):
            return self.model or self._index._default_model()
        return getattr(self, name) if name in vars(self) else self.controls.get(name)

    def set_parameter(self, name: str, value: Any) -> None:
        name = "model" if name == "wmodel" else name
        if name in vars(self):
            setattr(self, name, value)
        else:
            self.controls = {own: held for own, held in (self.controls | {name: value}).items() if held is not None}

    def _queries(self, frame: pd.DataFrame) -> pd.DataFrame:
        with pt.validate.any(frame, context=self) as check:
            for query in ("query", "query_toks", "query_vec"):
                check.query_frame([query])
        return _frames.with_text_qids(frame)

    def _results(self, frame: pd.DataFrame, *more: str) -> pd.DataFrame:
        with pt.validate.any(frame, context=self) as check:
            for document in ("docno", "docid"):
                for query in ("query", "query_toks", "query_vec"):
                    check.columns(includes=["qid", document, query, *more])
        if frame.empty:
            return frame if "docno" in frame else frame.assign(docno=[])
        return _frames.whole_results(frame, self._index.core._now())

    def _topics(self, frame: pd.DataFrame) -> list[Topic]:
        queries = _frames.query_column(frame).tolist()
        vectors = frame["query_vec"] if "query_vec" in frame else [None] * len(frame)
        rows = zip(frame["qid"], queries, vectors, strict=True)
        return [topic(qid, query, self.syntax, vector) for qid, query, vector in rows]

    def _rerank(self, frame: pd.DataFrame, how: dict[str, Any], wanted: list[str]) -> list[tuple[Rows, Any]]:
        """Each query's rows, best first, with what the library gives for them."""
        if frame.empty:
            return []
        scores = frame["score"].to_numpy(float) if "score" in frame else np.zeros(len(frame))
        groups = _frames.rows_by_query(frame, scores)
        docnos = frame["docno"].to_numpy(object)
        given = [(list(map(identifier, docnos[rows])), scores[rows].tolist()) for rows in groups]
        topics = self._topics(frame.iloc[[rows[0] for rows in groups]])
        return list(zip(groups, _native.rerank(self._index.core._now(), topics, given, how, wanted), strict=True))

    def _columns(self, frame: pd.DataFrame, how: dict[str, Any], wanted: list[str]) -> NDArray[np.float64]:
        values = np.zeros((len(frame), len(wanted)))
        for rows, columns in self._rerank(frame, how, wanted):
            values[rows] = np.transpose(columns)
        return values


class Retriever(_Stage):
    """From queries to results. Given results, it scores them again, as PyTerrier's own retriever does."""

    def __init__(
        self,
        index: Index,
        model: Model = None,
        controls: Settings | None = None,
        *,
        num_results: int | None = _DEFAULT_DEPTH,
        feedback: Model = None,
        stages: Stages = (),
        metadata: Names = (),
        syntax: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__(index, controls, syntax, threads)
        self.model = model
        self.num_results = num_results
        self.feedback = feedback
        self.stages = [stages] if isinstance(stages, str) or callable(stages) else list(stages)
        self.metadata = names(metadata)

    def _label(self) -> str:
        model = self._model_label(self.model)
        return f"{model}+{_shown(self.feedback)}" if self.feedback else model

    def _depth(self) -> int:
        """As in PyTerrier, None is the default, and 0 is no limit."""
        if self.num_results is not None and self.num_results < 0:
            raise ValueError("num_results must be None, 0 or more")
        return _DEFAULT_DEPTH if self.num_results is None else self.num_results

    def fuse_rank_cutoff(self, k: int) -> "Retriever | None":
        if k < 1:
            return None
        fused = copy.copy(self)
        fused.num_results = min(k, self._depth() or k)
        return fused

    def _retrieve(self, queries: pd.DataFrame) -> pd.DataFrame:
        queries = self._queries(queries)
        if queries["qid"].duplicated().any():
            raise _native.PatterdaleError("a qid comes more than once; give each query its own")
        how = ranking(self.model, self.controls, self.feedback, self.threads, self.stages)
        hits = _native.rank(self._index.core._now(), self._topics(queries), how, self._depth(), None)
        rows = np.repeat(np.arange(len(queries)), counts := hits["counts"])

        def repeated(name: str) -> "pd.Series[Any]":
            # Strings are shared, where pandas would copy each query's text into every row.
            column = queries[name].astype(object) if pd.api.types.is_string_dtype(queries[name]) else queries[name]
            return pd.Series(column.array.take(rows), dtype=column.dtype, copy=False)

        own = {"docid": hits["docid"], "docno": pd.Series(hits["docno"], dtype=object, copy=False)}
        own |= {"rank": _index.ranks(counts) + pt.model.FIRST_RANK, "score": hits["score"]}
        others = {name: repeated(name) for name in queries.columns if name != "qid" and name not in own}
        return pd.DataFrame({"qid": repeated("qid"), **own, **others}, copy=False)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        if "docno" in inp or "docid" in inp:
            if self.stages or callable(self.feedback):
                raise _native.PatterdaleError("a retriever with stages or a function as feedback takes only queries")
            options: dict[str, Any] = {"feedback": self.feedback, "syntax": self.syntax, "threads": self.threads}
            results = Scorer(self._index, self.model, self.controls, body_attr=None, **options).transform(inp)
            results = results[results["rank"] < (self._depth() or len(results)) + pt.model.FIRST_RANK]
        else:
            results = self._retrieve(inp)
            _credit(results, self.model, self.controls)
        stored = [name for name in self.metadata if name != "docno"]
        return TextLoader(self._index, stored).transform(results) if stored else results


class Scorer(_Stage):
    """Gives results the scores of another model, and ranks them again.

    If they have the column `body_attr`, that text is scored, by the index's statistics.
    """

    def __init__(
        self,
        index: Index,
        model: Model = None,
        controls: Settings | None = None,
        *,
        feedback: str | None = None,
        body_attr: str | None = "text",
        syntax: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__(index, controls, syntax, threads)
        self.model = model
        self.feedback = feedback
        self.body_attr = body_attr

    def _label(self) -> str:
        model = self._model_label(self.model)
        return f"{model}+{self.feedback} scorer" if self.feedback else f"{model} scorer"

    def _scores(self, results: pd.DataFrame) -> NDArray[np.float64]:
        how = ranking(self.model, self.controls, self.feedback, self.threads)
        column = self.body_attr
        has_text = column is not None and column in results and not results.empty
        if column is None or not has_text or _texts.are_the_indexed(results, column, self._index.core._now()):
            return self._columns(results.drop(columns="score", errors="ignore"), how, ["scores"])[:, 0]
        groups = _frames.rows_by_query(results, np.zeros(len(results)))
        topics = self._topics(results.iloc[[rows[0] for rows in groups]])
        return _texts.scores(results[column], groups, topics, self._index.core, how)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        required = [] if self.body_attr is None or self.body_attr == "text" else [self.body_attr]
        results = self._results(inp, *required)
        scores = self._scores(results)
        order = np.lexsort((-scores, pd.factorize(results["qid"])[0]))
        results = pt.model.add_ranks(results.assign(score=scores).iloc[order].reset_index(drop=True))
        _credit(results, self.model, self.controls)
        return results


class Expander(_Stage):
    """From results to expanded queries. `model` is the one that gave the scores, which RM3 needs to know.

    It is known without being told if the scores are still those of one of our stages.
    """

    def __init__(
        self,
        index: Index,
        feedback: str = "Bo1",
        controls: Settings | None = None,
        *,
        fb_docs: int | None = None,
        fb_terms: int | None = None,
        model: str | None = None,
        syntax: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__(index, controls, syntax, threads)
        self.feedback, self.fb_docs, self.fb_terms, self.model = feedback, fb_docs, fb_terms, model

    def _label(self) -> str:
        return self.feedback

    def _model_of(self, results: pd.DataFrame) -> tuple[str | None, Settings]:
        """The model that gave the scores, and its parameters.

        A frame keeps its `attrs` when it is scored again, so they are checked.
        """
        if self.model or self.feedback != "RM3" or results.empty or "wmodel" in self.controls:
            return self.model, {}
        if claim := results.attrs.get(_SCORED_BY):
            best = results.sort_values("score", ascending=False).drop_duplicates("qid")
            scorer = Scorer(self._index, claim["model"], claim["controls"], body_attr=None, syntax=self.syntax)
            with contextlib.suppress(_native.PatterdaleError):
                if np.array_equal(scorer._scores(best), best["score"]):
                    return claim["model"], _native.model_controls(claim["controls"])
        if (results.groupby("qid")["score"].max() < 0).any():
            raise _native.PatterdaleError("RM3 cannot weigh scores below 0; if they are logarithms, give model='QL'")
        return None, {}

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        inp = self._results(inp, "score")
        controls = joined(self.controls, {"qe_fb_docs": self.fb_docs, "qe_fb_terms": self.fb_terms})
        model, parameters = self._model_of(inp)
        expanded = self._rerank(inp, ranking(model, {**parameters, **controls}, self.feedback, self.threads), ["query"])
        kept = [name for name in inp.columns if name in pt.model.query_columns(inp) and name != "query_toks"]
        queries = inp.iloc[[rows[0] for rows, _ in expanded]][kept].reset_index(drop=True)
        queries = pt.model.push_queries(queries) if "query" in queries else queries
        return queries.assign(query=[text for _, text in expanded])


class Features(_Stage):
    """Adds the column `features`: for each result, an array of values such as `WMODEL:PL2`, in the order given."""

    def __init__(
        self,
        index: Index,
        features: Names,
        controls: Settings | None = None,
        *,
        syntax: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__(index, controls, syntax, threads)
        self.features = names(features)

    def _label(self) -> str:
        return " ".join(self.features)

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        inp = self._results(inp, "score") if "SAMPLE" in self.features else self._results(inp)
        values = self._columns(inp, ranking(None, self.controls, None, self.threads), self.features)
        return inp.assign(features=pd.Series(list(values), index=inp.index, dtype=object))


class TextLoader(_Drawn, pt.Transformer):
    """Adds a column for each stored key that is named, or for all with "*"."""

    def __init__(self, index: Index, fields: Names = "*") -> None:
        self._index, self.fields = index, names(fields)

    def __repr__(self) -> str:
        return f"Patterdale(load {', '.join(self.fields)}, {self._index._name()})"

    def _label(self) -> str:
        return "Load text"

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        with pt.validate.any(inp, context=self) as check:
            for key in ("docno", "docid"):
                check.columns(includes=[key])
        now = self._index.core._now()
        inp = _frames.with_docnos(inp, now)
        places, docnos = pd.factorize(inp["docno"], use_na_sentinel=False)
        documents = json.loads(now.fields(list(map(identifier, docnos))))
        known = dict.fromkeys([*now.layout()["stored"], *(name for document in documents for name in document)])
        wanted = [name for name in (known if self.fields == ["*"] else self.fields) if name != "docno"]
        if documents and (not wanted or set(wanted) - set(known)):
            missing = sorted(set(wanted) - set(known)) or ["text"]
            raise _native.PatterdaleError(f"{', '.join(missing)} is not stored; index again with store={missing}")
        return inp.assign(**{name: [documents[place].get(name, "") for place in places] for name in wanted})
