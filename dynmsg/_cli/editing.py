"""The commands that write: `edit` and `convert`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

import click

from dynmsg._cli import losses, terminal
from dynmsg._cli.destination import Destination, refuse_second_input
from dynmsg._cli.options import FILE, TO, Source, class_of, grouped, placed, source_options
from dynmsg._errors import Error, NoMatchError, PathError, file_error, located
from dynmsg._files.atomic import descriptor_of
from dynmsg._files.codec import text_of
from dynmsg._files.reading import Input
from dynmsg._files.tables import COMPRESSIONS, FORMATS
from dynmsg._messages.interface import Message, to_raw, type_of
from dynmsg._paths.edit.patch import Patch, statements_for
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.edit.statements import statement_of
from dynmsg._paths.query.selection import no_match

_COMPRESSION = click.option(
    "--compression", type=click.Choice(COMPRESSIONS), help="The output's compression, if its name does not tell."
)


class Target:
    """The options that say where an edit goes."""

    def __init__(self, output: str | None, in_place: bool, dry_run: bool, to: str | None, compression: str | None):
        if in_place and output:
            raise click.UsageError("Give -i or -o, not both.")
        self.output, self.in_place, self.dry_run, self.to, self.compression = output, in_place, dry_run, to, compression

    def destination(self, opened: Input) -> Destination | None:
        if self.in_place and not (opened.path and os.path.isfile(opened.path) and descriptor_of(opened.path) is None):
            raise click.UsageError("-i needs a file, not standard input or a pipe.")
        if self.in_place and self.to not in (None, opened.format):
            raise click.UsageError(f"-i keeps the file's format, {opened.format}: use -o with --to.")
        name = opened.path if self.in_place else self.output
        return None if self.dry_run else Destination(opened, name, self.to, self.compression)


target_options = grouped(
    "target",
    Target,
    click.option("-o", "--output", metavar="OUT", type=FILE, help="Write to this file or SavedModel folder."),
    click.option("-i", "--in-place", is_flag=True, help="Replace FILE, atomically."),
    click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing."),
    TO,
    _COMPRESSION,
)


class Edit:
    """What `apply` does to each chosen record. This one calls a function from message to message."""

    def __init__(self, function: Callable[[Message], Message]) -> None:
        self.function = function

    def start(self, opened: Input) -> None:
        """Check all that can be checked before the first record."""

    def stages(self, old: Message, new: Message) -> list[tuple[Message, bool]]:
        """Return the messages on the way to the new one, each with whether its zeros were written or deleted."""
        return [(new, False)]

    def finish(self) -> None:
        """Raise if the output must not be kept."""


class _Unchanged(Exception):
    """Abandons the rewriting of a file that would be the same."""


def apply(source: Source, file: str, target: Target, edit: Edit) -> None:
    """Edit the chosen records of a file, keep the others, and write them all where the options say."""
    with source.open(file) as opened:
        destination = target.destination(opened)
        edit.start(opened)
        run = _Run(source, opened, edit, destination)
        try:
            run.write()
        except _Unchanged:
            terminal.note("nothing changed, so the file is left as it is")
            return
    if opened.is_stream:
        verb = "would change" if target.dry_run else "changed"
        terminal.note(f"{verb} {run.changed:,} of {terminal.counted(run.seen, 'record')}")
    elif not run.changed:
        terminal.note("nothing changed")
    if destination and run.changed:
        destination.warn_of_stale_files()


def _write_afresh(
    source: Source, destination: Destination, messages: Iterable[Message], *, comments: bool, unknown: bool = False
) -> int:
    """Write messages without the input's layout. `comments` says whether a user may expect to keep those."""
    opened = destination.opened
    with ExitStack() as watches:
        if comments or destination.is_input:
            watches.enter_context(losses.of_comments(opened))
        if destination.is_input and source.options["ignore_unknown"] and FORMATS[opened.format].is_text:
            watches.enter_context(losses.of_unknown_names(opened))
        return destination.write(messages, unknown)


class _Run:
    def __init__(self, source: Source, opened: Input, edit: Edit, destination: Destination | None) -> None:
        self.source, self.opened, self.edit, self.destination = source, opened, edit, destination
        self.seen = self.chosen = self.changed = 0

    def pairs(self) -> Iterator[tuple[int, Message, Message]]:
        """Yield each record's number, and the record before and after; these are one object if nothing changed."""
        opened, destination = self.opened, self.destination
        for number, old, is_chosen in self.source.marked(opened, keep_all=True):
            try:
                new = self.edit.function(old) if is_chosen else old
            except Error as error:
                raise placed(error, opened, number) from None
            new = old if new == old else new
            self.seen += 1
            self.chosen += is_chosen
            self.changed += new is not old
            yield number, old, new
        try:
            self.edit.finish()
        except NoMatchError:
            if not self.chosen:
                self.source.refuse_empty_choice(opened)
            raise
        if destination and destination.is_input and destination.is_alike and not (self.changed or opened.skipped):
            raise _Unchanged

    def write(self) -> None:
        opened, destination = self.opened, self.destination
        if destination is None:
            self._show_changes()
        elif opened.text is not None and opened.format == destination.format == "text":
            ((_, old, new),) = self.pairs()
            destination.write_text(self._with_layout(opened.text, old, new))
        else:
            messages = (new for _, _, new in self.pairs())
            _write_afresh(self.source, destination, messages, comments=opened.format == "yaml")

    def _with_layout(self, text: str, old: Message, new: Message) -> str:
        from dynmsg._formats.text.text_layout import rewrite

        ignore_unknown = self.source.options["ignore_unknown"]
        try:
            for stage, keep_zeros in self.edit.stages(old, new) if new is not old else ():
                text = rewrite(text, to_raw(stage), keep_zeros=keep_zeros, ignore_unknown=ignore_unknown)
        except Error as error:
            raise located(error, file=self.opened.name) from None
        return text

    def _show_changes(self) -> None:
        from dynmsg._cli.comparing import print_changes
        from dynmsg._paths.diff.differ import diff

        for number, old, new in self.pairs():
            if new is not old:
                print_changes(diff(old, new), old, number if self.opened.is_stream else None)


class _Statements(Edit):
    def __init__(self, patches: Sequence[str], texts: Sequence[str], allow_empty: bool) -> None:
        self.patches = [(name, _read_patch(name)) for name in patches]
        self.statements = [statement_of(text) for text in texts]
        self.allow_empty = allow_empty
        self.program: Program | None = None

    def start(self, opened: Input) -> None:
        self.opened = opened
        cls = class_of(opened)
        if cls is None:
            return
        program = self.program = Program([], type_of(cls))
        for name, patch in self.patches:
            try:
                program.extend(statements_for(patch, type_of(cls)))
            except Error as error:
                raise located(error, file=name) from None
        program.extend(self.statements)
        self.function = lambda message: program.run(message, self.allow_empty or opened.is_stream)

    def stages(self, old: Message, new: Message) -> list[tuple[Message, bool]]:
        assert self.program is not None
        return [(stage, not deletes) for stage, deletes in self.program.stages(old)]

    def finish(self) -> None:
        program = self.program
        if program is None:
            if not self.allow_empty:
                raise NoMatchError("there are no records to edit", file=self.opened.name)
            return
        results = list(zip(program.statements, program.counts, strict=True))
        for bound, count in results:
            if not (count or self.allow_empty or bound.statement.optional):
                raise located(no_match(bound.path), file=self.opened.name)
        for name, patch in self.patches:
            own, results = results[: len(patch)], results[len(patch) :]
            matches = terminal.counted(sum(count for _, count in own), "match", "matches")
            terminal.note(f"{name}: {terminal.counted(len(patch), 'change')}, {matches}")
        for bound, count in results:
            terminal.note(f"{bound.path.text}: {terminal.counted(count, 'match', 'matches')}")


def _read_patch(name: str) -> Patch:
    try:
        with click.open_file(name, "rb") as file:
            return Patch.from_yaml(text_of(file.read()))
    except Error as error:
        raise located(error, file=name) from None
    except OSError as error:
        raise file_error(error, name) from None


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
    try:
        editor = _Statements(patches, statements, allow_empty)
    except PathError as error:
        if any(each in ("=", "+=", "*=", "del") for each in statements):
            error.reason += "; put each whole statement in single quotes"
        raise
    apply(source, file, target, editor)


@click.command(short_help="Write a file in another format, or only some of its records.")
@click.argument("file", metavar="IN", type=FILE)
@click.argument("output", metavar="OUT", type=FILE, required=False)
@click.option("-o", "--output", "option", metavar="OUT", type=FILE, help="OUT, to be replaced whatever its name.")
@TO
@_COMPRESSION
@click.option("--unknown-fields", is_flag=True, help="Print unknown fields in text, which then cannot be read back.")
@source_options
def convert(
    file: str,
    output: str | None,
    option: str | None,
    to: str | None,
    compression: str | None,
    unknown_fields: bool,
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
    if output:
        refuse_second_input(file, output, to)
    with source.open(file) as opened:
        destination = Destination(opened, option if output is None else output, to, compression, must_choose=True)
        messages = (message for _, message in source.records(opened))
        is_same = destination.format == opened.format
        count = _write_afresh(source, destination, messages, comments=is_same, unknown=unknown_fields)
    if opened.is_stream and destination.name:
        terminal.note(f"wrote {terminal.counted(count, 'record')}")
