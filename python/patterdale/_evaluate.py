"""Evaluation, with the values of ir_measures and trec_eval."""

import os
from collections.abc import Mapping
from typing import Any

from . import _native
from ._values import absolute, identifier

TOPIC, DOCNO = ["qid", "query_id"], ["docno", "doc_id"]


def table(given: Any, value_names: list[str]) -> str | tuple[list[str], list[str], list[float]]:
    if hasattr(given, "qrels_iter") and "relevance" in value_names:
        given = given.qrels_iter()
    if isinstance(given, str | os.PathLike):
        return absolute(given)
    if isinstance(given, Mapping) and all(isinstance(own, Mapping) for own in given.values()):
        rows = [(qid, docno, value) for qid, own in given.items() for docno, value in own.items()]
        columns = [[row[place] for row in rows] for place in range(3)]
    else:
        if not hasattr(given, "keys"):
            records = [record if isinstance(record, Mapping) else record._asdict() for record in given]
            given = {name: [record[name] for record in records] for name in (records[0] if records else ())}
        columns = []
        for choices in (TOPIC, DOCNO, value_names):
            if (name := next((name for name in choices if name in given), None)) is None:
                raise _native.PatterdaleError(f"there is no column {' or '.join(choices)}; rename one")
            columns.append(list(given[name]))
        if len(set(map(len, columns))) > 1:
            raise _native.PatterdaleError("the columns differ in length; give each row all its values")
    return list(map(identifier, columns[0])), list(map(identifier, columns[1])), list(map(float, columns[2]))


def evaluate(results: Any, qrels: Any, measures: Any = ("AP", "nDCG@10"), *, per_topic: bool = False) -> dict[str, Any]:
    """Each measure's value, or with `per_topic` a dict of its values by topic.

    `results` and `qrels` are each a file, columns, a DataFrame, named tuples, or `{qid: {docno: value}}`, and `qrels`
    may be a dataset of ir_datasets. Every judged topic counts, and one with no results scores 0. For the `Results` of
    a search, only those that were asked count.
    """
    listed = [str(measure) for measure in (measures if isinstance(measures, list | tuple | set) else [measures])]
    run, judgments = table(results, ["score"]), table(qrels, ["label", "relevance"])
    topics, values = _native.evaluate(run, judgments, listed, getattr(results, "asked", None))
    return {name: dict(zip(topics, each, strict=True)) if per_topic else overall for name, overall, each in values}
