"""The way from a message to its edited form, in the steps that an edit of its text follows."""

from __future__ import annotations

from itertools import chain, groupby
from typing import cast

from dynmsg._messages.interface import Message
from dynmsg._paths.edit.applying import BoundStatement
from dynmsg._paths.edit.copying import BoundCopy
from dynmsg._paths.edit.programs import Program
from dynmsg._paths.workspace import Workspace

_MOST_STAGES = 4


def stages(program: Program, old: Message, new: Message) -> list[tuple[Message, bool]]:
    """Return the message after each run of deletes, or of other statements, and whether its text keeps zeros.

    A deleted field is taken out of the text, while one that is set to zero stays. Each stage costs a pass over the
    text, so all runs after the first few are joined.
    """
    if len(program.statements) == 1:
        return [(new, not _deletes(program.statements[0]))]
    if any(bound.statement.function for bound in program.statements):
        return [(new, True)]  # Finding the stages runs the statements again, and a function may answer otherwise.
    workspace, found = Workspace(old), []
    runs = [list(run) for _, run in groupby(program.statements, _deletes)]
    for run in [*runs[:_MOST_STAGES], list(chain(*runs[_MOST_STAGES:]))]:
        for bound in run:
            bound.run(workspace)
        if run:
            found.append((cast(Message, workspace.result()), not all(map(_deletes, run))))
    return found


def _deletes(bound: BoundStatement | BoundCopy) -> bool:
    return bound.statement.operation in ("delete", "move")
