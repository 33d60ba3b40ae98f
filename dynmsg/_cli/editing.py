"""The commands that write: `edit` and `convert`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click

from dynmsg import COMPRESSIONS, Document, Message, PathError, Report
from dynmsg._cli import terminal
from dynmsg._cli.options import FILE, STYLE, TO, Source, grouped, source_options, standard_output, style_options
from dynmsg.display import counted

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_COMPRESSION = click.option(
    "--compression", type=click.Choice(COMPRESSIONS), help="The output's compression, if its name does not tell."
)


class Target:
    """The options that say where an edit goes."""

    def __init__(
        self, output: str | None, in_place: bool, dry_run: bool, to: str | None, compression: str | None, **style: Any
    ):
        if in_place and output:
            raise click.UsageError("Give -i or -o, not both.")
        self.output, self.in_place, self.dry_run, self.to, self.compression = output, in_place, dry_run, to, compression
        self.style = style

    def save(self, document: Document[Message]) -> Report:
        """Write an edited document where the options say, or for a dry run print its changes."""
        if self.in_place and not document.files:
            raise click.UsageError("-i needs a file, not standard input or a pipe.")
        if self.in_place and self.to not in (None, document.format):
            raise click.UsageError(f"-i keeps the file's format, {document.format}: use -o with --to.")
        if self.dry_run:
            from dynmsg._cli.comparing import print_changes

            return document.preview(lambda difference: print_changes(difference, document.is_stream))
        format = self.to or (None if document.encoding else document.format)  # Base64 and hex are fit for a terminal.
        target = None if self.in_place else _output(self.output, format, self.compression)
        return document.save(target, format=self.to, compression=self.compression, **self.style)

    def summarize(self, document: Document[Message], report: Report) -> None:
        """Tell the user how much `save` changed."""
        if not (report.is_written or self.dry_run):
            terminal.note("nothing changed, so the file is left as it is")
        elif document.is_stream:
            verb = "would change" if self.dry_run else "changed"
            terminal.note(f"{verb} {report.changed:,} of {counted(report.records, 'record')}")
        elif not report.changed:
            terminal.note("nothing changed")


def _output(name: str | None, format: str | None, compression: str | None) -> str | BinaryIO:
    return standard_output(format, compression) if name is None or name in _STANDARD_OUTPUT else name


target_options = grouped(
    "target",
    Target,
    click.option("-o", "--output", metavar="OUT", type=FILE, help="Write to this file, or a model to this folder."),
    click.option("-i", "--in-place", is_flag=True, help="Replace FILE, atomically."),
    click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing."),
    TO,
    _COMPRESSION,
    *STYLE,
)


@click.command(short_help="Change a file by statements or a patch.")
@click.argument("file", type=FILE)
@click.argument("statements", nargs=-1, metavar="STATEMENT...")
@click.option(
    "--patch", "patches", multiple=True, metavar="FILE", type=FILE, help="Apply this patch first (repeatable)."
)
@click.option("--allow-empty", is_flag=True, help="Let a statement match nothing.")
@target_options
@source_options
def edit(
    file: str, statements: Sequence[str], patches: Sequence[str], allow_empty: bool, target: Target, source: Source
) -> None:
    """Change FILE by statements: PATH = VALUE, PATH += VALUE, PATH *= VALUE or del PATH.

    All of them apply, or none. A text file keeps its comments and layout. Records that --where and --limit leave out
    are kept as they are. Without -i or -o the result goes to standard output.

    \b
    Examples:
      dynmsg edit model/ '..(tensorflow.NodeDef).device = ""' -o cpu_model/
      dynmsg edit graph.pbtxt 'del node[*].attr["_output_shapes"]' -i
    """
    if not (statements or patches):
        raise click.UsageError("Give a STATEMENT, or --patch FILE.")
    if [file, *patches].count("-") > 1:
        raise click.UsageError("Only one of FILE and the patches can be standard input.")
    patch_files = [sys.stdin.buffer if name == "-" else Path(name) for name in patches]
    with source.open(file) as document:
        try:
            edited = document.edit(
                *patch_files, *statements, where=source.where, limit=source.limit, allow_empty=allow_empty
            )
        except PathError as error:
            if any(each in ("=", "+=", "*=", "del") for each in statements):
                error.reason += "; put each whole statement in single quotes"
            raise
        report = target.save(edited)
    for index, (name, counts) in enumerate(report.matches):
        changes = f"{counted(len(counts), 'change')}, " if index < len(patches) else ""
        terminal.note(f"{name}: {changes}{counted(sum(counts), 'match', 'matches')}")
    target.summarize(edited, report)


@click.command(short_help="Write a file in another format, or only some of its records.")
@click.argument("file", metavar="IN", type=FILE)
@click.argument("output", metavar="OUT", type=FILE, required=False)
@click.option("-o", "--output", "option", metavar="OUT", type=FILE, help="OUT, to be replaced whatever its name.")
@TO
@_COMPRESSION
@click.option("--unknown-fields", is_flag=True, help="Print unknown fields in text, which then cannot be read back.")
@style_options
@source_options
def convert(
    file: str,
    output: str | None,
    option: str | None,
    to: str | None,
    compression: str | None,
    unknown_fields: bool,
    style: dict[str, Any],
    source: Source,
) -> None:
    """Write IN as OUT, in the format that OUT's suffix or --to chooses. Either may be '-'.

    An OUT that exists is replaced. If it is named like another shard of IN, or its name contradicts --to, it must be
    given with -o.

    \b
    Examples:
      dynmsg convert graph.pb graph.pbtxt
      dynmsg convert train.tfrecord.gz sample.jsonl --limit 100
      dynmsg convert broken.tfrecord saved.tfrecord --skip-damaged
    """
    if (output is None) == (option is None):
        raise click.UsageError("Give one OUT: a file, or '-' for standard output.")
    with source.chosen(file) as document:
        target = _output(option if output is None else output, to, compression)
        report = document.convert(
            target, format=to, compression=compression, unknown_fields=unknown_fields, force=output is None, **style
        )
    if document.is_stream and isinstance(target, str):
        terminal.note(f"wrote {counted(report.records, 'record')}")
