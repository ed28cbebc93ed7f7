"""Documents that are sparse vectors: dicts of terms and weights, under `toks` as in PyTerrier, or under `vector`."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._native import PatterdaleError

KEYS = ("toks", "vector")
READER = "JsonVectorCollection"
# As for a file, the first documents choose the scale.
_DOCUMENTS_FOR_SCALE = 1000
_FRACTIONAL_SCALE = 1000


def members(document: Any) -> Mapping[Any, Any]:
    if isinstance(document, Mapping):
        return document
    if hasattr(document, "_asdict"):
        return dict(document._asdict())
    if dataclasses.is_dataclass(document):
        return {field.name: getattr(document, field.name) for field in dataclasses.fields(document)}
    return dict(document.to_dict()) if hasattr(document, "to_dict") else {}


def _is_vector(value: Any) -> bool:
    return isinstance(value, Mapping) and all(hasattr(weight, "__float__") for weight in value.values())


def _key_in(document: Any, keys: Sequence[str]) -> str | None:
    own = members(document)
    return next((key for key in keys if _is_vector(own.get(key))), None)


def detect(documents: Iterator[Any], text: list[str]) -> tuple[str | None, Iterator[Any]]:
    """The key of the first document's vector, if it is to be indexed, and the documents once more."""
    head = list(itertools.islice(documents, 1))
    key = _key_in(head[0], text or KEYS) if head else None
    if key and len(text) > 1:
        raise PatterdaleError(f"{key} holds weights, and an index has either those or text; name one of them in text=")
    return key, itertools.chain(head, documents)


def as_records(documents: Iterator[Any], keys: Sequence[str] = KEYS) -> Iterator[dict[Any, Any]]:
    """The documents as the library reads them, each with its weights under `vector`."""
    for number, document in enumerate(documents, 1):
        record = dict(members(document))
        key = next((key for key in keys if isinstance(record.get(key), Mapping)), None)
        if key is None:
            raise PatterdaleError(f"document {number} needs a dict of terms and weights under {' or '.join(keys)}")
        record["vector"] = dict(record.pop(key))
        yield record


def scale_for(records: Iterator[dict[Any, Any]]) -> tuple[int, Iterator[dict[Any, Any]]]:
    """What to multiply the weights by, and the records once more."""
    head = list(itertools.islice(records, _DOCUMENTS_FOR_SCALE))
    weights = (weight for record in head for weight in record["vector"].values())
    has_fractions = any(hasattr(weight, "__float__") and not float(weight).is_integer() for weight in weights)
    return _FRACTIONAL_SCALE if has_fractions else 1, itertools.chain(head, records)


def refusing_vectors(documents: Iterator[Any]) -> Iterator[Any]:
    """The documents of an index of all their text, which would take a vector's weights for words."""
    for number, document in enumerate(documents, 1):
        if type(document) is dict:
            is_suspect = "toks" in document or "vector" in document
        else:
            is_suspect = not hasattr(document, "_fields") or hasattr(document, "toks") or hasattr(document, "vector")
        if is_suspect and (key := _key_in(document, KEYS)):
            raise PatterdaleError(
                f"document {number} has weights under {key}, but this is an index of text; "
                "give every document weights and build a new index, or leave them out"
            )
        yield document
