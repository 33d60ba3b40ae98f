"""One statement of an edit or a patch: how it is read, checked against a type, and applied to each match."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import groupby, islice, product

from dynmsg._errors import ArgumentTypeError, EditError, Error, ParseError, PathError, brief, described, located, warn
from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._messages.interface import ScalarField, items_of, same_scalar
from dynmsg._paths.edit.cut_text import Comments
from dynmsg._paths.edit.merging import merge
from dynmsg._paths.edit.values import PythonValue, Value, YamlValue
from dynmsg._paths.places import Member, Place, UnknownElement, UnknownNumber
from dynmsg._paths.query.binding import DELETE, UPDATE, WRITE, Binding
from dynmsg._paths.query.walks import Keys
from dynmsg._paths.slots import CollectionSlot, ListSlot, MessageSlot, RepeatedSlot, ScalarSlot, Slot, Stored
from dynmsg._paths.syntax import Path, Variables, parse_path, parse_statement
from dynmsg._paths.workspace import Workspace

OPERATIONS = {"=": "set", "+=": "append", "*=": "merge", "del": "delete"}
_MOST_READINGS = 16  # The limit of `Statement.readings`. Checking one costs a conversion of the whole value.

Binder = Callable[[Path, str], tuple[Binding, Keys | None]]  # See `Program._bind`.


class Statement:
    """An operation on a path.

    Attributes:
        operation: set, append, merge or delete; in patches also add (a set where nothing is), insert and reorder.
        value: What it writes. A delete has none, nor has a statement with a function.
        function: Makes each place's new value of its old one.
        old: What each place must hold, if that is recorded.
        length: How many elements the list of an insert must have, if that is recorded.
        key: For a reorder, the field of the elements whose values `old` lists.
        optional: Whether it may match nothing.
        value_at: Where the value starts in the path's source, if it stands there.
        label: What tells a reader which element of a list it is about, such as `name: conv1`.
        readings: What else its value may mean, if a ` #` was meant as text (see `Comments.readings`).
    """

    function: Callable[[object], object] | None = None
    old: Value | None = None
    length: int | None = None
    key: str | None = None
    optional = False
    value_at: int | None = None
    label = ""
    readings: Sequence[tuple[str, tree.Node]] = ()

    def __init__(self, operation: str, path: Path | str, value: Value | None = None) -> None:
        """A diff gives the path as text. That is known to be valid, so it is parsed only if the statement runs."""
        self.operation = operation
        self.value = value
        self.text = path if isinstance(path, str) else path.text
        if not isinstance(path, str):
            self.path = path

    @lazy
    def path(self) -> Path:
        return parse_path(self.text)

    def note_comments(self, comments: Comments) -> None:
        if self.value is not None:
            self.readings = list(islice(comments.readings(self.value.node()), _MOST_READINGS))

    def from_inside(self, prefix: str) -> Statement:
        """Return this change of a diff with its path made relative to the message at `prefix`."""
        inner = copy(self)
        inner.text = self.text.removeprefix(prefix)
        return inner

    @property
    def is_recorded(self) -> bool:
        """Whether it states what it expects to find, as the changes of a diff do."""
        return self.old is not None or self.length is not None or self.operation in ("add", "reorder")


def statement_of(given: object, variables: Variables = None) -> Statement:
    """Make a statement of its text, of `(path, value)` or of `(path, operator, value)`."""
    if isinstance(given, str):
        path, operator, (at, value, form) = parse_statement(given, variables)
        if form == "variable":
            return _with_object(path, operator, value)
        statement = Statement(OPERATIONS[operator], path, None if operator == "del" else _yaml_value(path, at))
        statement.value_at = at
        statement.note_comments(Comments(given[at:], in_file=False))
        return statement
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        reason = f"expected a statement, (path, value) or (path, operator, value), got {described(given)}"
        raise ArgumentTypeError(reason)
    return _with_object(parse_path(given[0], variables), given[1] if len(given) == 3 else "=", given[-1])


def _with_object(path: Path, operator: object, value: object) -> Statement:
    if not isinstance(operator, str) or operator not in (("=",) if callable(value) else ("=", "+=", "*=")):
        expected = "'=' before a function" if callable(value) else "the operator '=', '+=' or '*='"
        raise ArgumentTypeError(f"expected {expected}, got {described(operator)}")
    statement = Statement(OPERATIONS[operator], path, None if callable(value) else PythonValue(value))
    statement.function = value if callable(value) else None
    return statement


def _yaml_value(path: Path, at: int) -> YamlValue:
    from dynmsg._formats import windows_paths
    from dynmsg._formats.yaml import yaml_in

    try:
        node = yaml_in.load(path.source[at:])
    except ParseError as error:
        raise _in_source(error, path, at) from None
    if node is None and path.source.startswith("#", at):
        raise path.error(at, "expected a value, got a comment; if this is text, put it in quotes")
    if node is None:
        raise path.error(at, 'expected a value; an empty string is "" (whose quotes a shell may have removed)')
    windows_paths.check(path.source[at:], "yaml")
    return YamlValue(node)


def _in_source(error: Error, path: Path, at: int) -> PathError:
    """Restate an error in a statement's value as one with a caret in the statement."""
    before = path.source[at:].splitlines(keepends=True)[: (error.line or 1) - 1]
    position = min(at + sum(map(len, before)) + (error.column or 1) - 1, len(path.source))
    return path.error(position, f"{error.path}: {error.reason}" if error.path else error.reason, error.suggestion)


class BoundStatement:
    """A statement that was checked against a type, with its value converted for each slot that it goes into."""

    def __init__(self, statement: Statement, bind: Binder) -> None:
        self.statement = statement
        self.path, operation = statement.path, statement.operation
        self._values: dict[Slot, Stored] = {}
        if operation == "insert":
            self.binding, self._keys = bind(self.path._replace(steps=self.path.steps[:-1]), UPDATE)
            self._index = self._index_of_insert()
        elif operation == "delete":
            self.binding, self._keys = bind(self.path, DELETE)
        else:
            self.binding, self._keys = bind(
                self.path, UPDATE if statement.function is not None or operation == "reorder" else WRITE
            )
        if statement.value is not None:
            self._check_value()
            self._warn_of_comment()

    def _index_of_insert(self) -> int:
        last = self.path.steps[-1] if self.path.steps else None
        index = last.argument.value if last and last.kind == "key" and last.argument.form == "word" else ""
        if not (index.isdigit() and all(isinstance(slot, ListSlot) for slot in self.binding.slots)):
            raise self.path.error(last.at if last else 0, "an insert's path ends in a list and an index, as in node[3]")
        return int(index)

    def _check_value(self) -> None:
        """Raise unless the value fits at least one of the path's slots. One that it does not fit raises if matched."""
        errors = []
        for slot in self.binding.slots:
            try:
                self._value(slot)
                return
            except Error as error:
                errors.append(error)
        raise errors[0]

    def _warn_of_comment(self) -> None:
        """Warn if a ` #` may have cut a text short: that is, if the value would also fit with the comment in it."""
        for (text, node), slot in product(self.statement.readings, self.binding.slots):
            try:
                self._converted(YamlValue(node), slot)
            except Error:
                continue
            warn(self.path.text, f"'#' starts a comment in {brief(text, 80)}; to keep all of it, put it in quotes")
            return

    def _value(self, slot: Slot) -> Stored:
        """Return the statement's value, converted for a slot."""
        if (converted := self._values.get(slot)) is None:
            assert self.statement.value is not None
            try:
                converted = self._values[slot] = self._converted(self.statement.value, slot)
            except ParseError as error:
                at = self.statement.value_at
                if at is not None:
                    raise _in_source(error, self.path, at) from None
                error.path = self.path.text + (f": {error.path}" if error.path else "")
                raise
        return converted

    def _converted(self, value: Value, slot: Slot) -> Stored:
        """Convert a value as the operation needs it. Raise if the operation does not apply to the slot."""
        operation = self.statement.operation
        if operation == "reorder":
            return self._order(value, slot)
        if isinstance(slot, ListSlot) and operation not in ("set", "add"):
            if operation == "insert":
                return value.stored(slot.element)
            return value.stored(slot) if value.is_list() else items_of([value.stored(slot.element)])
        is_text = isinstance(slot, ScalarSlot) and slot.field.value_field.kind in ("string", "bytes")
        if operation in ("set", "add") or isinstance(slot, CollectionSlot) or (operation == "append" and is_text):
            return value.stored(slot)
        if operation == "merge" and isinstance(slot, MessageSlot):
            return value.to_merge(slot)
        takes = "+= appends to a list, a map or text" if operation == "append" else "*= merges into a message or a map"
        raise self.path.error(self.path.steps[-1].at if self.path.steps else 0, f"{takes}, and this is {slot}")

    def _order(self, value: Value, slot: Slot) -> list[int]:
        node = value.node()
        texts = [str(each) for each in node] if isinstance(node, list) and isinstance(slot, ListSlot) else ["?"]
        if set(texts) != set(map(str, range(len(texts)))):
            raise tree.at_node(ParseError("a reorder takes a list's path, and each of its old indexes once"), node)
        return list(map(int, texts))

    def run(self, workspace: Workspace) -> int:
        """Apply the statement, and return how many places it matched.

        After a concrete path, the drafts around its place stay out: the next statement is likely to go there too.
        """
        if self.binding.is_concrete:
            places = self.binding.run(workspace.root, self._keys, workspace.drafts)
            if workspace.drafts and workspace.put_back(keeping=places[0].draft_address() if places else ()):
                places = self.binding.run(workspace.root, self._keys, workspace.drafts)
            return self._apply(workspace, places)
        workspace.put_back()
        count = self._apply(workspace, self.binding.run(workspace.root))
        workspace.put_back()
        return count

    def _apply(self, workspace: Workspace, places: list[Place]) -> int:
        statement = self.statement
        if statement.is_recorded:
            if statement.operation != "add":  # A zero or an empty list in a message that is missing is no old value.
                places = [place for place in places if place.parent is None or place.parent.value is not None]
            if not places and not statement.optional:
                raise self._stale(self.path.text, "this is not there")
            for place in places:
                self._check_old(place)
        if statement.operation == "delete":
            _delete(workspace, places)
            return len(places)
        write = getattr(self, f"_{statement.operation}")
        for unknown_number, run in groupby(places, _unknown_number_of):
            if unknown_number is not None:
                self._set_unknown(workspace, unknown_number, run)
                continue
            for place in run:
                if workspace.drafts:
                    workspace.put_back(keeping=place.draft_address())
                write(workspace, place)
        return len(places)

    def _stale(self, path: str, reason: str) -> EditError:
        return EditError(f"the patch does not fit this message: {reason}", path=path)

    def _check_old(self, place: Place) -> None:
        """Raise unless a place holds what the patch recorded."""
        statement, slot, value = self.statement, place.slot, place.value
        length = len(self._value(slot)) if statement.operation == "reorder" else statement.length
        if length is not None and isinstance(slot, ListSlot) and len(value) != length:
            raise self._stale(place.path(), f"expected {length} elements, found {len(value)}")
        if statement.operation == "add" and _is_set(place):
            raise self._stale(place.path(), "expected nothing here, found a value")
        if statement.key is not None and isinstance(slot, ListSlot):  # Only the keys of the elements were recorded.
            field = slot.element.message_type and slot.element.message_type.find(statement.key)
            if not isinstance(field, ScalarField):
                raise PathError(f"its elements have no scalar field {brief(statement.key)}", path=place.path())
            slot, value = ListSlot(slot.field, ScalarSlot(field)), list(map(field.stored, value))
        if statement.old is None:
            return
        try:
            old = statement.old.stored(slot)
        except Error as error:
            raise located(error, path=self.path.text) from None
        if value is not None and slot.same(old, value):
            return
        if statement.key is not None:
            raise self._stale(place.path(), f"by {statement.key}, its elements are not those that were recorded")
        found = "nothing" if value is None else brief(slot.public(value), 80)
        raise self._stale(place.path(), f"expected {brief(slot.public(old), 80)}, found {found}")

    def _set(self, workspace: Workspace, place: Place) -> None:
        if self.statement.function is None:
            stored, old = self._value(place.slot), place.value
        else:
            stored = self._new_value(place, old := place.current(workspace))
        # Writing a scalar that is already there would only copy its parents, which the old message could share.
        is_same = type(place.slot) is ScalarSlot and place.value is not None and same_scalar(stored, old)
        if not (is_same and place.parent and place.parent.value is not None):
            place.put(workspace, stored)

    _add = _set

    def _set_unknown(self, workspace: Workspace, field: Place, places: Iterable[Place]) -> None:
        """Set values of one unknown field together, since each write copies all of them."""
        workspace.put_back(keeping=field.draft_address())
        values = list(field.value)
        for place in places:
            values[place.key] = self._new_value(place, place.value)
        field.put(workspace, values)

    def _new_value(self, place: Place, old: Stored) -> Stored:
        slot, function = place.slot, self.statement.function
        if function is None:
            return self._value(slot)
        if old is None and slot.field and isinstance(field := slot.field.value_field, ScalarField):
            old = field.default
        new = function(shown := slot.public(old))
        if new is shown and slot.message_type is None:
            return old  # The function did not see all of it: a wire type, or a string's bytes that are not UTF-8.
        try:
            return PythonValue(new).stored(slot)
        except Error as error:
            error.path = place.path()
            raise

    def _append(self, workspace: Workspace, place: Place) -> None:
        slot, value = place.slot, self._value(place.slot)
        if isinstance(slot, RepeatedSlot):
            slot.field.merge(place.owner(workspace), value)
        elif place.value is None:
            place.put(workspace, value)
        elif type(place.value) is type(value):  # Both are str, bytes, or tuples of unknown values.
            place.put(workspace, place.current(workspace) + value)
        else:
            raise EditError("cannot append, since one of the two strings is not UTF-8", path=place.path())

    def _merge(self, workspace: Workspace, place: Place) -> None:
        if isinstance(place.slot, MessageSlot):
            merge(workspace, place, *self._value(place.slot))
        else:
            self._append(workspace, place)

    def _insert(self, workspace: Workspace, place: Member[ListSlot]) -> None:
        if self._index > len(place.value):
            raise self._stale(self.path.text, f"the list has only {len(place.value)} elements")
        place.slot.field.writable(place.owner(workspace)).insert(self._index, self._value(place.slot))

    def _reorder(self, workspace: Workspace, place: Member[ListSlot]) -> None:
        place.slot.field.writable(place.owner(workspace)).rearrange(self._value(place.slot))


def _unknown_number_of(place: Place) -> Place | None:
    return place.parent if type(place) is UnknownElement else None


def _is_set(place: Place) -> bool:
    if isinstance(place, Member):
        return place.parent.value is not None and place.key.has(place.parent.value)
    return bool(place.value) if isinstance(place, UnknownNumber) else place.value is not None


def _delete(workspace: Workspace, places: list[Place]) -> None:
    """Attach all builders first, while the indexes still hold. Then remove the siblings of each list together."""
    siblings: dict[object, tuple[Place, list[object]]] = {}
    for place in places:
        family = id(place.owner(workspace)), type(place), place.parent and place.parent.key
        siblings.setdefault(family, (place, []))[1].append(place.key)
    for place, keys in siblings.values():
        place.remove(workspace, keys)
