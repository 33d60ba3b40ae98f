"""What the functions that change a model share. Each is written for a message, and also takes a path or a document."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

import dynmsg
from dynmsg._api.document import Document
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, brief, described
from dynmsg._messages.interface import Message

_M = TypeVar("_M", bound=Message)
_P = ParamSpec("_P")

ModelSource = Message | Document[Any] | str | os.PathLike[str]
Size = int | str | None  # A number, a name that stands for one, or None for any.


class Recipe(Protocol[_P]):
    @overload
    def __call__(self, model: _M, /, *arguments: _P.args, **options: _P.kwargs) -> _M: ...
    @overload
    def __call__(self, model: Document[_M], /, *arguments: _P.args, **options: _P.kwargs) -> Document[_M]: ...
    @overload
    def __call__(
        self, model: str | os.PathLike[str], /, *arguments: _P.args, **options: _P.kwargs
    ) -> Document[Any]: ...


def recipe(function: Callable[Concatenate[Any, _P], Message]) -> Recipe[_P]:
    """Let a function from message to message also take a path or a document. It then returns a document to save."""

    @wraps(function)
    def on_any_source(*arguments: Any, **options: Any) -> object:
        if not arguments or not isinstance(arguments[0], (str, os.PathLike, Document)):
            return function(*arguments, **options)
        source = arguments[0]
        document = source if isinstance(source, Document) else dynmsg.open(source)
        changed = document.apply(partial(_call, on_any_source, arguments[1:], options))
        if not changed.is_stream:
            next(iter(changed))  # It runs now, while the arguments are as the caller gave them.
        return changed

    return cast("Recipe[_P]", on_any_source)


def _call(function: Callable[..., Any], arguments: Sequence[object], options: dict[str, object], model: Message) -> Any:
    return function(model, *arguments, **options)


def names_in(names: str | Iterable[str], what: str) -> list[str]:
    """Check an argument that is one name or several."""
    if not isinstance(names, Iterable):
        raise ArgumentTypeError(f"expected the {what} as a list of names, got {described(names)}")
    return list(map(string_check(what), [names] if isinstance(names, str) else names))


def parsed_shape(shape: object, *, takes_names: bool) -> list[Size]:
    """Read a shape such as `?,224,224,3`, or a list of sizes."""
    words = shape
    if isinstance(shape, str):
        text = shape.strip(" []()")
        words = [word.strip() for word in text.removesuffix(",").split(",")] if text else []
    sizes: list[Size] = []
    for word in map(str, words) if isinstance(words, Sequence) else [""]:
        if word in ("?", "None", "-1"):
            sizes.append(None)
        elif re.fullmatch("[0-9]{1,18}", word):
            sizes.append(int(word))
        elif takes_names and re.fullmatch(r"[^\W\d][\w.]*", word) and not re.fullmatch(r"\w(x[0-9]+){2,}", word):
            sizes.append(word)
        else:
            example = "N,3,224,224" if takes_names else "?,224,224,3"
            raise ArgumentValueError(f"expected a shape such as {example}, got {brief(shape)}")
    return sizes


def free_name(wanted: str, taken: Container[str]) -> str:
    """Return a name as it is or, if it is taken, with the first number that makes it free."""
    name, number = wanted, 0
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name
