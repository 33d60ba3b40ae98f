"""One statement of an edit or a patch. It knows no type yet."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Protocol

from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._paths.scanner import position_of
from dynmsg._paths.statements.comments import Comments
from dynmsg._paths.syntax import parse_path
from dynmsg._paths.syntax_tree import Expression, Path
from dynmsg._paths.values import Value

# The kinds, as a patch file names them, in the order in which they are checked.
FIND = "find"  # The path is an element's key. If the element at its index has another, the one that has it is meant.
EXPECT = "expect"  # The path must have the value.
LENGTHS = "lengths"  # The path is a list, which must have so many elements.
KINDS = FIND, EXPECT, LENGTHS


class Expectation:
    """One of `KINDS` about one concrete path. Its `value` is an int for a length."""

    def __init__(self, kind: str, text: str, value: Value | int) -> None:
        self.kind, self.text, self.value = kind, text, value

    @lazy
    def path(self) -> Path:
        return parse_path(self.text)


class _Identified(Protocol):
    @property
    def expectations(self) -> Sequence[Expectation]: ...


class Whole(Protocol):
    """The change of a time or a tensor as one value. `diff/by_value.py` explains each member."""

    @property
    def remark(self) -> str | None: ...
    @property
    def is_same(self) -> bool: ...
    def statement(self, label: str) -> Statement: ...


class Statement:
    """An operation on a path.

    Attributes:
        operation: set, append, merge, delete, insert, copy or move; in patches also reorder, and add, which is a set
            where nothing is.
        origin: For a copy or a move, the path that the value comes from.
        value: What it writes. A delete has none, nor has a statement with a function.
        function: Makes each place's new value of its old one.
        expression: Does so too, for `|=`.
        old: What each place must hold, if that is recorded.
        length: How many elements the list of an insert must have, if that is recorded.
        key: For a reorder, the field of the elements whose values `old` lists.
        list_keys: For an overlay, by a list's full name, the field by which its elements are merged.
        optional: Whether it may match nothing.
        value_at: Where the value starts in the path's source, if it stands there.
        identities: In a diff, the elements that its path goes through.
        secret_at: In a diff, the path of the redacted field that it is about, if any.
        label: What tells a reader which element of a list it is about, such as `name: conv1`.
        whole: In a diff, the change of the time or the tensor that this one is a part of (see `by_value.py`).
        may_multiply: Whether it was written with `*=`, which for numbers reads as arithmetic.
        readings: What else its value may mean, if a ` #` was meant as text (see `Comments.readings`).
    """

    function: Callable[[object], object] | None = None
    expression: Expression | None = None
    origin: Path | None = None
    old: Value | None = None
    length: int | None = None
    key: str | None = None
    list_keys: Mapping[str, str] | None = None
    optional = False
    value_at: int | None = None
    identities: Sequence[_Identified] = ()
    secret_at: str | None = None
    label = ""
    whole: Whole | None = None
    may_multiply = False
    readings: Sequence[tuple[tree.Node, tree.Node]] = ()

    def __init__(self, operation: str, path: Path | str, value: Value | None = None) -> None:
        """A diff gives the path as text. That is known to be valid, so it is parsed only if the statement runs."""
        self.operation = operation
        self.value = value
        if isinstance(path, str):
            self.text = path
        else:
            self.text = path.text
            self.path = path

    @lazy
    def path(self) -> Path:
        return parse_path(self.text)

    @lazy
    def expectations(self) -> Sequence[Expectation]:
        """What it expects of the lists that its path goes through."""
        return [expectation for identity in self.identities for expectation in identity.expectations]

    def note_comments(self, comments: Comments) -> None:
        if self.value is not None:
            self.readings = list(comments.readings(self.value.node()))

    def from_inside(self, prefix: str) -> Statement:
        """Return this change of a diff with its path made relative to the message at `prefix`."""
        inner = copy(self)
        inner.text = self.text.removeprefix(prefix)
        inner.expectations = ()
        return inner

    @lazy
    def may_descend(self) -> bool:
        """Whether one of its paths may have a `..`, also inside a condition."""
        return ".." in self.text or (self.origin is not None and ".." in self.origin.text) or self.has_sign("..")

    def has_sign(self, sign: str) -> bool:
        """Say whether a sign such as `^` stands in its paths or its expression."""
        is_all_grammar = self.expression is not None or self.origin is not None
        return position_of(sign, self.path.source if is_all_grammar else self.text) is not None

    @property
    def is_computed(self) -> bool:
        """Whether each place's new value comes from its old one."""
        return self.function is not None or self.expression is not None

    @property
    def is_recorded(self) -> bool:
        """Whether it states what it expects to find, as the changes of a diff do."""
        return self.old is not None or self.length is not None or self.operation in ("add", "reorder")
