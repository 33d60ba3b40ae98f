"""`Example` records to and from a table with a list column for each feature."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message as PlainMessage

import dynmsg
from dynmsg import Document, Schema
from dynmsg._documents.opening.sources import Sources
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, brief, described, import_extra, located
from dynmsg._messages.interface import Message, checked_message, to_raw
from dynmsg._packs.tensorflow.arguments import checked_as, class_named
from dynmsg._packs.tensorflow.examples.example_dicts import example_from_dict

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg import tf
    from dynmsg.tf import Example

ExampleSource = Sources | Iterable[Message]  # A `Document` is the latter.

_ARROW_TYPES = {"int64_list": "int64", "float_list": "float32", "bytes_list": "binary", None: "null"}
_BATCH = 4096


def _pyarrow() -> ModuleType:
    return import_extra("pyarrow", "an Arrow table", "arrow")


def examples_in(source: ExampleSource, type: str | None = "Example") -> Iterable[Message]:
    """Return the records of a document, of messages, or of anything that `open` takes. With no type, it is detected."""
    if isinstance(source, Document):
        return source
    if isinstance(source, (Message, PlainMessage)):
        return [checked_message(source)]
    given: Any = source
    if isinstance(given, Iterable) and not (isinstance(given, (str, bytes)) or hasattr(given, "read")):
        rest = iter(given)  # It may be an iterator, of messages or of paths, so its first item is put back.
        first = next(rest, None)
        if first is None:
            return []
        if isinstance(first, (Message, PlainMessage)):
            return map(checked_message, chain([first], rest))
        given = chain([first], rest)
    return dynmsg.open(given, class_named(type)) if type else dynmsg.open(given)


def examples_to_table(source: ExampleSource) -> Any:
    """Return a `pyarrow.Table` with a row for each `Example`, and a list column for each feature, sorted by name.

    The source is anything that `open` takes, a document, or the messages themselves. A feature that a record lacks is
    null. It is an error if a feature has values of two kinds.
    """
    pa = _pyarrow()
    kinds: dict[str, str | None] = {}
    tables = []
    rows: list[dict[str, list[object]]] = []

    def flush() -> None:
        types = {name: pa.list_(getattr(pa, _ARROW_TYPES[kind])()) for name, kind in kinds.items()}
        tables.append(pa.Table.from_struct_array(pa.array(rows, pa.struct(types))))
        rows.clear()

    for number, example in enumerate(examples_in(source)):
        row: dict[str, list[object]] = {}
        for name, feature in to_raw(checked_as(example, "Example")).features.feature.items():
            kind = feature.WhichOneof("kind")
            row[name] = getattr(feature, kind).value[:] if kind else []
            if kinds.get(name) is None:
                kinds[name] = kind
            elif kind != kinds[name] and row[name]:
                reason = f"the feature {brief(name)} has a {kind} here, but a {kinds[name]} in earlier records"
                raise ArgumentValueError(reason, record=number)
        rows.append(row)
        if len(rows) >= _BATCH and kinds:
            flush()
    flush()
    return pa.concat_tables(tables, promote_options="permissive").select(sorted(kinds))


def examples_from_table(table: Any, *, schema: Schema | None = None) -> Iterator[Example]:
    """Yield an `Example` for each row of an Arrow table, batch or reader, or of a pandas `DataFrame`.

    A column holds numbers, bools, text or bytes, or lists of them, which are converted as by `example_from_dict`.
    A null gives no feature, and so does a NaN of pandas. `schema` is as for `from_numpy`.
    """
    pa = _pyarrow()
    try:
        if hasattr(table, "iloc"):
            table = pa.Table.from_pandas(table, preserve_index=False)
        reader = pa.RecordBatchReader.from_stream(table)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise ArgumentTypeError(f"expected an Arrow table or a DataFrame, got {described(table)}: {error}") from None
    if len(set(reader.schema.names)) < len(reader.schema):
        raise ArgumentValueError("two columns have one name, so that one would replace the other")
    return _examples(reader, {field.name: _empty_feature(field) for field in reader.schema}, schema)


def _empty_feature(field: Any) -> tf.Feature | list[int]:
    """Return what stands for a column's empty list, so that the feature has the column's kind."""
    pa = _pyarrow()
    inner = field.type
    while hasattr(inner, "value_type"):  # A list or a dictionary.
        inner = inner.value_type
    if pa.types.is_null(inner):
        return []
    if any(word in str(inner) for word in ("string", "binary")) and not inner.num_fields:
        kind = "bytes_list"
    elif pa.types.is_integer(inner) or pa.types.is_boolean(inner):
        kind = "int64_list"
    elif pa.types.is_floating(inner):
        kind = "float_list"
    else:
        raise ArgumentTypeError(f"expected numbers, text or bytes in the column {brief(field.name)}, got {field.type}")
    return class_named("Feature")(**{kind: {}})


def _examples(reader: Any, empties: dict[str, ArrayLike], schema: Schema | None) -> Iterator[Example]:
    batches = (batch.slice(start, _BATCH) for batch in reader for start in range(0, len(batch), _BATCH))
    for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches)):
        features = {name: empties[name] if value == [] else value for name, value in row.items() if value is not None}
        try:
            yield example_from_dict(features, schema=schema) if features else class_named("Example", schema)()
        except Error as error:
            raise located(error, record=number) from None
