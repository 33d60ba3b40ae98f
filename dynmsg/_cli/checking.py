"""The `check` command, for hooks and CI."""

from __future__ import annotations

from collections.abc import Sequence

import click

from dynmsg._cli import terminal
from dynmsg._cli.inputs import InputFlags, files_options
from dynmsg._cli.options import FILE
from dynmsg._cli.wording import text_of
from dynmsg.display import counted


@click.command(short_help="Read files strictly, and report all that is wrong.")
@click.argument("files", metavar="[FILE...]", nargs=-1, type=FILE)
@click.option("--to", type=click.Choice(["json"]), help="Print the findings as a list, for a script.")
@files_options
def check(files: Sequence[str], to: str | None, source: InputFlags) -> int:
    """Read each FILE to its end, and print every warning and error. The schema is loaded once.

    In a project, a folder stands for the files that the types in dynmsg.yaml match. No FILE, that file itself, or a
    .proto file stands for the whole project.

    Exit status: 0 if there are none, 1 if there are only warnings, 2 if a file cannot be read.

    \b
    Examples:
      dynmsg check
      dynmsg check configs/*.yaml --to json
      dynmsg check orders/* -s shop.proto -t Order
    """
    status = count = failed = 0
    seen = set()
    reports = []
    for _, findings in source.check(files):
        count += 1
        if findings:
            failed += 1
        for finding in findings:
            status = max(status, 2 if finding.is_error else 1)
            if to:
                reports.append(finding.to_json() | {"message": text_of(finding.problem)})
            elif (text := text_of(finding.problem)) not in seen:  # A fault in the schema comes up with every file.
                terminal.note(text, "error" if finding.is_error else "warning")
                seen.add(text)
    if to:
        terminal.print_json(reports)
    outcome = f"{failed} with findings" if failed else "no findings"
    terminal.note(f"checked {counted(count, 'file')}: {outcome}")
    return status
