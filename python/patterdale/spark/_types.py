"""The field that a column becomes, and the column that a field becomes."""

import re
from collections.abc import Mapping
from typing import Any

from pyspark.sql import types

from .._native import PatterdaleError

# What an index says of a field: its `kind`, whether it `is_list`, and the `column_types` that have filled it.
Facts = Mapping[str, Any]

# Among the column types, it stands for values that came before any column did.
UNKNOWN = "unknown"
# A double holds every decimal of up to so many digits.
DIGITS_IN_DOUBLE = 15

# Each of Spark's types, and the kind of field that it gets in a schemaless collection. Whole numbers go by width.
KINDS: dict[types.DataType, str] = {
    types.ByteType(): "pint",
    types.ShortType(): "pint",
    types.IntegerType(): "pint",
    types.LongType(): "plong",
    types.FloatType(): "pfloat",
    types.DoubleType(): "pdouble",
    types.BooleanType(): "boolean",
    types.DateType(): "pdate",
    types.TimestampNTZType(): "pdate",
    types.TimestampType(): "pdate",
    types.StringType(): "text_general",
}
# The type that holds every value of a kind of field.
TYPES: dict[str, types.DataType] = {
    "pint": types.IntegerType(),
    "plong": types.LongType(),
    "pfloat": types.FloatType(),
    "pdouble": types.DoubleType(),
    "boolean": types.BooleanType(),
    "pdate": types.TimestampType(),
    "string": types.StringType(),
    "text": types.StringType(),
}
TIMES = (types.DateType, types.TimestampNTZType, types.TimestampType)


def item_type(kind: types.DataType) -> types.DataType:
    """The type of a column's values, or of the items in its arrays. A string's collation is no part of it."""
    item = kind.elementType if isinstance(kind, types.ArrayType) else kind
    return types.StringType() if isinstance(item, types.StringType | types.CharType | types.VarcharType) else item


def is_supported(field: types.StructField) -> bool:
    item = item_type(field.dataType)
    return item in KINDS or isinstance(item, types.DecimalType)


def is_solr_name(name: str) -> bool:
    """Whether a schemaless collection takes it as it is."""
    return re.fullmatch(r"[\w.-]+", name) is not None


def fits_double(item: types.DataType) -> bool:
    if isinstance(item, types.DecimalType):
        return item.precision <= DIGITS_IN_DOUBLE
    return isinstance(item, types.NumericType) and not isinstance(item, types.LongType)


def declaration(field: types.StructField) -> dict[str, Any]:
    """A column, as the library takes it."""
    if not is_supported(field):
        raise PatterdaleError(f"the column {field.name} is {field.dataType.simpleString()}; drop it, or cast it")
    item = item_type(field.dataType)
    is_list = isinstance(field.dataType, types.ArrayType)
    # Outside a collection a number needs no type to keep its digits, so a later write may have a wider one.
    index_type = None
    if isinstance(item, TIMES):
        index_type = "pdate" if isinstance(item, types.TimestampType) else "string"
    return {
        "name": field.name,
        "column_type": (types.ArrayType(item) if is_list else item).simpleString(),
        "is_list": is_list,
        "collection_type": KINDS.get(item, "pdouble" if fits_double(item) else "string"),
        "index_type": index_type,
    }


def item_named(column_type: str) -> types.DataType | None:
    name = column_type.removeprefix("array<").removesuffix(">")
    if found := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        return types.DecimalType(int(found[1]), int(found[2]))
    return next((item for item in KINDS if item.simpleString() == name), None)


def widest(items: set[types.DataType | None]) -> types.DataType | None:
    """The type that holds the values of all, if one surely does."""
    if len(items) == 1:
        return next(iter(items))
    if items and all(isinstance(item, types.IntegralType) for item in items):
        return [item for item in KINDS if item in items][-1]
    if items and all(item is not None and fits_double(item) for item in items):
        return types.DoubleType()
    return None


def keeps_exactly(kind: str | None, item: types.DataType) -> bool:
    """Whether a kind of field gives back unchanged each value of a type that it takes at all."""
    match kind:
        case "pint" | "plong":
            return isinstance(item, types.NumericType)
        case "pfloat":
            return isinstance(item, types.ByteType | types.ShortType | types.FloatType)
        case "pdouble":
            return fits_double(item)
        case "boolean":
            return isinstance(item, types.BooleanType)
        case "pdate":
            return isinstance(item, TIMES)
    return True


def declared_type(facts: Facts) -> types.DataType | None:
    """The type of a field's column, unless only its values can tell."""
    item = widest({item_named(name) for name in facts["column_types"]})
    is_list = any(name.startswith("array<") for name in facts["column_types"])
    if item is None or not keeps_exactly(facts["kind"], item):
        item = TYPES.get(facts["kind"])
        is_list = facts["is_list"]
    return types.ArrayType(item) if item is not None and is_list else item


def observed_type(name: str, has: Mapping[str, bool]) -> types.DataType:
    """The type that holds all the kinds of value that a field has."""
    kinds = {kind for kind in ("boolean", "whole", "fraction", "text") if has.get(kind)}
    item: types.DataType = types.StringType()
    if kinds == {"text"} and name.endswith(("_dt", "_dts")):
        item = types.TimestampType()
    elif kinds == {"boolean"}:
        item = types.BooleanType()
    elif kinds == {"whole"}:
        item = types.LongType()
    elif kinds in ({"fraction"}, {"whole", "fraction"}) and not has["large"]:
        item = types.DoubleType()
    return types.ArrayType(item) if has.get("list") else item
