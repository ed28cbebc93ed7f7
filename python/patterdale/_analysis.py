"""Users' functions as a stemmer and a tokeniser.

An index records each as `python.NAME.DIGEST.BUILD`. The digest is of what the function makes of some fixed text,
so that most wrong functions are refused. The last part keeps apart the functions of indices that are open together.
"""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable
from typing import Any

from . import _native
from ._functions import name_of

Stemmer = Callable[[str], str | None]
Tokeniser = Callable[[str], Iterable[str]]

_PREFIX = "python."
_PROBE = (
    "The ponies' owner isn't running; she'd hoped (in 1999) for 3.14 e-mails, generalizations & U.S.A. studies! "
    "Caresses agreed happily: mice, analyses, internationalisation, x86_64, co-operative, better/worse. "
    "Häuser mangeaient corriendo книгами الكتب 東京都に住む"
)


def _checked_stemmer(stemmer: Stemmer) -> Stemmer:
    def stem(word: str) -> str | None:
        result = stemmer(word)
        if result is not None and not isinstance(result, str):
            raise TypeError(f"the stemmer gave {result!r} for {word!r}; give a string, or None to drop the word")
        return result

    return stem


def _checked_tokeniser(tokeniser: Tokeniser) -> Callable[[str], list[str]]:
    def split(text: str) -> list[str]:
        result = tokeniser(text)
        tokens = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else [None]
        if not all(isinstance(token, str) for token in tokens):
            raise TypeError(f"the tokeniser gave {result!r:.100}; give a list of strings")
        return list(map(str, tokens))

    return split


def _digest(function: Callable[[str], Any], texts: list[str]) -> str:
    def outcome(text: str) -> Any:
        # A function may be meant only for its own collection's words.
        try:
            return function(text)
        except Exception as error:
            return type(error).__name__

    return hashlib.sha256(json.dumps(list(map(outcome, texts))).encode()).hexdigest()[:8]


def _stemmer_digest(stemmer: Stemmer) -> str:
    return _digest(_checked_stemmer(stemmer), [word.strip("(),;:!.'") for word in _PROBE.lower().split()])


def _tokeniser_digest(tokeniser: Tokeniser) -> str:
    return _digest(_checked_tokeniser(tokeniser), [_PROBE])


def _new_name(function: Any, digest: str) -> str:
    if not callable(function):
        raise TypeError(
            f"{function!r} is not a function; name built-in ones in properties, as termpipelines or tokeniser"
        )
    return f"{_PREFIX}{name_of(function)}.{digest}.{uuid.uuid4().hex[:8]}"


def for_new_index(properties: dict[str, str], stemmer: Stemmer | None, tokeniser: Tokeniser | None) -> dict[str, str]:
    """The properties, with the functions in them. The stemmer takes Porter's place, or follows the filters given."""
    own = dict(properties)
    if stemmer is not None:
        name = _new_name(stemmer, _stemmer_digest(stemmer))
        _native.supply_stemmer(name, _checked_stemmer(stemmer))
        own["termpipelines"] = f"{properties.get('termpipelines', 'Stopwords')},{name}"
    if tokeniser is not None:
        if "tokeniser" in properties:
            raise ValueError("properties names a tokeniser, and a function is given too; give one")
        own["tokeniser"] = _new_name(tokeniser, _tokeniser_digest(tokeniser))
        _native.supply_tokeniser(own["tokeniser"], _checked_tokeniser(tokeniser))
    return own


def _recorded(path: str, role: str, names: list[str], digest: str | None) -> str:
    """The name under which an index has a function, or nothing. Fails unless the function with `digest` is that one."""
    name = next((name for name in names if name.startswith(_PREFIX)), "")
    if not name and digest is None:
        return ""
    if not name:
        raise _native.PatterdaleError(f"the index in {path} was built with no {role} of yours; leave out {role}=")
    _, label, recorded, _ = name.split(".")
    if digest is None:
        raise _native.PatterdaleError(
            f"the index in {path} needs the {role} that it was built with; give {role}={label}"
        )
    if digest != recorded:
        raise _native.PatterdaleError(
            f"this {role} gives other results than {label}, which the index in {path} was built with; give that one"
        )
    return name


def supply(path: str, stemmer: Stemmer | None, tokeniser: Tokeniser | None) -> None:
    """Gives an index the functions that it was built with."""
    tokenisers, filters = _native.analysis_names(path)
    stemmer_name = _recorded(path, "stemmer", filters, None if stemmer is None else _stemmer_digest(stemmer))
    tokeniser_name = _recorded(
        path, "tokeniser", tokenisers, None if tokeniser is None else _tokeniser_digest(tokeniser)
    )
    if stemmer is not None:
        _native.supply_stemmer(stemmer_name, _checked_stemmer(stemmer))
    if tokeniser is not None:
        _native.supply_tokeniser(tokeniser_name, _checked_tokeniser(tokeniser))
