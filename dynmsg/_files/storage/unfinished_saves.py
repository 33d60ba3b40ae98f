"""The note that lies beside a dataset while its files are renamed.

Many files cannot be replaced in one step. If the process is killed outright between two renames, the note stays, so
that the half-edited dataset is not taken for a whole one. It lists each staged file with its target, as JSON lines.
Nothing acts on it by itself, since a folder from a stranger could have one too.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from dynmsg._errors import naming_file

_NAME = ".dynmsg-unfinished-save"


def leave_notes(renames: Iterable[tuple[str, str]]) -> list[str]:
    """Write a note into each folder that has one of these targets, and return the notes' paths."""
    import json

    lines: dict[str, list[str]] = {}
    for staged, target in renames:
        rename = {"from": os.path.basename(staged), "to": os.path.basename(target)}
        lines.setdefault(os.path.join(os.path.dirname(target), _NAME), []).append(json.dumps(rename) + "\n")
    try:
        for path in lines:
            with naming_file(path):
                with suppress(FileNotFoundError):
                    os.unlink(path)  # It might be a link.
                with open(path, "x", encoding="ascii") as note:
                    note.writelines(lines[path])
    except BaseException:
        for path in lines:
            with suppress(OSError):
                os.unlink(path)
        raise
    return list(lines)


def reasons_for(files: Iterable[str]) -> list[str]:
    """Say for each folder of these files where a save was killed half way."""
    notes = (os.path.join(folder, _NAME) for folder in sorted(set(map(os.path.dirname, files))))
    return [
        f"a save was killed half way, so some files may be old and others new: make the renames that {note} lists and"
        " that are still to do, then delete it"
        for note in notes
        if os.path.exists(note)
    ]
