"""The one place that asks the engine for a message's unknown fields.

upb runs a Python function for each such field, and corrupts its memory if that function raises, as it does when a
signal's handler raises in it. So the handlers wait until the engine is done.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from threading import get_ident, main_thread
from types import FrameType
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

_signal = import_module("_signal")  # The functions of `signal` convert to enums, which takes several times as long.
# The signals with which programs stop work. Not every system has them all.
_NAMES = "INT", "TERM", "HUP", "QUIT", "BREAK", "ALRM", "VTALRM", "PROF", "XCPU", "USR1", "USR2"
_SIGNALS: list[int] = [getattr(_signal, f"SIG{name}") for name in _NAMES if hasattr(_signal, f"SIG{name}")]


def unknown_in(raw: Any) -> Any:
    """Return an engine message's own unknown fields, each with `field_number`, `wire_type` and `data`."""
    if get_ident() != main_thread().ident:  # Handlers run only in the main thread.
        return UnknownFieldSet(raw)
    handlers: dict[int, Callable[[int, FrameType | None], object]] = {}
    arrived: list[tuple[int, FrameType | None]] = []
    is_waiting = True

    def put_off(number: int, frame: FrameType | None) -> None:
        if is_waiting:
            arrived.append((number, frame))
        else:  # A handler that is back already may raise before this one is replaced.
            handlers[number](number, frame)

    try:
        for number in _SIGNALS:
            handler = _signal.getsignal(number)
            if callable(handler):
                handlers[number] = handler
                _signal.signal(number, put_off)
        return UnknownFieldSet(raw)
    finally:
        try:
            for number, handler in handlers.items():
                _signal.signal(number, handler)
        finally:
            is_waiting = False
        for number, frame in arrived:
            handlers[number](number, frame)


def has_unknown_near_top(raw: Any) -> bool:
    """Say whether there are unknown fields in a message or its first 63 levels, where the engine can tell quickly."""
    raw_class = type(raw)
    known = raw_class()
    raw_class.CopyFrom(known, raw)
    raw_class.DiscardUnknownFields(known)
    # Not ==, which in the pure Python engine fails on an Any.
    return len(raw_class.SerializePartialToString(known)) != len(raw_class.SerializePartialToString(raw))
