"""Keeping to a model's folder. A stranger's model must not have the user's other files read, copied or changed."""

from __future__ import annotations

import os

from dynmsg._errors import brief
from dynmsg._files.storage.url_forms import is_url
from dynmsg._losses import refuse_unless_allowed


def is_plain(location: str) -> bool:
    """Say whether a path is relative and only goes down."""
    parts = location.replace(os.sep, "/").split("/")
    return not (os.path.isabs(location) or os.path.splitdrive(location)[0] or is_url(location) or os.pardir in parts)


def is_inside(location: str, folder: str, model_file: str | None = None) -> bool:
    """Say whether a path from a model's folder stays in it, with all links followed.

    The folder of the model file's real path counts too. In a cache such as Hugging Face's, a model's files are all
    links into one folder of blobs.
    """
    if not is_plain(location):
        return False
    if is_url(folder):
        return "::" not in location  # fsspec reads that as a chain of URLs, which could name another host.
    roots = [os.path.realpath(folder)]
    if model_file:
        roots.append(os.path.dirname(os.path.realpath(model_file)))
    real = os.path.join(os.path.realpath(os.path.join(folder, location)), "")
    return any(real.startswith(os.path.join(root, "")) for root in roots)


def refuse_outside(location: str, folder: str, model_file: str | None = None) -> None:
    """Refuse to follow a link or a path out of a model's folder."""
    if not is_inside(location, folder, model_file):
        how = "leads through a link" if is_plain(location) else "leads"
        reason = f"{brief(location, 200)} {how} outside the model's folder"
        refuse_unless_allowed("outside", reason, file=model_file or folder)
