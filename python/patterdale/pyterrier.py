"""PyTerrier's indexer and transformers, on a Patterdale index. No Java is started."""

import copy
import hashlib
import inspect
import json
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt
from numpy.typing import NDArray

from . import _index, _native
from ._values import Names, Path, Settings, absolute, identifier, joined, names, ranking, topic

__all__ = ["Expander", "Features", "Index", "Retriever", "Scorer", "TextLoader"]
Rows = NDArray[np.intp]


def _model_apart(model: str | None, controls: Settings | None, options: dict[str, Any]) -> tuple[str, Settings]:
    """PyTerrier's own retriever also takes its model as `wmodel`, among the options or the controls."""
    options.pop("verbose", None)
    named = joined(joined(controls, {"wmodel": model}), {"wmodel": options.pop("wmodel", None)})
    return named.get("wmodel", "DPH"), {name: value for name, value in (controls or {}).items() if name != "wmodel"}


class _Drawn:
    """How PyTerrier draws one of ours."""

    def _label(self) -> str:
        return "Patterdale index"

    def schematic(self, *, input_columns: list[str] | None) -> dict[str, Any]:
        # With no help_url, PyTerrier downloads the index of its own manual, which does not list us.
        return {"label": self._label(), "help_url": None}

    def subtransformers(self) -> dict[str, Any]:
        return {}


class Index(_Drawn, pt.Indexer):
    """An index, whether or not it is built yet. `options` are those of `patterdale.Index.build`, for `index`."""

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
            self._core = _index.Index(self.path)
        return self._core

    def built(self) -> bool:
        return _native.exists(self.path)

    def _name(self) -> str:
        """Short enough for a table, and different for each path."""
        return f"{os.path.basename(self.path)}#{hashlib.sha256(os.fsencode(self.path)).hexdigest()[:6]}"

    def _text(self) -> list[str]:
        return names(self.options.get("text") or self.options.get("fields") or "text")

    def index_inputs(self) -> list[list[str]]:
        return [["docno", *self._text()]]

    def index(self, iter: Iterable[Any], **options: Any) -> "Index":
        """As in PyTerrier, only the key `text` is indexed, unless the option `text` or `fields` names others."""
        self.options = self.options | options
        settled: dict[str, Any] = self.options | {"text": self._text()}
        self._core = _index.Index.build(self.path, iter, **settled)
        return self

    def retriever(self, model: str | None = None, controls: Settings | None = None, **options: Any) -> "Retriever":
        return Retriever(self, *_model_apart(model, controls, options), **options)

    def scorer(self, model: str | None = None, controls: Settings | None = None, **options: Any) -> "Scorer":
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
            if option.kind == option.KEYWORD_ONLY and option.name not in ("feedback", "metadata", "threads")
            if getattr(self, option.name) != option.default
        }
        parts = [self._label(), *(f"{name}={value}" for name, value in (self.controls | shown).items())]
        return f"Patterdale({', '.join(parts)}, {self._index._name()})"

    def get_parameter(self, name: str) -> Any:
        name = "model" if name == "wmodel" else name
        return getattr(self, name) if name in vars(self) else self.controls.get(name)

    def set_parameter(self, name: str, value: Any) -> None:
        name = "model" if name == "wmodel" else name
        if name in vars(self):
            setattr(self, name, value)
        else:
            self.controls = {own: held for own, held in (self.controls | {name: value}).items() if held is not None}

    def _validate(self, frame: pd.DataFrame, *more: str) -> None:
        with pt.validate.any(frame, context=self) as check:
            for query in ("query", "query_toks"):
                if more:
                    check.result_frame([query, *(name for name in more if name != "docno")])
                else:
                    check.query_frame([query])

    def _topics(self, frame: pd.DataFrame) -> list[tuple[str, str, str]]:
        queries = frame["query_toks" if "query_toks" in frame else "query"]
        return [topic(qid, query, self.syntax) for qid, query in zip(frame["qid"], queries, strict=True)]

    def _rerank(self, frame: pd.DataFrame, how: dict[str, Any], wanted: list[str]) -> list[tuple[Rows, Any]]:
        """Each query's rows, best first, with what the library gives for them."""
        if frame.empty:
            return []
        scores = frame["score"].to_numpy(float) if "score" in frame else np.zeros(len(frame))
        ties = frame["rank"].to_numpy() if "rank" in frame else np.arange(len(frame))
        queries = pd.factorize(frame["qid"], use_na_sentinel=False)[0]
        groups = np.split(np.lexsort((ties, -scores, queries)), np.cumsum(np.bincount(queries))[:-1])
        if "query_toks" not in frame and len(frame[["qid", "query"]].drop_duplicates()) > len(groups):
            raise _native.PatterdaleError("a qid comes with more than one query; give each query its own")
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
        model: str = "DPH",
        controls: Settings | None = None,
        *,
        num_results: int = 1000,
        feedback: str | None = None,
        metadata: Names = (),
        syntax: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__(index, controls, syntax, threads)
        self.model, self.num_results, self.feedback, self.metadata = model, num_results, feedback, names(metadata)

    def _label(self) -> str:
        return f"{self.model}+{self.feedback}" if self.feedback else self.model

    def fuse_rank_cutoff(self, k: int) -> "Retriever | None":
        if k < 1:
            return None
        fused = copy.copy(self)
        fused.num_results = min(k, self.num_results or k)
        return fused

    def _retrieve(self, queries: pd.DataFrame) -> pd.DataFrame:
        self._validate(queries)
        if queries["qid"].astype(str).duplicated().any():
            raise _native.PatterdaleError("a qid comes more than once; give each query its own")
        how = ranking(self.model, self.controls, self.feedback, self.threads)
        hits = _native.rank(self._index.core._now(), self._topics(queries), how, self.num_results)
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
        if "docno" in inp:
            options: dict[str, Any] = {"feedback": self.feedback, "syntax": self.syntax, "threads": self.threads}
            results = Scorer(self._index, self.model, self.controls, **options).transform(inp)
            results = results[results["rank"] < (self.num_results or len(results)) + pt.model.FIRST_RANK]
        else:
            results = self._retrieve(inp)
        stored = [name for name in self.metadata if name != "docno"]
        return TextLoader(self._index, stored).transform(results) if stored else results


class Scorer(_Stage):
    """Gives results the scores of another model, and ranks them again."""

    def __init__(
        self,
        index: Index,
        model: str = "DPH",
        controls: Settings | None = None,
        *,
        feedback: str | None = None,
        syntax: str = "auto",
        threads: int | None = None,
    ) -> None:
        super().__init__(index, controls, syntax, threads)
        self.model, self.feedback = model, feedback

    def _label(self) -> str:
        return f"{self.model}+{self.feedback} scorer" if self.feedback else f"{self.model} scorer"

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        self._validate(inp, "docno")
        scores = self._columns(inp, ranking(self.model, self.controls, self.feedback, self.threads), ["scores"])[:, 0]
        order = np.lexsort((-scores, pd.factorize(inp["qid"])[0]))
        return pt.model.add_ranks(inp.assign(score=scores).iloc[order].reset_index(drop=True))


class Expander(_Stage):
    """From results to expanded queries. `model` is the one that gave the scores, which RM3 needs to know."""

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

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        self._validate(inp, "score")
        if self.feedback == "RM3" and self.model is None and (inp.groupby("qid")["score"].max() < 0).any():
            raise _native.PatterdaleError("RM3 cannot weigh scores below 0; if they are logarithms, give model='QL'")
        controls = joined(self.controls, {"qe_fb_docs": self.fb_docs, "qe_fb_terms": self.fb_terms})
        expanded = self._rerank(inp, ranking(self.model, controls, self.feedback, self.threads), ["query"])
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
        self._validate(inp, "score" if "SAMPLE" in self.features else "docno")
        values = self._columns(inp, ranking(None, self.controls, None, self.threads), self.features)
        return inp.assign(features=pd.Series(list(values), index=inp.index, dtype=object))


class TextLoader(_Drawn, pt.Transformer):
    """Adds a column for each stored key that is named, or for all with "*"."""

    def __init__(self, index: Index, fields: Names = "*") -> None:
        self._index, self.fields = index, names(fields)

    def __repr__(self) -> str:
        return f"Patterdale(load {', '.join(self.fields)})"

    def _label(self) -> str:
        return "Load text"

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.columns(inp, includes=["docno"], context=self)
        now, (places, docnos) = self._index.core._now(), pd.factorize(inp["docno"], use_na_sentinel=False)
        documents = json.loads(now.fields(list(map(identifier, docnos))))
        known = dict.fromkeys([*now.layout()["stored"], *(name for document in documents for name in document)])
        wanted = [name for name in (known if self.fields == ["*"] else self.fields) if name != "docno"]
        if documents and (not wanted or set(wanted) - set(known)):
            missing = sorted(set(wanted) - set(known)) or ["text"]
            raise _native.PatterdaleError(f"{', '.join(missing)} is not stored; index again with store={missing}")
        return inp.assign(**{name: [documents[place].get(name, "") for place in places] for name in wanted})
