"""`dynmsg.yaml`, which gives the schema, the types and the keys of lists for the files in its folder and below."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from dynmsg._documents.pack import packs
from dynmsg._errors import ParseError, Remedy, SchemaError, brief, located, naming_file, nearest, warn
from dynmsg._files import storage
from dynmsg._files.file_paths import relative
from dynmsg._files.storage import url_forms, urls
from dynmsg._files.storage.url_forms import is_on_the_web, is_url, with_slashes

FILE_NAME = "dynmsg.yaml"
_KEYS = ("schema", "include", "types", "keys")
_LARGEST = 1 << 20


class Project(NamedTuple):
    """What the file says. Its paths have been joined to its folder."""

    path: str
    schema: tuple[str, ...]
    include: tuple[str, ...]
    types: dict[str, str]
    keys: dict[str, str]

    def type_of(self, file: str) -> str | None:
        """Return the type after the first pattern that matches a file. One without a slash matches in any folder."""
        folder = os.path.dirname(self.path)
        if is_url(file):
            parts = with_slashes(file).removeprefix(f"{with_slashes(folder)}/").split("/")
        else:
            parts = relative(file, folder or os.curdir).split(os.sep)
        for pattern, name in self.types.items():
            pieces = pattern.removeprefix("./").strip("/").split("/") if "/" in pattern else ["**", pattern]
            if _matches(parts, pieces):
                return name
        return None


def _matches(parts: list[str], pattern: list[str]) -> bool:
    reached = {0}  # How many parts the pattern so far can stand for.
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(parts) and fnmatchcase(parts[count], piece)}
    return len(parts) in reached


def folders_above(file: str) -> list[str]:
    """Return a file's folder and all those above it, nearest first."""
    if is_url(file):
        return _folders_from(file)[1:]
    return _folders_from(os.path.dirname(os.path.abspath(file)))


def _folders_from(folder: str) -> list[str]:
    if is_on_the_web(folder):  # Many servers answer any address with a page, so nothing is looked for there.
        return []
    if is_url(folder):
        return url_forms.folders_of(folder)
    folders = [os.path.abspath(folder)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def project_of(file: str) -> Project | None:
    """Read the nearest project file above a file. One that another user has put there is passed over."""
    return _first_project(folders_above(file), file)


def project_at(folder: str) -> Project | None:
    """Read the nearest project file in a folder or above it, by the same rule."""
    return _first_project(_folders_from(folder), folder)


def files_under(folder: str, project: Project | None) -> Iterator[str]:
    """Yield the project files in a folder and below it, and the files that their `types` match.

    `project` is the one that holds in the folder. What is hidden counts only if a pattern has a name with a dot first.
    """
    paths, subfolders = storage.paths_in(folder), storage.subfolders_of(folder)
    own_file = next((path for path in paths if os.path.basename(path) == FILE_NAME), None)
    if own_file and storage.is_file(own_file):
        yield own_file
        try:
            project = read_project(own_file) if is_trusted(own_file, folder or os.curdir) else None
        except SchemaError:  # Checking it will say why.
            project = None
    takes_hidden = project is not None and any(re.search(r"(^|/)\.[^/]", pattern) for pattern in project.types)
    for path in paths:
        name = os.path.basename(path)
        if name in (FILE_NAME, ".git") or (name.startswith(".") and not takes_hidden):
            continue
        if name in subfolders:
            yield from files_under(path, project)
        elif project and project.type_of(path) and not os.path.isdir(path):
            yield path


def _first_project(folders: list[str], data_file: str) -> Project | None:
    for folder in folders:
        if path := storage.file_in(folder, FILE_NAME):
            if is_trusted(path, data_file):
                return read_project(path)
            remedy = Remedy("to use it, give it as {schema}, and the type with {type}")
            warn(path, "this project file belongs to another user, and is not used", remedy)
    return None


def is_trusted(path: str, data_file: str) -> bool:
    """Say whether a file that was found in a folder above some data may say how to read that.

    Anyone can put a file into a folder such as /tmp. So it must be the user's, the superuser's, or the data's owner's.
    """
    if url_forms.member_at(path):  # Whoever made the archive has chosen the owners.
        return True
    if is_url(path):
        return urls.owner_of(path) in (None, 0, urls.owner_of(data_file))
    if not hasattr(os, "geteuid"):
        return True
    owners = {os.geteuid(), 0}
    with suppress(OSError):  # Reading it will say so.
        owners.add(os.stat(data_file).st_uid)
    with naming_file(path):
        return os.lstat(path).st_uid in owners and os.stat(path).st_uid in owners


def read_project(path: str) -> Project:
    from dynmsg._files.codec import text_of
    from dynmsg._formats.yaml import yaml_in

    with naming_file(path), storage.open_to_read(path) as file:
        data = file.read(_LARGEST + 1)
    try:
        if len(data) > _LARGEST:
            raise ParseError("it is past the limit of 1 MiB")
        return _project(path, yaml_in.load(text_of(data)) or {})
    except ParseError as error:
        raise located(SchemaError(**vars(error)), file=path) from None


def _project(path: str, root: object) -> Project:
    from dynmsg._formats.protojson.tree import at_node, is_null, unexpected

    folder = url_forms.folder_name(path)

    def text(node: object, expected: str) -> str:
        if not isinstance(node, str) or is_null(node) or "\0" in node:
            raise at_node(unexpected(expected, node), node)
        return str(node)

    def paths(key: str, value: object) -> tuple[str, ...]:
        if is_null(value):
            return ()
        nodes = value if isinstance(value, list) else [value]
        found = []
        for node in nodes:
            name = text(node, "a path")
            if re.match(r"\w+://|[/\\]{2}", name):  # Opening a file must not reach out to an address that it brings.
                raise at_node(ParseError(f"{brief(name, 80)} is a network address, which only a flag may give"), node)
            joined = url_forms.joined(folder, name) if is_url(path) else os.path.join(folder, name)
            if joined is None:
                raise at_node(ParseError(f"{brief(name, 80)} leads out of the project's bucket or archive"), node)
            is_word = key == "schema" and (name in packs() or name.startswith("py:"))
            with suppress(PermissionError):
                is_word = is_word and not storage.exists(joined)
            found.append(name if is_word else joined)
        return tuple(found)

    def mapping(value: object, expected: str, of_values: str) -> dict[str, str]:
        if is_null(value):
            return {}
        if not isinstance(value, dict):
            raise at_node(unexpected(f"a mapping from {expected}", value), value)
        return {str(key): text(node, of_values) for key, node in value.items()}

    if not isinstance(root, dict):
        raise at_node(unexpected(f"a mapping with the keys {', '.join(_KEYS)}", root), root)
    for key in root.keys() - set(_KEYS):
        reason = f"there is no key {brief(key)}, only {', '.join(_KEYS)}"
        raise at_node(ParseError(reason, suggestion=nearest(key, _KEYS)), key)
    schema = paths("schema", root.get("schema"))
    include = paths("include", root.get("include"))
    types = mapping(root.get("types"), "patterns to types", "a type")
    return Project(path, schema, include, types, mapping(root.get("keys"), "lists to fields", "a field's name"))
