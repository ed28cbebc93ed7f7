"""Index, search and evaluate with Terrier's models and scores, and no JVM."""

from . import _dense
from ._evaluate import evaluate
from ._index import Index, Results
from ._native import PatterdaleError

__all__ = ["Index", "PatterdaleError", "Results", "evaluate"]

_dense.find_runtime()
