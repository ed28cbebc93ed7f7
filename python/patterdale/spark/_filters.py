"""Spark's filters, as tests of the index's keys.

A test may let through a row that its filter would not, since Spark applies the filter too. It never holds one back.
"""

import datetime
import decimal
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pyspark.sql import datasource, types

from ._cells import time_text
from ._types import TIMES, Facts, declared_type

# The keys of numbers that have no type are doubles, which tell whole numbers apart below this.
EXACT_IN_DOUBLE = 2**53

ValueTest = dict[str, Any]


def key_kind(column: types.DataType, kind: str | None) -> str | None:
    """The kind of a field's keys, if they are in the order of the column's values."""
    if isinstance(column, types.NumericType) and kind in (None, "pint", "plong", "pfloat", "pdouble"):
        return kind or "pdouble"
    if isinstance(column, types.BooleanType) and kind in (None, "boolean"):
        return kind or "string"
    if isinstance(column, types.StringType) and kind in (None, "string"):
        return "string"
    if isinstance(column, TIMES) and kind in ("pdate", "string"):
        return kind
    return None


def key_text(value: Any, column: types.DataType, kind: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.date):
        return time_text(value, kind)
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return str(np.float32(value) if isinstance(column, types.FloatType) else value)


def has_own_key(value: Any, kind: str) -> bool:
    """Whether no other value has the same key. That of a time is rounded to the millisecond."""
    if isinstance(value, int) and kind == "pdouble":
        return abs(value) < EXACT_IN_DOUBLE
    return kind != "pdate" and not isinstance(value, decimal.Decimal)


def test_of(wanted: datasource.Filter, is_negated: bool, column: types.DataType, kind: str) -> ValueTest | None:
    test: ValueTest = {"kind": kind, "ranges": None, "prefix": None, "is_negated": is_negated}
    match wanted:
        case datasource.IsNotNull():
            return test
        case datasource.IsNull() | datasource.EqualNullSafe(value=None):
            return test | {"is_negated": not is_negated}
        case datasource.StringStartsWith(value=prefix):
            return test | {"prefix": prefix}
        case datasource.GreaterThan(value=low) | datasource.GreaterThanOrEqual(value=low) if not is_negated:
            return test | {"ranges": [(key_text(low, column, kind), None)]}
        case datasource.LessThan(value=high) | datasource.LessThanOrEqual(value=high) if not is_negated:
            return test | {"ranges": [(None, key_text(high, column, kind))]}
        case datasource.EqualTo() | datasource.EqualNullSafe() | datasource.In():
            given = wanted.value if isinstance(wanted, datasource.In) else [wanted.value]
            values = [value for value in given if value is not None]
            if is_negated and not all(has_own_key(value, kind) for value in values):
                return None
            texts = [key_text(value, column, kind) for value in values]
            return test | {"ranges": [(text, text) for text in texts]}
    return None


def tests_of(
    filters: Iterable[datasource.Filter], columns: Mapping[str, types.DataType], fields: Mapping[str, Facts]
) -> list[ValueTest]:
    """`fields` has those that are columns under their own names."""
    tests = []
    for given in filters:
        wanted = given.child if isinstance(given, datasource.Not) else given
        name = ".".join(getattr(wanted, "attribute", ()))
        kind = None
        if name == "docno" and columns[name] == types.StringType():
            kind = "string"
        elif name in fields and columns[name] == declared_type(fields[name]):
            kind = key_kind(columns[name], fields[name]["kind"])
        if kind and (test := test_of(wanted, wanted is not given, columns[name], kind)):
            tests.append(test | {"field": None if name == "docno" else name})

    # Spark adds IsNotNull to each comparison, and that would go through all of the field's keys for nothing.
    compared = {test["field"] for test in tests if test["ranges"] and not test["is_negated"]}
    return [test for test in tests if test["ranges"] or test["prefix"] or test["field"] not in compared]
