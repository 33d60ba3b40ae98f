"""A SavedModel's assets: the files that its graph reads, and the requests with which Serving warms it up."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterator
from contextlib import suppress

from dynmsg._api.read_write import read_records
from dynmsg._documents.inspector import Flaw
from dynmsg._errors import ArgumentValueError, ParseError, brief, collected_warnings, naming_file
from dynmsg._files.storage.containment import is_inside, refuse_outside
from dynmsg._packs.tensorflow.arguments import TfMessage, class_named

_FOLDERS = "assets", "assets.extra"
_WARM_UP = "assets.extra/tf_serving_warmup_requests"
_LOGS = "predict_log", "classify_log", "regress_log"


def asset_names(meta_graph: TfMessage) -> list[str]:
    """Return the files in `assets` that a meta graph names. TensorFlow 1 lists them in a collection."""
    names = [asset.filename for asset in meta_graph.asset_file_def]
    if "saved_model_assets" in meta_graph.collection_def:
        for packed in meta_graph.collection_def["saved_model_assets"].any_list.value:
            with suppress(ParseError):
                names.append(class_named("AssetFileDef").parseFrom(packed.value).filename)
    return list(dict.fromkeys(filter(None, names)))


def asset_flaws(meta_graphs: list[TfMessage], model_file: str) -> Iterator[Flaw]:
    folder = os.path.dirname(model_file)
    for name in dict.fromkeys(name for meta_graph in meta_graphs for name in asset_names(meta_graph)):
        if not os.path.exists(os.path.join(folder, "assets", name)):
            yield Flaw("missing asset", f"the asset {brief(name, 200)} is not in the folder assets")
    keys = {key for meta_graph in meta_graphs for key in meta_graph.signature_def}
    for key in sorted(_warmed_up_signatures(model_file) - keys):
        reason = f"{_WARM_UP} calls the signature {brief(key, 200)}, without which Serving does not load the model"
        yield Flaw("missing signature", reason)


def _warmed_up_signatures(model_file: str) -> set[str]:
    folder = os.path.dirname(model_file)
    path = os.path.join(folder, _WARM_UP)
    keys = set()
    if os.path.isfile(path) and is_inside(_WARM_UP, folder, model_file):
        with suppress(ParseError), collected_warnings():  # The records before any damage still tell.
            for log in read_records(path, "tensorflow.serving.PredictionLog", format="tfrecord"):
                for name in filter(log.hasField, _LOGS):
                    keys.add(getattr(log, name).request.model_spec.signature_name or "serving_default")
    return keys


def changed_assets(old_file: str, new_file: str) -> Iterator[tuple[str, str]]:
    """Given two models' files, yield the path of each asset that is `added`, `removed` or `changed`, with that word."""
    olds, news = _files_of(old_file), _files_of(new_file)
    for name in sorted(olds.keys() | news.keys()):
        if name not in olds or name not in news:
            yield name, "added" if name in news else "removed"
        elif not _have_same_bytes(olds[name], news[name]):
            yield name, "changed"


def _have_same_bytes(one: str, other: str) -> bool:
    filecmp.clear_cache()  # It would trust a size and a time.
    with naming_file(one), open(one, "rb"), naming_file(other):
        return filecmp.cmp(one, other, shallow=False)


def _files_of(model_file: str) -> dict[str, str]:
    """Return where each asset is, by its path within the model."""
    files = {}
    folders: set[str] = set()
    root, pending = os.path.dirname(model_file), list(_FOLDERS)
    for name in pending:
        path = os.path.join(root, name)
        if os.path.islink(path):
            refuse_outside(name, root, model_file)
        if os.path.isdir(path):
            if (real := os.path.realpath(path)) in folders:
                raise ArgumentValueError("a link leads to this folder a second time, as in a loop", file=path)
            folders.add(real)
            with naming_file(path):
                pending += [f"{name}/{inner}" for inner in os.listdir(path)]
        elif os.path.isfile(path) or os.path.islink(path):  # A broken link is an error when it is read.
            files[name] = path
    return files
