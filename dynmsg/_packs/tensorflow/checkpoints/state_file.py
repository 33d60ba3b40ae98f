"""Checking the file `checkpoint`, which names the checkpoints of a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dynmsg._documents.pack import Flaw
from dynmsg._errors import brief, listed
from dynmsg._files import storage
from dynmsg._packs.tensorflow.checkpoints import prefixes

if TYPE_CHECKING:
    from dynmsg import tf


def state_flaws(state: tf.CheckpointState, file: str) -> Iterator[Flaw]:
    """Report a checkpoint that is gone, and paths out of the folder: in a copy, those lead to the original."""
    folder = os.path.dirname(file)
    root = os.path.join(os.path.realpath(folder), "")
    elsewhere = []
    for path in dict.fromkeys([state.model_checkpoint_path, *state.all_model_checkpoint_paths]):
        if path and ("://" in path or "\0" in path or not _real_prefix(folder, path).startswith(root)):
            elsewhere.append(brief(path, 200))
    if elsewhere:
        reason = "TensorFlow looks there, while dynmsg takes the files of that name beside it"
        yield Flaw("checkpoint elsewhere", f"the file checkpoint names {listed(elsewhere, 3)}, elsewhere: {reason}")
    latest = state.model_checkpoint_path
    if latest and brief(latest, 200) not in elsewhere and not _is_there(os.path.join(folder, latest)):
        yield Flaw("missing checkpoint", f"the file checkpoint names {brief(latest, 200)} as the latest, which is gone")


def _is_there(prefix: str) -> bool:
    """Before TensorFlow 0.12, a checkpoint was a file of just this name, or a pattern for its shards."""
    return prefixes.exists(prefix) or storage.is_file(prefix) or "?" in prefix


def _real_prefix(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path))
