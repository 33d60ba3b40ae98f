"""The commands that write: `edit` and `convert`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, BinaryIO

import click

from dynmsg import COMPRESSIONS, Document, Message, PathError, Report
from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, dataset_options, names_files
from dynmsg._cli.options import FILE, KEYS, STYLE, TO, FileName, StyleFlags, grouped, standard_output, style_options
from dynmsg.display import counted

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_COMPRESSION = click.option(
    "--compression", type=click.Choice(COMPRESSIONS), help="The output's compression, if its name does not tell."
)
_ENCODING = click.option(
    "--to-encoding", type=click.Choice(["base64", "hex"]), help="Write such text, with a line for each record."
)


class Target:
    """The options that say where an edit goes."""

    def __init__(
        self,
        output: str | None,
        in_place: bool,
        dry_run: bool,
        to: str | None,
        compression: str | None,
        to_encoding: str | None = None,
        **style: Unpack[StyleFlags],
    ):
        if in_place and output:
            raise click.UsageError("Give -i or -o, not both.")
        self.output = output
        self.in_place = in_place
        self.dry_run = dry_run
        self.to = to
        self.compression = compression
        self.encoding = to_encoding
        self.style = style

    def save(self, document: Document[Message], executor: Executor | None = None) -> Report:
        """Write an edited document where the options say, or for a dry run print its changes."""
        if self.in_place and not document.files:
            raise click.UsageError("-i needs a file, not standard input or a pipe.")
        if self.in_place and self.to not in (None, document.format):
            raise click.UsageError(f"-i keeps the file's format, {document.format}: use -o with --to.")
        if self.dry_run:
            from dynmsg._cli.comparing import print_changes

            return document.preview(lambda difference: print_changes(difference, document, document.is_stream))
        if len(document.files) > 1 and not (self.in_place or self.output):
            raise click.UsageError("Several files need -i, or -o FOLDER/.")
        if self.in_place:
            target = None
        elif self.encoding or (document.encoding and not self.to):  # Base64 and hex are fit for a terminal.
            target = _output(self.output, None, None)
        else:
            target = _output(self.output, self.to or document.format, self.compression)
        form = {"format": self.to, "compression": self.compression, "encoding": self.encoding}
        return document.save(target, **form, executor=executor, **self.style)

    def summarize(self, document: Document[Message], report: Report) -> None:
        """Tell the user how much `save` changed."""
        if not (report.is_written or self.dry_run):
            left = "the files are left as they are" if len(document.files) > 1 else "the file is left as it is"
            terminal.note(f"nothing changed, so {left}")
        elif document.is_stream:
            verb = "would change" if self.dry_run else "changed"
            files = f" in {len(document.files):,} files" if len(document.files) > 1 else ""
            terminal.note(f"{verb} {report.changed:,} of {counted(report.records, 'record')}{files}")
        elif not report.changed:
            terminal.note("nothing changed")


def _output(name: str | None, format: str | None, compression: str | None) -> str | BinaryIO:
    return standard_output(format, compression) if name is None or name in _STANDARD_OUTPUT else name


target_options = grouped(
    "target",
    Target,
    click.option("-o", "--output", metavar="OUT", type=FILE, help="Write to this file, or into this folder."),
    click.option("-i", "--in-place", is_flag=True, help="Replace FILE, atomically."),
    click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing."),
    TO,
    _COMPRESSION,
    _ENCODING,
    *STYLE,
)


@click.command(short_help="Change a file by statements or a patch.")
@click.argument("arguments", metavar="FILE... STATEMENT...", nargs=-1, required=True, type=FILE)
@click.option(
    "--patch", "patches", multiple=True, metavar="FILE", type=FILE, help="Apply this patch first (repeatable)."
)
@click.option(
    "--merge", "overlays", multiple=True, metavar="FILE", type=FILE, help="Lay this message over it first (repeatable)."
)
@KEYS
@click.option("--allow-empty", is_flag=True, help="Let a statement match nothing.")
@target_options
@dataset_options
def edit(
    arguments: Sequence[str],
    patches: Sequence[str],
    overlays: Sequence[str],
    keys: dict[str, str],
    allow_empty: bool,
    target: Target,
    source: InputFlags,
) -> None:
    """Change FILE by statements: PATH = VALUE, PATH += VALUE, PATH *= VALUE, PATH |= EXPRESSION, del PATH,
    insert PATH = VALUE, copy PATH to PATH or move PATH to PATH.

    All of them apply, or none. A text file keeps its comments and layout. Records that --where and --limit leave out
    are kept as they are. Without -i or -o the result goes to standard output. Several files need -i or -o FOLDER/.

    \b
    Examples:
      dynmsg edit model/ '..(tensorflow.NodeDef).device = ""' -o cpu_model/
      dynmsg edit graph.pbtxt 'del node[*].attr["_output_shapes"]' -i
      dynmsg edit base.yaml --merge prod.yaml --key services=name 'replicas |= @ * 2' -o out.yaml
      dynmsg edit train-* 'del features.feature["id"]' -o clean/ --jobs 4
    """
    last = arguments[-1]
    may_be_files = arguments[1:-1] if "=" in last and not (patches or overlays) else arguments[1:]
    files = [arguments[0], *takewhile(names_files, may_be_files)]
    statements = arguments[len(files) :]
    if not (statements or patches or overlays):
        raise click.UsageError("Give a STATEMENT, --patch FILE or --merge FILE.")
    if keys and not overlays:
        raise click.UsageError("--key is for --merge.")
    if overlays and source.where and (statements or patches):
        raise click.UsageError(
            "With --where, give --merge in an edit of its own, since it may change which records hold."
        )
    if [*files, *patches].count("-") > 1:
        raise click.UsageError("Only one of FILE and the patches can be standard input.")
    patch_files = [sys.stdin.buffer if name == "-" else FileName(name) for name in patches]
    with source.open(files) as document:
        edited = document
        try:
            if overlays:
                variables = None if statements or patches else source.variables
                edited = edited.overlay(
                    *overlays, keys=keys, where=source.where, limit=source.limit, variables=variables
                )
            if statements or patches:
                edited = edited.edit(
                    *patch_files,
                    *statements,
                    where=source.where,
                    limit=source.limit,
                    allow_empty=allow_empty,
                    variables=source.variables,
                )
        except PathError as error:
            if any(statement in ("=", "+=", "*=", "|=", "del") for statement in statements):
                error.reason += "; put each whole statement in single quotes"
            raise
        report = target.save(edited, source.executor)
    for index, (name, counts) in enumerate(report.matches[len(overlays) :]):
        changes = f"{counted(len(counts), 'change')}, " if index < len(patches) else ""
        terminal.note(f"{name}: {changes}{counted(sum(counts), 'match', 'matches')}")
    target.summarize(edited, report)


@click.command(short_help="Write in another format, and join, split or sample records.")
@click.argument("files", metavar="IN... [OUT]", nargs=-1, required=True, type=FILE)
@click.option("-o", "--output", metavar="OUT", type=FILE, help="OUT, to be replaced whatever it holds; or a FOLDER/.")
@TO
@_COMPRESSION
@_ENCODING
@click.option("--shards", type=click.IntRange(min=1), metavar="N", help="Split into OUT-00000-of-0000N and so on.")
@click.option("--sample", type=float, metavar="SHARE", help="Take each record with this probability, such as 0.1.")
@click.option("--rest", metavar="OUT", type=FILE, help="Write the records that --sample leaves to this file.")
@click.option("--seed", type=int, metavar="N", help="Another seed than 0 gives another sample.")
@click.option("--unknown-fields", is_flag=True, help="Print unknown fields in text, which then cannot be read back.")
@style_options
@dataset_options
def convert(
    files: Sequence[str],
    output: str | None,
    to: str | None,
    sample: float | None,
    rest: str | None,
    seed: int | None,
    style: StyleFlags,
    source: InputFlags,
    compression: str | None,
    to_encoding: str | None,
    shards: int | None,
    unknown_fields: bool,
) -> None:
    """Write IN as OUT, in the format that OUT's suffix or --to chooses. Either may be '-'.

    Several files are joined, and then OUT must be given with -o. An OUT that exists is replaced. If it is in IN's
    format, and so may be another input, it must be given with -o too.

    \b
    Examples:
      dynmsg convert graph.pb graph.pbtxt
      dynmsg convert train-* -o small.jsonl --sample 0.01
      dynmsg convert all.tfrecord -o test.tfrecord --sample 0.2 --rest train.tfrecord
      dynmsg convert all.tfrecord train.tfrecord --shards 16
      dynmsg convert broken.tfrecord saved.tfrecord --skip-damaged
    """
    if output is None and len(files) != 2:
        problem = "Several inputs need -o OUT, so that none is taken for the output."
        raise click.UsageError(problem if len(files) > 2 else "Give one OUT: a file, or '-' for standard output.")
    if (seed is not None or rest) and sample is None:
        raise click.UsageError(f"{'--rest' if rest else '--seed'} is for --sample.")
    if rest and source.limit is not None:
        raise click.UsageError("Give --rest or --limit, not both.")
    if rest in _STANDARD_OUTPUT:
        raise click.UsageError("--rest needs a file.")
    with source.open(files if output else files[0]) as document:
        if sample is None:
            chosen = document.filter(source.where, source.limit, variables=source.variables)
        else:
            chosen = document.filter(source.where, variables=source.variables).sample(sample, seed or 0)
            chosen = chosen.filter(limit=source.limit)
        out = output or files[1]
        target = _output(out, None, None) if to_encoding else _output(out, to, compression)
        report = chosen.convert(
            target,
            format=to,
            force=bool(output),
            compression=compression,
            encoding=to_encoding,
            shards=shards,
            rest=rest,
            unknown_fields=unknown_fields,
            executor=source.executor,
            **style,
        )
    if (document.is_stream or sample) and isinstance(target, str):
        split = f" in {counted(shards, 'shard')}" if shards else ""
        others = f", and the others to {rest}" if rest else ""
        terminal.note(f"wrote {counted(report.records, 'record')}{split}{others}")
