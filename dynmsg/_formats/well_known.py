"""The well-known types that JSON and YAML write as strings: Timestamp, Duration and FieldMask."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from dynmsg._descriptors.engine import Raw

_Fields = dict[str, int | list[str]]

_EPOCH = datetime(1970, 1, 1)
_SECOND = timedelta(seconds=1)
_TIMES = range((datetime.min - _EPOCH) // _SECOND, (datetime.max - _EPOCH) // _SECOND + 1)
_LONGEST = 315_576_000_000  # Ten thousand years, in seconds.

_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d)(?:\.(\d{1,9}))?(?:Z|([-+])([01]\d|2[0-3]):([0-5]\d))", re.ASCII
)
_DURATION = re.compile(r"(-?)(\d{1,12})(?:\.(\d{1,9}))?s", re.ASCII)


class StringForm(NamedTuple):
    """`read` gives a message's fields and `write` its string; each gives None for what the form does not cover."""

    description: str
    read: Callable[[str], _Fields | None]
    write: Callable[[Raw], str | None]


def _nanos(fraction: str | None) -> int:
    return int((fraction or "").ljust(9, "0"))


def _fraction(nanos: int) -> str:
    return f".{nanos:09d}".removesuffix("000").removesuffix("000") if nanos else ""


def _read_timestamp(text: str) -> _Fields | None:
    if not (match := _TIMESTAMP.fullmatch(text)):
        return None
    local, fraction, sign, hours, minutes = match.groups()
    try:
        seconds = (datetime.fromisoformat(local) - _EPOCH) // _SECOND
    except ValueError:
        return None
    if sign:
        seconds -= int(sign + hours) * 3600 + int(sign + minutes) * 60
    return {"seconds": seconds, "nanos": _nanos(fraction)} if seconds in _TIMES else None


def _write_timestamp(raw: Raw) -> str | None:
    if raw.seconds not in _TIMES or not 0 <= raw.nanos < 10**9:
        return None
    return f"{(_EPOCH + raw.seconds * _SECOND).isoformat()}{_fraction(raw.nanos)}Z"


def _read_duration(text: str) -> _Fields | None:
    if not (match := _DURATION.fullmatch(text)) or int(match[2]) > _LONGEST:
        return None
    sign = -1 if match[1] else 1
    return {"seconds": sign * int(match[2]), "nanos": sign * _nanos(match[3])}


def _write_duration(raw: Raw) -> str | None:
    if abs(raw.seconds) > _LONGEST or abs(raw.nanos) >= 10**9 or raw.seconds * raw.nanos < 0:
        return None
    sign = "-" if raw.seconds < 0 or raw.nanos < 0 else ""
    return f"{sign}{abs(raw.seconds)}{_fraction(abs(raw.nanos))}s"


def _read_mask(text: str) -> _Fields | None:
    if not text.isprintable() or "_" in text:
        return None
    in_snake_case = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), text)
    paths: list[str] = in_snake_case.split(",") if text else []
    return {"paths": paths} if all(paths) else None


def _write_mask(raw: Raw) -> str | None:
    paths = list(raw.paths)
    text = re.sub("_([a-z])", lambda word: word[1].upper(), ",".join(map(str, paths)))
    return text if _read_mask(text) == {"paths": paths} else None


STRING_FORMS = {
    "Timestamp": StringForm(
        "a time like 2030-01-31T12:00:00Z, in the years 1 to 9999", _read_timestamp, _write_timestamp
    ),
    "Duration": StringForm("a duration like 1.5s, of at most 10,000 years", _read_duration, _write_duration),
    "FieldMask": StringForm("paths in lowerCamelCase, joined by commas", _read_mask, _write_mask),
}
