"""Making a statement of its text, whose value is YAML, or of a tuple."""

from __future__ import annotations

import re
from collections.abc import Mapping

from dynmsg._errors import ArgumentTypeError, Error, ParseError, PathError, described, located
from dynmsg._formats.protojson import tree
from dynmsg._paths.scanner import Variables
from dynmsg._paths.statements.comments import Comments
from dynmsg._paths.statements.statement import Statement
from dynmsg._paths.statements.unquoted import refuse_variables
from dynmsg._paths.syntax import parse_path, parse_statement
from dynmsg._paths.syntax_tree import QUOTING_ADVICE, Literal, Path
from dynmsg._paths.values import YamlValue, value_of

OPERATIONS = {"=": "set", "+=": "append", "*=": "merge", "del": "delete", "insert": "insert"}
_SURROGATE_PAIR = re.compile(r"\\\\|\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_YAML_SIGN = re.compile(r"&|--- |! |[|>](?!.*\n)")
_DOUBLE_QUOTED = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"', re.DOTALL)


def statement_of(given: object, variables: Variables = None) -> Statement:
    """Make a statement of its text, of `(path, value)` or of `(path, operator, value)`."""
    if isinstance(given, str):
        return _from_text(given, variables)
    if not isinstance(given, tuple) or len(given) not in (2, 3):
        reason = f"expected a statement, (path, value) or (path, operator, value), got {described(given)}"
        raise ArgumentTypeError(reason)
    operator = given[1] if len(given) == 3 else "="
    return _with_object(parse_path(given[0], variables), operator, given[-1])


def _from_text(text: str, variables: Variables) -> Statement:
    path, operator, value = parse_statement(text, variables)
    if operator == "|=" and not isinstance(value, Path):
        statement = Statement("set", path)
        statement.expression = value
        statement.value_at = text.index("|=", text.index(path.text) + len(path.text)) + 2
        return statement
    if isinstance(value, Literal) and value.form == "variable":
        return _with_object(path, operator, value.value)
    statement = Statement(OPERATIONS.get(operator, operator), path)
    if not isinstance(value, Literal):  # A delete has no value, and that of a copy or a move is a path.
        assert value is None or isinstance(value, Path)
        statement.origin = value
        statement.value_at = len(text)
        return statement
    try:
        node = _value_node(value.value, path)
        if variables:
            node = _with_variables(node, variables)
            refuse_variables(node, variables)
    except ParseError as error:
        raise in_source(error, path, value.at) from None
    statement.value = YamlValue(node)
    statement.value_at = value.at
    statement.may_multiply = operator == "*="
    statement.note_comments(Comments(value.value, in_file=False))
    return statement


def _with_object(path: Path, operator: object, value: object) -> Statement:
    if callable(value):
        if not isinstance(operator, str) or operator != "=":
            raise ArgumentTypeError(f"expected '=' before a function, got {described(operator)}")
        statement = Statement("set", path)
        statement.function = value
        return statement
    if not isinstance(operator, str) or operator not in ("=", "+=", "*=", "insert"):
        raise ArgumentTypeError(f"expected the operator '=', '+=' or '*=', got {described(operator)}")
    statement = Statement(OPERATIONS[operator], path, value_of(value))
    statement.may_multiply = operator == "*="
    return statement


def _with_variables(node: tree.Node, variables: Mapping[str, object]) -> tree.Node:
    """Put its variable in the place of each bare `$name` inside a YAML value, as a value or as a key."""
    if isinstance(node, list):
        node[:] = [_with_variables(child, variables) for child in node]
    elif isinstance(node, dict):
        pairs = [(_with_variables(key, variables), _with_variables(child, variables)) for key, child in node.items()]
        node.clear()
        node.update(pairs)
        if len(node) < len(pairs):
            raise tree.at_node(ParseError("with its variables put in, this has a key twice"), node)
    elif tree.is_bare(node) and node.startswith("$") and node[1:] in variables:
        try:
            return value_of(variables[node[1:]]).node()
        except ParseError as error:
            raise tree.at_node(error, node) from None
    return node


def yaml_tree(source: str) -> tree.Node:
    """Load the YAML of a statement or a patch. It may have all of JSON's escapes."""
    from dynmsg._formats.yaml import yaml_in

    if "\\" not in source:
        return yaml_in.load(source)
    try:
        return yaml_in.load(_with_whole_characters(source))
    except ParseError as error:
        if re.search("escape|hexa?decimal", error.reason):
            error.reason += "; in double quotes a backslash starts an escape, so double it, or use single quotes"
        raise


def refuse_windows_paths(source: str) -> None:
    """Raise for a Windows path whose backslashes are escapes, in YAML that a person has typed and `yaml_tree` takes."""
    if "\\" in source:
        from dynmsg._formats.faults import windows_paths

        windows_paths.refuse_in_yaml(_with_whole_characters(source))


def _with_whole_characters(source: str) -> str:
    """Respell each pair of surrogates, with which JSON escapes an emoji, as the one escape that YAML has for it."""
    from dynmsg._formats.yaml import yaml_in

    def joined(pair: re.Match[str]) -> str:
        if not pair[1]:  # A doubled backslash.
            return pair[0]
        character = bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        return f"\\U{ord(character):08x}"

    def blanked(pair: re.Match[str]) -> str:
        return "x" * len(pair[0]) if pair[1] else pair[0]

    pieces: list[str] = []
    done = 0
    for start in yaml_in.double_quotes(_SURROGATE_PAIR.sub(blanked, source)):  # YAML's scanner refuses the pairs.
        if string := _DOUBLE_QUOTED.match(source, start):
            pieces += source[done:start], _SURROGATE_PAIR.sub(joined, string[0])
            done = string.end()
    return "".join(pieces) + source[done:]


def _value_node(source: str, path: Path) -> tree.Node:
    """Load a statement's value. Refuse one that starts with a sign which YAML would silently take for its own."""
    if source.startswith(("@", "`", "%")):
        advice = f"; to compute one, write: {path.text} |= {source}" if source[0] == "@" else ""
        raise ParseError(f"a value cannot start with {source[0]}{advice}; {QUOTING_ADVICE}")
    try:
        node = yaml_tree(source)
        refuse_windows_paths(source)
    except ParseError as error:
        if "<document start>" in error.reason:
            error.reason = "the value ends before this: only |= computes, and each statement is given on its own"
        if "quotes" not in error.reason:
            error.reason += f"; {QUOTING_ADVICE}"
        raise
    if node is None and source.startswith("#"):
        raise ParseError(f"expected a value, got a comment; {QUOTING_ADVICE}")
    if node is None:
        raise ParseError('expected a value; an empty string is "" (whose quotes a shell may have removed)')
    if isinstance(node, str) and (sign := _YAML_SIGN.match(source)):
        raise ParseError(f"YAML would leave out the {sign[0].strip()} and what belongs to it; {QUOTING_ADVICE}")
    return node


def in_source(error: Error, path: Path, at: int) -> PathError:
    """Restate an error in a statement's value as one with a caret in the statement."""
    line, column = error.line or 1, error.column or 1
    lines_before = path.source[at:].splitlines(keepends=True)[: line - 1]
    position = min(at + sum(map(len, lines_before)) + column - 1, len(path.source))
    reason = f"{error.path}: {error.reason}" if error.path else error.reason
    return located(path.error(position, reason, error.suggestion), schema=error.schema)
