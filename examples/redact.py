"""Clear every field that a custom option marks, in any schema.

    python examples/redact.py FILE OUT -s SCHEMA [-t TYPE] --option shop.pii

With `extend google.protobuf.FieldOptions { bool pii = 50000; }`, that clears each field declared `[(shop.pii) = true]`,
at any depth and inside each `Any` whose type the schema has. The same as a command is

    dynmsg edit FILE -s SCHEMA 'del ..*[@field.options.(shop.pii)]' -o OUT

This program shows the parts for a tool of your own: a path that goes by descriptor, and `Match.field`.
"""

from __future__ import annotations

import argparse
import re
import sys
import warnings
from collections import Counter

import dynmsg


def redact(document: dynmsg.Document[dynmsg.Message], option: str, out: str) -> Counter[str]:
    """Write a document without its marked fields, and return how often each was cleared."""
    if not re.fullmatch(r"\w+(\.\w+)*", option, re.ASCII):
        raise dynmsg.ArgumentValueError(f"expected the name of an option, such as shop.pii, got {option!r}")
    marked = f"..*[@field.options.({option})]"
    cleared: Counter[str] = Counter()

    def clear(message: dynmsg.Message) -> dynmsg.Message:
        cleared.update(match.field.full_name for match in dynmsg.select(message, marked) if match.field)
        return dynmsg.edit(message, f"del {marked}", allow_empty=True)

    # A warning says that something could not be looked into, such as an `Any` of an unknown type. It might be private.
    with warnings.catch_warnings():
        warnings.simplefilter("error", dynmsg.DataWarning)
        document.apply(clear).convert(out)  # Not `save`, which would keep a text's comments.
    return cleared


def main() -> None:
    parser = argparse.ArgumentParser(description="Clear every field that a custom option marks.")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("out", metavar="OUT")
    parser.add_argument("-s", "--schema", action="append", required=True, help="what dynmsg.load takes")
    parser.add_argument("-t", "--type", help="the messages' type (default: detected)")
    parser.add_argument("--option", required=True, help="the full name of a field option")
    options = parser.parse_args()
    try:
        with dynmsg.open(options.file, options.type, schema=dynmsg.load(*options.schema)) as document:
            cleared = redact(document, options.option, options.out)
    except (dynmsg.Error, dynmsg.DataWarning) as error:
        sys.exit(f"error: {error}")
    for name, count in cleared.most_common():
        print(f"cleared {name}: {count}")
    if not cleared:
        print("warning: no field that is set has this option", file=sys.stderr)


if __name__ == "__main__":
    main()
