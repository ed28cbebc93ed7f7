"""The columns that an index is read as."""

from pyspark.sql import types

from .. import _native
from .._index import Index
from .._native import PatterdaleError
from ._options import items
from ._types import declared_type, observed_type

# The columns of stored fields whose own names are taken.
RENAMED = {"stored_docno": "docno", "stored_score": "score"}


def own_columns(options: dict[str, str]) -> dict[str, types.DataType]:
    """Those that are no stored field."""
    columns: dict[str, types.DataType] = {"docno": types.StringType()}
    if options.get("query", "*:*") != "*:*":
        columns["score"] = types.DoubleType()
    return columns


def schema_of(options: dict[str, str]) -> types.StructType:
    now = Index(options["path"])._now()
    own = own_columns(options)
    wanted = items(options.get("fields", ""))
    facts, may_have_others = _native.stored_fields(now)
    reading = now.reading()
    has_other_docno = reading["unique_key"] is not None or reading["id"].lower() not in ("", "docno")

    def column_name(field: str) -> str:
        return f"stored_{field}" if field in own else field

    declared = {column_name(field): declared_type(known) for field, known in facts.items()}
    stored = {name: kind for name, kind in declared.items() if kind is not None}
    if wanted:
        needs_pass = any(name not in own and name not in stored for name in wanted)
    else:
        needs_pass = may_have_others or len(stored) < len(declared)
    if needs_pass:
        for field, has in now.field_kinds().items():
            stored.setdefault(column_name(field), observed_type(field, has))
            has_other_docno |= has["other_docno"]
    if not has_other_docno and "stored_docno" not in facts:
        stored.pop("stored_docno", None)
    columns = dict.fromkeys([*facts, *now.layout()["stored"]], types.StringType()) | stored | own
    wanted = wanted or sorted(columns, key=lambda name: (name not in own, name))
    if unknown := set(wanted) - set(columns):
        raise PatterdaleError(f"no document stores '{min(unknown)}'; choose from {', '.join(sorted(columns))}")
    return types.StructType([types.StructField(name, columns[name]) for name in wanted])
