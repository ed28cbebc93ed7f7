"""The data source's options."""

from collections.abc import Mapping

from .. import _native
from .._native import PatterdaleError
from .._values import absolute

PLACE_OPTIONS = ["path", "zkhost", "collection"]
READ_OPTIONS = [*PLACE_OPTIONS, "query", "filters", "fields", "max_rows", "model", "controls"]
WRITE_OPTIONS = [*PLACE_OPTIONS, "id", "text", "fields", "positions", "stopwords", "shards", "duplicates", "properties"]
# `read_where` gives these: where to record the tests that its filters come to, and then those tests.
FILTERS_FILE = "_filters_file"
VALUE_TESTS = "_value_tests"
# Spark's own, and those by which spark-solr sizes its requests.
IDLE_OPTIONS = ["checkpointlocation", "queryname", "batch_size", "commit_within", "rows"]


def path_of(path: str | None, zkhost: str | None, collection: str | None) -> str:
    if path is not None and zkhost is None and collection is None:
        return absolute(path)
    if path is None and zkhost is not None and collection is not None:
        return absolute(_native.find_collection(zkhost, collection))
    raise PatterdaleError("give either the index's path, as in .load(path) or .save(path), or zkhost and collection")


def checked(options: Mapping[str, str], known: list[str]) -> dict[str, str]:
    """The options, with the index's absolute path."""
    if unknown := set(options) - {*known, *IDLE_OPTIONS, FILTERS_FILE, VALUE_TESTS}:
        raise PatterdaleError(f"unknown option '{min(unknown)}'; choose from {', '.join(known)}")
    return dict(options) | {"path": path_of(*map(options.get, PLACE_OPTIONS))}


def pairs(text: str) -> dict[str, str]:
    """`name=value;name=value`."""
    items = [item.partition("=") for item in text.split(";") if item.strip()]
    if not all(sign for _, sign, _ in items):
        raise PatterdaleError(f"write '{text}' as name=value;name=value")
    return {name.strip(): value for name, _, value in items}


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
