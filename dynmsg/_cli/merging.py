"""The `merge` command, which is also git's merge driver."""

from __future__ import annotations

import os
import shlex

import click

from dynmsg import Error
from dynmsg._cli import terminal
from dynmsg._cli.editing import Target, target_options
from dynmsg._cli.inputs import InputFlags, message_options
from dynmsg._cli.options import FILE, KEYS


@click.command(short_help="Merge two versions of a file by field, also for git.")
@click.argument("base", type=FILE)
@click.argument("ours", type=FILE)
@click.argument("theirs", type=FILE)
@click.option("--name", metavar="PATH", help="The file's real path, by which its format, type and project are found.")
@KEYS
@target_options
@message_options
def merge(
    base: str, ours: str, theirs: str, name: str | None, keys: dict[str, str], target: Target, source: InputFlags
) -> int:
    """Merge into OURS what THEIRS has changed since BASE. A text keeps its layout, and the comments of both.

    The exit status is 1 if both have changed a field in different ways. A text then gets git's markers around those
    fields, and a binary file stays as ours.

    \b
    Examples:
      dynmsg merge base.yaml ours.yaml theirs.yaml --key services=name -o merged.yaml
      git config merge.dynmsg.driver 'dynmsg merge %O %A %B -i --name %P'
    """
    if [base, ours, theirs].count("-") > 1:
        raise click.UsageError("Only one of the three can be standard input.")
    has_base = not (os.path.isfile(base) and os.path.getsize(base) == 0)  # Git's is empty if both have added the file.
    try:
        with source.document(ours, name=name) as document, source.document(theirs, document.type, name=name) as other:
            old = source.document(base, document.type, name=name) if has_base else None
            merged, conflicts = document.merge(old, other, keys=keys)
            target.save(merged)
    except Error as error:
        if name:  # Git takes the failure for a conflict, though the file then has no markers.
            error.file = {base: f"{name} (base)", ours: f"{name} (ours)", theirs: f"{name} (theirs)"}.get(
                error.file or "", error.file
            )
            terminal.note(f"{name} is NOT merged; once its schema is, try: git checkout --merge {shlex.quote(name)}")
        raise
    for path in conflicts:
        terminal.note(f"conflict: {name or ours}: both sides have changed {path}")
    return int(bool(conflicts))
