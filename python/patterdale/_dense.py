"""Dense vectors: as NumPy arrays beside the documents, or within them."""

import contextlib
import importlib.util
import itertools
import os
import pathlib
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._values import Path, absolute
from ._vectors import members

KEYS = ("vector", "embedding", "doc_vec")
Vectors = ArrayLike | Path | None


def find_runtime() -> None:
    """Tells the library where ONNX Runtime is, if its package is installed. It is loaded only when a model is."""
    # The runtime reports its start to Microsoft before any call can turn that off.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    package = importlib.util.find_spec("onnxruntime")
    for folder in (package and package.submodule_search_locations) or []:
        for library in pathlib.Path(folder, "capi").glob("*onnxruntime.*"):
            os.environ.setdefault("ORT_DYLIB_PATH", str(library))


def matrix(vectors: ArrayLike | Path) -> NDArray[np.float32]:
    given = np.load(os.fspath(vectors)) if isinstance(vectors, str | os.PathLike) else vectors
    return np.atleast_2d(np.asarray(given, dtype=np.float32))


@contextlib.contextmanager
def as_file(vectors: Vectors) -> Iterator[str | None]:
    """The path of a .npy file that has the vectors."""
    if vectors is None or isinstance(vectors, str | os.PathLike):
        yield None if vectors is None else absolute(vectors)
        return
    with tempfile.TemporaryDirectory(prefix="patterdale-") as folder:
        path = os.path.join(folder, "vectors.npy")
        np.save(path, matrix(vectors))
        yield path


def detect(documents: Iterator[Any], properties: dict[str, str]) -> tuple[Iterator[Any], dict[str, str]]:
    """The documents once more, and the properties with the key and the size of any vector that the first has."""
    named = properties.get("dense.key")
    if named == "none" or not properties.keys().isdisjoint(["encoder", "dense.vectors", "dense.dimensions"]):
        return documents, properties
    head = list(itertools.islice(documents, 1))
    first = members(head[0]) if head else {}
    found = {}
    for key in reversed([named] if named else KEYS):
        values = np.asarray(first.get(key))
        if values.ndim == 1 and values.size and values.dtype.kind in "fiu":
            found = {"dense.key": key, "dense.dimensions": str(values.size)}
    return itertools.chain(head, documents), properties | found
