"""Taking the descriptors out of `_pb2.py` files, which are parsed and never run."""

from __future__ import annotations

import ast
import os
import symtable
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from dynmsg._errors import SchemaError
from dynmsg._schema.schema_files import File

_LARGEST = 64 << 20  # Far above any real file; an archive may claim anything.


def in_files(paths: Iterable[str]) -> list[File]:
    return [
        file._replace(path=os.path.abspath(path)) for path in paths for file in in_code(Path(path).read_bytes(), path)
    ]


def in_code(code: bytes, origin: str) -> Iterator[File]:
    """Yield the file that some code was generated from; none for a module that only re-exports another."""
    if len(code) > _LARGEST:
        raise SchemaError(f"generated code is past the limit of {_LARGEST >> 20} MiB", file=origin)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Old generators wrote escapes that Python now warns of.
            if sys.version_info < (3, 11):  # There `ast` overflows the C stack on nesting that this refuses.
                symtable.symtable(code, origin, "exec")  # type: ignore[arg-type]
            tree = ast.parse(code)
        for node in ast.walk(tree):
            if (literal := _serialized(node)) is not None:
                yield File(FileDescriptorProto.FromString(_bytes_of(literal)), origin)
                break
    except SyntaxError as error:
        raise SchemaError(f"this is not valid Python: {error.msg}", file=origin, line=error.lineno) from None
    except (ValueError, DecodeError, RecursionError, MemoryError):
        raise SchemaError("the descriptor in this code is not as protoc writes it", file=origin) from None


def _serialized(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.keyword) and node.arg == "serialized_pb":  # Before protoc 3.20.
        return node.value
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "AddSerializedFile" and node.args:
        return node.args[0]
    return None


def _bytes_of(literal: ast.expr) -> bytes:
    """Read `b'...'`, or the `'...'` and `_b('...')` of generators for Python 2."""
    if isinstance(literal, ast.Call) and len(literal.args) == 1:
        literal = literal.args[0]
    if not (isinstance(literal, ast.Constant) and isinstance(literal.value, (str, bytes))):
        raise ValueError
    return literal.value if isinstance(literal.value, bytes) else literal.value.encode("latin-1")
