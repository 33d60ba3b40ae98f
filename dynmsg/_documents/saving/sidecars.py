"""Staging the files that belong with a message: those that it names, and those in a model's folder."""

from __future__ import annotations

import os

from dynmsg._documents.pack import linked_files, model_folder_of, new_sidecars, packs
from dynmsg._errors import ArgumentValueError, listed, warn
from dynmsg._files import storage
from dynmsg._files.file_paths import same_file
from dynmsg._files.storage.containment import is_plain, refuse_outside
from dynmsg._files.storage.ranges import have_same_content, whole_file
from dynmsg._files.storage.streams import is_written_directly
from dynmsg._files.storage.transaction import Transaction, mode_of_copy
from dynmsg._files.storage.url_forms import is_url
from dynmsg._losses import refuse_unless_allowed
from dynmsg._messages.interface import Message
from dynmsg._wire.lazy_bytes import LazyBytes


def stage_beside_new(
    name: str, message: Message, source: str | None, transaction: Transaction, *, as_read: Message | None = None
) -> Message:
    """Do all that is due to sidecars when a message goes to another file than its `source`, and not with its folder.

    `as_read` is the message that the source holds, if that is another. Return the message to write.
    """
    protect(source, message if as_read is None else as_read, name, transaction)
    if source:
        if model_folder_of(source):
            refuse_without_weights(message, name, source)
        _refuse_other_weights(name, source)
    remove_digests(name, transaction)
    is_edited = as_read is not None and as_read is not message
    return stage_linked_files(message, source, name, transaction, is_edited=is_edited)


def protect(file: str | None, message: Message | None, output: str, transaction: Transaction) -> None:
    """Keep an output from replacing a sidecar of an input. They are looked for only if the output exists."""
    if not storage.is_file(output):
        return
    role = "a file that belongs with the input"
    if file:
        for pack in packs().values():
            transaction.protect(pack.sidecars(file), role)
    if message is not None:
        transaction.protect((_beside(model, location) for location, model in _links_of(message, file)), role)


def refuse_unloadable(name: str, format: str, compression: str) -> None:
    """Refuse to write a model's own file in a form that the programs which load it do not read."""
    model = model_folder_of(name)
    if model and (model.message_files.get(format), compression) != (os.path.basename(name), "none"):
        raise ArgumentValueError("the model would no longer load: name a new folder or file", file=name)


def refuse_without_weights(message: Message, name: str, source: str | None) -> None:
    """Refuse to make a model's folder that has only the message, if that needs more. `source` is where it came from."""
    model = model_folder_of(name)
    if model is None:
        return
    lacking = [part for part in model.needed_by(message) if not storage.exists(_beside(name, part))]
    if source:
        lacking = [part for part in lacking if storage.exists(_beside(source, part))]
    if lacking:
        instead = "name a new folder" if source else "use open(...).replace(message).save(folder) to copy them too"
        reason = f"only the message is written, and the model would lack its {listed(lacking)}"
        refuse_unless_allowed("incomplete", reason, file=name, instead=instead)


def _refuse_other_weights(name: str, source: str) -> None:
    """Refuse to put a message where it would be loaded with other weights than its own."""
    for pack in packs().values():
        others = pack.weights(name)
        own = pack.weights(source) if others else ()
        if own and not (len(own) == len(others) and all(map(_is_same, own, others))):
            reason = f"only the message is written, and it would be loaded with other weights: those of {others[0]}"
            refuse_unless_allowed("incomplete", reason, file=name, instead="name a new folder or file")


def _is_same(one: str, other: str) -> bool:
    return storage.is_file(other) and (same_file(one, other) or have_same_content(one, other))


def remove_digests(name: str, transaction: Transaction) -> None:
    """If a model's file is about to change, remove the files beside it that would give it the old one's identity."""
    if model := model_folder_of(name):
        for digest in model.digests:
            if storage.exists(path := _beside(name, digest)):
                transaction.remove(path)


def stage_linked_files(
    message: Message, file: str | None, output: str | None, transaction: Transaction, *, is_edited: bool
) -> Message:
    """Stage the files that a message names beside its output, which is None for a stream. Return the message to write.

    A file is either new, or a copy from beside the model that its part of the message was read from, or else from
    beside `file`. One that is there already must have the same content, since it may belong to another model.
    """
    if output is None or (not is_url(output) and is_written_directly(output)):
        refuse_without_linked_files(message, file)
        return message
    message, new_files = new_sidecars(message, output, is_edited)
    for location, content in new_files.items():
        _stage_new_file(location, content, file, output, transaction)
    for location, model in _links_of(message, file):
        is_there = same_file(os.path.dirname(model), os.path.dirname(output))
        if location not in new_files and not is_there:
            _stage_linked_file(location, model, output, transaction)
    return message


def _stage_new_file(location: str, content: LazyBytes, file: str | None, output: str, transaction: Transaction) -> None:
    path = _beside(output, location)
    refuse_outside(location, os.path.dirname(output))
    if storage.real_path(path) == storage.real_path(output):
        raise ArgumentValueError("the model and its data cannot be one file", file=output)
    if storage.exists(path):
        if not (storage.is_file(path) and whole_file(path) == content):
            reason = "this file exists, and another model may need it: remove it, or choose another name"
            raise ArgumentValueError(reason, file=path)
        return
    if os.path.dirname(location):
        transaction.make_folder(os.path.dirname(path))
    # In an edit in place, the weights must stay as well guarded as the model is: by its access lists or its encryption.
    replaced = output if file and same_file(file, output) else None
    with transaction.stage(path, mode=mode_of_copy([file] if file else []), replaced=replaced) as stream:
        content.write(stream, 0, len(content))


def refuse_without_linked_files(message: Message, file: str | None) -> None:
    """Refuse to write a message that names files to a stream, beside which nothing can lie."""
    if names := [location for location, _ in _links_of(message, file)]:
        reason = f"the output lacks the weights in {listed(names)}"
        refuse_unless_allowed("incomplete", reason, file=file, instead="write to a file, which they go along with")


def _stage_linked_file(location: str, model: str, output: str, transaction: Transaction) -> None:
    original, copy = _beside(model, location), _beside(output, location)
    refuse_outside(location, os.path.dirname(model), model)
    if not storage.is_file(original):
        warn(original, "the message names this file, but there is none to copy")
    elif storage.exists(copy):
        if not _is_same(original, copy):
            reason = f"this file exists and differs from {original}: remove it, or write to another folder"
            raise ArgumentValueError(reason, file=copy)
    elif not is_plain(location):
        reason = f"the output lacks the weights in {original}, since nothing is written outside its own folder"
        refuse_unless_allowed("incomplete", reason, file=output)
    elif is_url(output) or os.path.isdir(transaction.place_of(os.path.dirname(output))):
        refuse_outside(location, os.path.dirname(output))
        transaction.make_folder(os.path.dirname(copy))
        transaction.copy(original, copy)


def _links_of(message: Message, file: str | None) -> list[tuple[str, str]]:
    """Return each file that a message names, as its location and the model's file that this is relative to."""
    links = ((location, model or file) for location, model in linked_files(message))
    return list(dict.fromkeys((location, model) for location, model in links if model))


def _beside(file: str, name: str) -> str:
    return os.path.join(os.path.dirname(file), name)
