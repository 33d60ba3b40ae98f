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
from dynmsg._files import storage
from dynmsg._files.storage import urls
from dynmsg._files.storage.url_forms import is_on_the_web, is_url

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
                if storage.exists(path):
                    storage.storage_of(path).remove(path)  # It might be a link.
                with urls.new_file(path, path, path) if is_url(path) else open(path, "xb") as note:
                    note.write("".join(lines[path]).encode())
    except BaseException:
        for path in lines:
            with suppress(OSError):
                storage.storage_of(path).remove(path)
        raise
    return list(lines)


def reasons_for(files: Iterable[str]) -> list[str]:
    """Say for each folder of these files where a save was killed half way."""
    notes = (os.path.join(folder, _NAME) for folder in sorted(set(map(os.path.dirname, files))))
    return [
        f"a save was killed half way, so some files may be old and others new: make the renames that {note} lists and"
        " that are still to do, then delete it"
        for note in notes
        if not is_on_the_web(note) and storage.exists(note)
    ]
