"""One edit: what it does at each place that its path matches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import groupby, islice, product
from operator import attrgetter
from typing import Any

from dynmsg._errors import ArgumentTypeError, EditError, Error, ParseError, PathError, brief, described, located, warn
from dynmsg._first_use import lazy
from dynmsg._formats.protojson import tree
from dynmsg._messages.interface import items_of, same_scalar
from dynmsg._paths.edit.cut_text import Comments
from dynmsg._paths.edit.merging import merge
from dynmsg._paths.edit.values import Given, Value, Written, same
from dynmsg._paths.places import CONTENT_RANK, Content, Element, Member, Place, Slot, Workspace, public
from dynmsg._paths.query.binding import DELETE, READ, UPDATE, WRITE, Binding
from dynmsg._paths.syntax import Path, parse_path, parse_statement

OPERATIONS = {"=": "set", "+=": "append", "*=": "merge", "del": "delete"}
_MOST_READINGS = 16  # Each costs a conversion of the whole value.

Binder = Callable[[Path, str], tuple[Binding, dict[int, Any] | None]]


class Statement:
    """An operation on a path.

    Attributes:
        operation: set, append, merge or delete; in patches also add (a set where nothing is), insert and reorder.
        value: What it writes: a `Value`, a function of the old value, or None for a delete.
        old: What each place must hold, if that is recorded.
        length: How many elements the list of an insert must have, if that is recorded.
        key: For a reorder, the field of the elements whose values `old` lists.
        optional: Whether it may match nothing.
        value_at: Where the value starts in the path's source, if it stands there.
        label: What tells a reader which element of a list it is about, such as `name: conv1`.
        readings: What else its value may mean, if a ` #` was meant as text (see `Comments.readings`).
    """

    old: Value | None = None
    length: int | None = None
    key: str | None = None
    optional = False
    value_at: int | None = None
    label = ""
    readings: Sequence[tuple[str, tree.Node]] = ()

    def __init__(self, operation: str, path: Path | str, value: Any = None) -> None:
        """A path that is given as text is known to be sound, and is parsed only if the statement runs."""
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
        """Return the same change of a diff, for the message that the start of its path names."""
        inner = copy(self)
        inner.text = self.text.removeprefix(prefix)
        return inner

    @property
    def is_recorded(self) -> bool:
        """Whether it states what it expects to find, as the changes of a diff do."""
        return self.old is not None or self.length is not None or self.operation in ("add", "reorder")


def statement_of(given: Any, variables: Mapping[str, Any] | None = None) -> Statement:
    """Make a statement of its text, of `(path, value)` or of `(path, operator, value)`."""
    if isinstance(given, str):
        path, operator, (at, value, form) = parse_statement(given, variables)
        if form == "variable":
            return _with_object(path, operator, value)
        statement = Statement(OPERATIONS[operator], path, None if operator == "del" else _written(path, at))
        statement.value_at = at
        statement.note_comments(Comments(given[at:], in_file=False))
        return statement
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        reason = f"expected a statement, (path, value) or (path, operator, value), got {described(given)}"
        raise ArgumentTypeError(reason)
    return _with_object(parse_path(given[0], variables), given[1] if len(given) == 3 else "=", given[-1])


def _with_object(path: Path, operator: Any, value: Any) -> Statement:
    if not isinstance(operator, str) or operator not in (("=",) if callable(value) else ("=", "+=", "*=")):
        expected = "'=' before a function" if callable(value) else "the operator '=', '+=' or '*='"
        raise ArgumentTypeError(f"expected {expected}, got {described(operator)}")
    return Statement(OPERATIONS[operator], path, value if callable(value) else Given(value))


def _written(path: Path, at: int) -> Written:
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
    return Written(node)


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
        self._values: dict[Slot, Any] = {}
        self._is_function = callable(statement.value)
        if operation == "insert":
            self.binding, self._keys = bind(self.path._replace(steps=self.path.steps[:-1]), UPDATE)
            self._index = self._index_of_insert()
        elif operation == "delete":
            self.binding, self._keys = bind(self.path, DELETE)
        else:
            self.binding, self._keys = bind(self.path, UPDATE if self._is_function or operation == "reorder" else WRITE)
        if statement.value is not None and not self._is_function:
            self._check_value()
            self._warn_of_comment()
        self._lists = None if self.binding.is_concrete else self._lists_to_fill()

    def _lists_to_fill(self) -> Binding | None:
        """For `list[*].scalar = value`, which can be done for a whole list at once, bind the path to the list."""
        statement, steps = self.statement, self.path.steps
        if statement.operation != "set" or self._is_function or statement.is_recorded or self.binding.descents:
            return None
        if [step.kind for step in steps[-2:]] != ["all", "name"] or (slot := self.binding.slots[0]).shape != "scalar":
            return None
        is_odd_string = type(self._value(slot)) is bytes and slot.field.value_field.kind == "string"
        lists = Binding(self.path._replace(steps=steps[:-2]), self.binding.start, READ)
        return lists if lists.slots[0].shape == "list" and slot.field.oneof is None and not is_odd_string else None

    def _fill(self, workspace: Workspace, lists: Binding) -> int:
        slot, count = self.binding.slots[0], 0
        for place in lists.run(workspace.root):
            if size := len(place.value):
                place.slot.field.put_in_each(place.container(workspace), slot.field, self._value(slot))
                count += size
        return count

    def _index_of_insert(self) -> int:
        last = self.path.steps[-1] if self.path.steps else None
        index = last.argument.value if last and last.kind == "key" and last.argument.form == "word" else ""
        if not index.isdigit() or any(slot.shape != "list" for slot in self.binding.slots):
            raise self.path.error(last.at if last else 0, "an insert's path ends in a list and an index, as in node[3]")
        return int(index)

    def _check_value(self) -> None:
        """Raise unless the value fits at least one of the slots. The others raise when they are met."""
        errors = []
        for slot in self.binding.slots:
            try:
                self._value(slot)
                return
            except Error as error:
                errors.append(error)
        raise errors[0]

    def _warn_of_comment(self) -> None:
        """Warn if the value would also fit with a comment as part of its text. After a number, a comment is one."""
        for (text, node), slot in product(self.statement.readings, self.binding.slots):
            try:
                self._converted(Written(node), slot)
            except Error:
                continue
            warn(self.path.text, f"'#' starts a comment in {brief(text, 80)}; to keep all of it, put it in quotes")
            return

    def _value(self, slot: Slot) -> Any:
        if slot not in self._values:
            try:
                self._values[slot] = self._converted(self.statement.value, slot)
            except ParseError as error:
                at = self.statement.value_at
                if at is not None:
                    raise _in_source(error, self.path, at) from None
                error.path = self.path.text + (f": {error.path}" if error.path else "")
                raise
        return self._values[slot]

    def _converted(self, value: Value, slot: Slot) -> Any:
        operation, shape = self.statement.operation, slot.shape
        if operation == "reorder":
            return self._order(value, slot)
        if operation == "insert":
            return value.stored(slot.element)
        if operation in ("set", "add") or shape in ("map", "unknowns"):
            return value.stored(slot)
        if shape == "list":
            return value.stored(slot) if value.is_list() else items_of([value.stored(slot.element)])
        if operation == "merge" and shape == "message":
            return value.to_merge(slot)
        if operation == "append" and shape == "scalar":
            descriptor = slot.field.value_descriptor
            if descriptor.type in (descriptor.TYPE_STRING, descriptor.TYPE_BYTES):
                return value.stored(slot)
        takes = "+= appends to a list, a map or text" if operation == "append" else "*= merges into a message or a map"
        raise self.path.error(self.path.steps[-1].at if self.path.steps else 0, f"{takes}, and this is {slot}")

    def _order(self, value: Value, slot: Slot) -> list[int]:
        node = value.node()
        texts = [str(each) for each in node] if isinstance(node, list) and slot.shape == "list" else ["?"]
        if set(texts) != set(map(str, range(len(texts)))):
            raise tree.at_node(ParseError("a reorder takes a list's path, and each of its old indexes once"), node)
        return list(map(int, texts))

    def run(self, workspace: Workspace) -> int:
        """Apply the statement, and return how many places it matched.

        After a concrete path, the Anys around its place stay open: the next statement is likely to go there too.
        """
        if self.binding.is_concrete:
            places = self.binding.run(workspace.root, self._keys, workspace.opened)
            if workspace.opened and workspace.repack(keeping=places[0] if places else None):
                places = self.binding.run(workspace.root, self._keys, workspace.opened)
            return self._apply(workspace, places)
        workspace.repack()
        if self._lists is None:
            count = self._apply(workspace, self.binding.run(workspace.root))
        else:
            count = self._fill(workspace, self._lists)
        workspace.repack()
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
        for parent, siblings in groupby(places, attrgetter("parent")):
            if parent is not None and parent.slot.shape == "unknowns":
                self._set_unknown(workspace, parent, siblings)
                continue
            for place in siblings:
                if workspace.opened:
                    workspace.repack(keeping=place)
                write(workspace, place)
        return len(places)

    def _stale(self, path: str, reason: str) -> EditError:
        return EditError(f"the patch does not fit this message: {reason}", path=path)

    def _check_old(self, place: Place) -> None:
        statement, slot, value = self.statement, place.slot, place.value
        length = len(self._value(slot)) if statement.operation == "reorder" else statement.length
        if length is not None and slot.shape == "list" and len(value) != length:
            raise self._stale(place.path(), f"expected {length} elements, found {len(value)}")
        if statement.operation == "add" and _is_set(place):
            raise self._stale(place.path(), "expected nothing here, found a value")
        if statement.key is not None:
            slot, value = self._keys_of_elements(statement.key, place)
        if statement.old is not None:
            try:
                old = statement.old.stored(slot)
            except Error as error:
                raise located(error, path=self.path.text) from None
            if not same(slot, old, value):
                if statement.key is not None:
                    raise self._stale(
                        place.path(), f"by {statement.key}, its elements are not those that were recorded"
                    )
                both = [brief(None if each is None else public(slot, each), 80) for each in (old, value)]
                raise self._stale(place.path(), f"expected {both[0]}, found {'nothing' if value is None else both[1]}")

    def _keys_of_elements(self, name: str, place: Place) -> tuple[Slot, Any]:
        message_type = place.slot.element.message_type
        field = message_type and message_type.find(name)
        if field is None or field.shape != "scalar":
            raise PathError(f"its elements have no scalar field {brief(name)}", path=place.path())
        return Slot("list", field), list(map(field.stored, place.value))

    def _set(self, workspace: Workspace, place: Place) -> None:
        slot = place.slot
        if self._is_function:
            stored = self._computed(place, old := place.current(workspace))
        else:
            stored, old = self._value(slot), place.value
        if slot.shape != "scalar" or place.value is None or not same_scalar(stored, old) or place.parent.value is None:
            place.put(workspace, stored)

    _add = _set

    def _set_unknown(self, workspace: Workspace, field: Place, places: Iterable[Place]) -> None:
        """Set values of one unknown field together, since each write rebuilds all unknown fields."""
        workspace.repack(keeping=field)
        values = list(field.value)
        for place in places:
            values[place.key] = self._computed(place, place.value) if self._is_function else self._value(place.slot)
        field.put(workspace, values)

    def _computed(self, place: Place, old: Any) -> Any:
        slot = place.slot
        if old is None:
            old = (slot.field if isinstance(place, Member) else slot.field.value_field).default
        new = self.statement.value(shown := public(slot, old))
        if new is shown and slot.shape != "message":
            return old  # It may say more than was shown: a wire type, or a string's bytes that are not UTF-8.
        try:
            return Given(new).stored(slot)
        except Error as error:
            error.path = place.path()
            raise

    def _append(self, workspace: Workspace, place: Place) -> None:
        slot, value = place.slot, self._value(place.slot)
        if slot.shape in ("list", "map"):
            slot.field.merge(place.container(workspace), value)
        elif slot.shape == "unknowns":
            place.put(workspace, place.current(workspace) + value)
        elif place.value is None:
            place.put(workspace, value)
        elif type(place.value) is type(value):
            place.put(workspace, place.current(workspace) + value)
        else:
            raise EditError("cannot append, since one of the two strings is not UTF-8", path=place.path())

    def _merge(self, workspace: Workspace, place: Place) -> None:
        if place.slot.shape == "message":
            merge(workspace, place, *self._value(place.slot))
        else:
            self._append(workspace, place)

    def _insert(self, workspace: Workspace, place: Place) -> None:
        if self._index > len(place.value):
            raise self._stale(self.path.text, f"the list has only {len(place.value)} elements")
        place.slot.field.writable(place.container(workspace)).insert(self._index, self._value(place.slot))

    def _reorder(self, workspace: Workspace, place: Place) -> None:
        place.slot.field.writable(place.container(workspace)).rearrange(self._value(place.slot))


def _is_set(place: Place) -> bool:
    if isinstance(place, Member):
        return place.parent.value is not None and bool(place.slot.field.has(place.parent.value))
    return bool(place.value) if place.slot.shape == "unknowns" else place.value is not None


def _delete(workspace: Workspace, places: list[Place]) -> None:
    """Attach all builders first, since they follow their elements; then remove the siblings of each list together."""
    siblings: dict[Any, tuple[Place, Any, list[Any]]] = {}
    for place in places:
        container = place.container(workspace)
        family = place.slot.field if isinstance(place, (Member, Element)) else place.parent.key
        siblings.setdefault((id(container), type(place), family), (place, container, []))[2].append(place.key)
    for place, container, keys in siblings.values():
        if workspace.opened and (
            isinstance(place, Content) or (isinstance(place, Member) and place.step() == ".value")
        ):
            workspace.opened.pop((*place.parent.address(), CONTENT_RANK), None)  # Or the content would come back.
        place.remove(container, keys)
