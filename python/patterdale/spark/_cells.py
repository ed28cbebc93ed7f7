"""A column's values as a field's, and back again."""

import datetime
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .._native import Digits, PatterdaleError
from ._types import UNKNOWN, Facts

if TYPE_CHECKING:
    from pyarrow import Array, DataType, RecordBatch


def time_text(time: datetime.date, kind: str | None) -> str:
    """A field of times has only instants, so there a date or a time with no zone is taken to be in UTC."""
    if not isinstance(time, datetime.datetime):
        return time.isoformat() + ("T00:00:00Z" if kind == "pdate" else "")
    if time.tzinfo is not None:
        time = time.astimezone(datetime.timezone.utc)  # noqa: UP017, since Python 3.10 lacks datetime.UTC
    return time.replace(tzinfo=None).isoformat() + "Z" if kind == "pdate" else time.isoformat()


def converted(convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    """Nulls stay, and lists are converted item by item."""

    def one(value: Any) -> Any:
        return converted(convert, value) if isinstance(value, list) else convert(value)

    return [None if value is None else one(value) for value in values]


def field_values(values: "Array", facts: Facts) -> list[Any]:
    import pyarrow as pa

    is_list = pa.types.is_list(values.type)
    item = values.type.value_type if is_list else values.type

    def cast(values: "Array", kind: "DataType") -> "Array":
        return values.cast(pa.list_(kind) if is_list else kind)

    if pa.types.is_float32(item):
        # Widening it by way of its digits keeps 0.1 as 0.1.
        values = cast(cast(values, pa.string()), pa.float64())
    if pa.types.is_timestamp(item) and item.tz:
        values = cast(values, pa.timestamp("us", "UTC"))
    plain: list[Any] = values.to_pylist()
    if pa.types.is_temporal(item):
        return converted(lambda time: time_text(time, facts["kind"]), plain)
    if pa.types.is_decimal(item):
        # An older index has its decimals as strings, and a field that mixes the two has no ranges.
        as_value = str if facts["kind"] is None and UNKNOWN in facts["column_types"] else Digits
        return converted(lambda number: as_value(format(number, "f")), plain)
    return plain


def documents_of(batch: "RecordBatch", fields: Mapping[str, Facts]) -> Iterator[dict[str, Any]]:
    """The columns that `fields` names, row by row."""
    columns = [field_values(batch.column(name), facts) for name, facts in fields.items()]
    return (dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True))


def check_finite(batch: "RecordBatch") -> None:
    """JSON has no other numbers, and they would come back as nulls."""
    import pyarrow as pa
    import pyarrow.compute as compute

    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        values = column.flatten() if pa.types.is_list(column.type) else column
        if pa.types.is_floating(values.type) and compute.all(compute.is_finite(values)).as_py() is False:
            raise PatterdaleError(
                f"the column {name} has NaN or an infinity, which no field holds; make it null, as nanvl does"
            )


def column_of(name: str, cells: list[Any], kind: "DataType") -> "Array":
    """Each cell is text, a list of texts or None. A value that the type cannot hold is an error."""
    import pyarrow as pa

    is_list = pa.types.is_list(kind)
    item = kind.value_type if is_list else kind
    try:
        if is_list:
            lists = pa.array([[cell] if isinstance(cell, str) else cell for cell in cells], pa.list_(pa.string()))
            return pa.ListArray.from_arrays(lists.offsets, parsed(lists.values, item), kind, mask=lists.is_null())
        texts = [cell[0] if isinstance(cell, list) and len(cell) == 1 else cell for cell in cells]
        return parsed(pa.array(texts, pa.string()), item)
    except pa.ArrowException as cause:
        raise PatterdaleError(
            f"{name} has a value that is not {kind} ({cause}); give its type with .schema()"
        ) from None


def parsed(texts: "Array", kind: "DataType") -> "Array":
    import pyarrow as pa
    import pyarrow.compute as compute

    if pa.types.is_date(kind):
        texts = compute.replace_substring_regex(texts, "T00:00:00Z$", "")
    elif pa.types.is_timestamp(kind) and not kind.tz:
        texts = compute.replace_substring_regex(texts, "Z$", "")
    return texts.cast(kind)
