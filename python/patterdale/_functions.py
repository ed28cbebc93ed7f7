"""Users' functions as models, stages and expansion models. Each is given the arguments that it names."""

import inspect
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._values import Settings, identifier, joined

Function = Callable[..., Any]
Model = str | Function | None
Stages = str | Function | Iterable[str | Function]

_OF_A_TERM = ("tf", "dl", "avgdl", "df", "cf", "N", "tokens", "qtf", "qlen", "qmax")
_OF_A_RANKING = ("qid", "query", "terms", "docid", "docno", "score")
_THIS_PROCESS = uuid.uuid4().hex[:8]


def name_of(function: Function) -> str:
    own = getattr(function, "__name__", None) or getattr(getattr(function, "func", None), "__name__", None)
    return re.sub(r"\W", "", own or type(function).__name__, flags=re.ASCII) or "anonymous"


def shown(function: Function) -> str:
    """What a function does cannot be told from outside, so no other function or process is shown in the same way."""
    return f"{name_of(function)}#{_THIS_PROCESS}{id(function):x}"


class _Call:
    """A function, with its parameters taken from the controls."""

    def __init__(self, function: Function, offered: tuple[str, ...], controls: Settings) -> None:
        self.function = function
        self.name = name_of(function)
        self.wanted: list[str] = []
        self.parameters: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                self.wanted = list(offered)
            elif name in offered:
                self.wanted.append(name)
            elif controls.get(name) is not None:
                self.parameters[name] = controls[name]
            elif parameter.default is parameter.empty:
                raise TypeError(
                    f"{self.name} takes {name}, which is none of {', '.join(offered)}; "
                    "give it a default, or set it in controls"
                )

    def __call__(self, arguments: dict[str, Any]) -> Any:
        return self.function(**{name: arguments[name] for name in self.wanted}, **self.parameters)

    def one_for_each(self, result: Any, count: int, what: str) -> NDArray[np.float64]:
        if result is None:
            raise TypeError(f"{self.name} returned None; return a score for each {what}")
        scores = np.asarray(result, dtype=np.float64)
        if scores.shape not in ((), (count,)):
            raise ValueError(
                f"{self.name} returned the shape {scores.shape}; return a score for each of {count} {what}s"
            )
        return np.array(np.broadcast_to(scores, count))

    def score_postings(self, arguments: dict[str, Any]) -> NDArray[np.float64]:
        return self.one_for_each(self(arguments), len(arguments["tf"]), "posting")

    def rank(self, arguments: dict[str, Any]) -> tuple[list[Any], list[float]]:
        docids = arguments["docid"].tolist()
        result = self(arguments)
        if isinstance(result, Mapping):
            return list(map(identifier, result)), list(map(float, result.values()))
        return docids, self.one_for_each(result, len(docids), "document").tolist()

    def expand(self, arguments: dict[str, Any]) -> list[tuple[str, float]]:
        result = self(arguments)
        if not isinstance(result, Mapping):
            raise TypeError(f"{self.name} returned a {type(result).__name__}; return a dict of terms and weights")
        return [(term, float(weight)) for term, weight in result.items()]


class _Supplier:
    """Gives functions names that controls can hold. The names last as long as `supplied`."""

    def __init__(self, controls: Settings) -> None:
        self.controls = controls
        self.supplied: list[_native.Supplied] = []
        self.taken: set[str] = set()

    def _call(self, function: Function, offered: tuple[str, ...]) -> _Call:
        call = _Call(function, offered, self.controls)
        self.taken.update(call.parameters)
        return call

    def _keep(self, supplied: _native.Supplied) -> str:
        self.supplied.append(supplied)
        return supplied.name

    def model(self, model: Model) -> str | None:
        if not callable(model):
            return model
        call = self._call(model, _OF_A_TERM)
        return self._keep(_native.Supplied.model(call.name, call.score_postings))

    def stage(self, stage: str | Function) -> str:
        if not callable(stage):
            return stage
        call = self._call(stage, _OF_A_RANKING)
        return self._keep(_native.Supplied.stage(call.name, call.rank, False))

    def expansion(self, function: Function) -> str:
        call = self._call(function, (*_OF_A_RANKING, "vectors"))
        return self._keep(_native.Supplied.stage(call.name, call.expand, True))


def ranking(
    model: Model, controls: Settings | None, feedback: Model, threads: int | None, stages: Stages = ()
) -> dict[str, Any]:
    """How to rank, as the library takes it."""
    supplier = _Supplier(controls or {})
    own: dict[str, object] = {"wmodel": supplier.model(model)}
    steps = []
    if callable(feedback):
        steps = ["retrieve", supplier.expansion(feedback), "retrieve"]
    else:
        own["qemodel"] = feedback
    later = list(map(supplier.stage, [stages] if isinstance(stages, str) or callable(stages) else stages))
    given = joined({name: value for name, value in supplier.controls.items() if name not in supplier.taken}, own)
    if isinstance(feedback, str):
        given = {"qe": "true"} | given
    if steps and "pipeline" in given:
        raise ValueError("a function as feedback cannot join a pipeline in controls; give one of them")
    if steps or later:
        usual = "retrieve >> expand >> retrieve" if feedback else "retrieve"
        given["pipeline"] = " >> ".join([*(steps or [given.get("pipeline", usual)]), *later])
    return {"controls": given, "threads": threads, "supplied": supplier.supplied, "insists_on_vectors": False}
