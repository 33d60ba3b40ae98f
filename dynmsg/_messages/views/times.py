"""The views of the well-known types that JSON spells as strings: `Timestamp`, `Duration` and `FieldMask`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Protocol

from dynmsg._errors import ArgumentValueError, brief
from dynmsg._formats.well_known import STRING_FORMS
from dynmsg._messages.storage.core import MessageType, State
from dynmsg._messages.views.view import View

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class _Time(Protocol):
    """A `Timestamp` or a `Duration`, or a builder of one."""

    seconds: int
    nanos: int

    def _frozen(self) -> _Time: ...


class _Mask(Protocol):
    paths: Sequence[str]


class _Exact:
    """A time that is finer than Python's microseconds. It holds its message, so that `from_dict` loses nothing."""

    exact: _Time

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return _plain_again, (self.exact,)


def _plain_again(message: State) -> object:
    """Pickles name this function, so it must stay."""
    return message._type.view.plain(message)


class _ExactTime(_Exact, datetime):
    pass


class _ExactDuration(_Exact, timedelta):
    pass


class _StringView(View):
    """A type that takes its JSON spelling, as well as the Python classes in `classes`."""

    is_one_value = is_comparable = True
    classes: tuple[type, ...]

    def __init__(self, name: str) -> None:
        self.form = STRING_FORMS[name]

    def takes(self, message_type: MessageType, value: object) -> bool:
        return isinstance(value, (str, *self.classes))

    def message(self, message_type: MessageType, value: object, path: str, depth: int) -> State:
        fields = self.form.read(value) if isinstance(value, str) else self._fields(value, path)
        if fields is not None:
            message: State = message_type.built(message_type.filled(fields))
            if self._is_in_range(message):
                return message
        raise ArgumentValueError(f"expected {self.form.description}, got {brief(value, 80)}", path=path)

    def _fields(self, value: Any, path: str) -> dict[str, object]:
        raise NotImplementedError

    def _is_in_range(self, message: object) -> bool:
        return self.form.write(message) is not None

    def texts(self, message: State) -> Sequence[str]:
        text = self.form.write(message)
        return [] if text is None else [text]


class _TimeView(_StringView):
    def scalars(self, message: _Time) -> Sequence[object]:
        return [message.seconds * 10**9 + message.nanos]


def _nanoseconds(value: datetime | timedelta, span: timedelta, extra: str) -> int:
    """Return a span's length. `extra` is the attribute in which pandas keeps what is below a microsecond."""
    if isinstance(value, _Exact) and hasattr(value, "exact"):  # Arithmetic keeps the class, and drops the message.
        return value.exact.seconds * 10**9 + value.exact.nanos
    return ((span.days * 86_400 + span.seconds) * 10**6 + span.microseconds) * 1000 + int(getattr(value, extra, 0))


class TimestampView(_TimeView):
    classes = (datetime,)
    expected, annotation = "a datetime", "datetime | str"

    def _fields(self, value: datetime, path: str) -> dict[str, object]:
        if value != value or value.utcoffset() is None:  # The first is for pandas' "not a time".
            reason = f"expected a datetime with a time zone, such as tzinfo=timezone.utc, got {value}"
            raise ArgumentValueError(reason, path=path)
        seconds, nanos = divmod(_nanoseconds(value, datetime.__sub__(value, _EPOCH), "nanosecond"), 10**9)
        return {"seconds": seconds, "nanos": nanos}

    def plain(self, message: _Time) -> object:
        if not self._is_in_range(message):
            return NotImplemented
        time = _EPOCH + timedelta(seconds=message.seconds, microseconds=message.nanos // 1000)
        if message.nanos % 1000:
            time = exact = _ExactTime.combine(time, time.timetz())
            exact.exact = message._frozen()
        return time


class DurationView(_TimeView):
    classes = (timedelta,)
    expected, annotation = "a timedelta", "timedelta | str"

    def _fields(self, value: timedelta, path: str) -> dict[str, object]:
        length = _nanoseconds(value, value, "nanoseconds")
        sign = -1 if length < 0 else 1
        seconds, nanos = divmod(abs(length), 10**9)
        return {"seconds": sign * seconds, "nanos": sign * nanos}

    def plain(self, message: _Time) -> object:
        if not self._is_in_range(message):
            return NotImplemented
        if not message.nanos % 1000:
            return timedelta(seconds=message.seconds, microseconds=message.nanos // 1000)
        exact = _ExactDuration(seconds=message.seconds, microseconds=message.nanos // 1000)
        exact.exact = message._frozen()
        return exact


class FieldMaskView(_StringView):
    classes = list, tuple
    expected, annotation = "a list of paths", "Sequence[str]"

    def _fields(self, value: Sequence[str], path: str) -> dict[str, object]:
        return {"paths": value}

    def _is_in_range(self, message: object) -> bool:
        return True

    def plain(self, message: _Mask) -> object:
        return list(message.paths)

    def scalars(self, message: _Mask) -> Sequence[object]:
        return [",".join(message.paths)]
