"""Python's values, as the library takes them."""

import dataclasses
import datetime
import decimal
import json
import numbers
import os
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native

Path = str | os.PathLike[str]
Names = str | Iterable[str]
Settings = Mapping[str, object]
Query = str | Mapping[str, float]
# Its id, its text, its syntax and its dense vector.
Topic = tuple[str, str, str, bytes | None]


def plain(value: Any) -> object:
    """A value in a document that JSON has no type for, as one that it has."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID | os.PathLike):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    for method in ("to_dict", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a document holds a {type(value).__name__}; convert it to text, or leave it out")


def absolute(path: Path) -> str:
    text = _native.path_from(os.path.expanduser(os.fspath(path)))
    return text if "://" in text else os.path.abspath(text)


def names(given: Names) -> list[str]:
    """One name is not a list of its letters."""
    if hasattr(given, "columns"):
        raise TypeError("give one column, such as frame['docno'], and not a whole DataFrame")
    return [identifier(given)] if isinstance(given, str | numbers.Integral) else list(given)


def identifier(value: object) -> str:
    """A docno or a query's id. A float is refused, since 1.0 would not match 1."""
    if isinstance(value, str | numbers.Integral):
        return str(value)
    raise TypeError(f"an id must be a string or a whole number, not {value!r}")


def settings(*given: Settings | None) -> dict[str, str]:
    """Later settings override earlier ones, and None sets nothing."""

    def text(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(text, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {name: text(value) for some in given for name, value in (some or {}).items() if value is not None}


def topic(qid: object, query: Query, syntax: str, vector: ArrayLike | None = None) -> Topic:
    dense = None if vector is None else np.asarray(vector, dtype=np.float32).tobytes()
    if isinstance(query, Mapping):
        return identifier(qid), json.dumps({term: float(weight) for term, weight in query.items()}), "weighted", dense
    if not isinstance(query, str):
        raise TypeError(f"query {qid} must be a string, or a dict of terms and weights, not {query!r}")
    return identifier(qid), query, syntax, dense


def joined(controls: Settings | None, own: Settings) -> dict[str, str]:
    """Controls, with what arguments ask for. Neither may silently override the other."""
    given = settings(controls)
    for name, value in settings(own).items():
        if given.setdefault(name, value) != value:
            raise ValueError(f"controls has {name}={given[name]}, but {value} is asked for too; give one")
    return given
