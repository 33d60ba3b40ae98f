"""What ONNX's standard ops take and give, in each opset. `make descriptors` writes the table."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from dynmsg._documents.pack import bundled_file

Opsets = dict[str, int]  # By domain, of which the default one is "".

STANDARD_DOMAINS = "", "ai.onnx.ml", "ai.onnx.training"


class OpSchema(NamedTuple):
    """One version of an op.

    Attributes:
        inputs, outputs: For each, `single`, `optional` or `variadic`, and its type: a variable such as `T`, or the only
            one that it can have, such as `tensor(bool)`.
        input_range, output_range: The fewest and the most that a node has.
        attributes: By name, the number of each one's type.
    """

    since: int
    inputs: Sequence[tuple[str, str]]
    outputs: Sequence[tuple[str, str]]
    input_range: tuple[int, int]
    output_range: tuple[int, int]
    attributes: Mapping[str, int]
    required: Sequence[str]
    is_deprecated: bool = False
    gives_one_or_all: bool = False
    takes_any_attribute: bool = False


@cache
def _table() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(bundled_file("onnx_ops.json"))
    return table


def latest_ir_version() -> int:
    return int(_table()["ir_version"])


def latest_opset(domain: str) -> int | None:
    """Return the latest version of a domain that the table has, or None for a custom domain."""
    version: int | None = _table()["opsets"].get(domain)
    return version


def versions_of(domain: str, op: str) -> list[OpSchema]:
    return [OpSchema(**version) for version in _table()["ops"].get(domain, {}).get(op, ())]


def op_names(domain: str) -> list[str]:
    return list(_table()["ops"].get(domain, ()))


def is_standard(domain: str, op: str) -> bool:
    return op in _table()["ops"].get(domain, ())


def schema_of(domain: str, op: str, opsets: Opsets) -> OpSchema | None:
    """Return an op as it is in the opset that is imported for its domain, or None if that has no such op."""
    return _schema_in(domain, op, opsets.get(domain, 0)) if is_standard(domain, op) else None


@cache
def _schema_in(domain: str, op: str, opset: int) -> OpSchema | None:
    return max((schema for schema in versions_of(domain, op) if schema.since <= opset), default=None)


def plain_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def opsets_in(imports: Iterable[Any]) -> Opsets:
    return {plain_domain(entry.domain): entry.version for entry in imports}
