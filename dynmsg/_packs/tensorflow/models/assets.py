"""A SavedModel's assets: the files that its graph reads, and the requests with which Serving warms it up."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from dynmsg import read_records
from dynmsg._documents.pack import Flaw
from dynmsg._errors import ArgumentValueError, ParseError, brief, collected_warnings
from dynmsg._files import storage
from dynmsg._files.storage.containment import is_inside, refuse_outside
from dynmsg._files.storage.ranges import have_same_content
from dynmsg._packs.tensorflow.arguments import class_named

if TYPE_CHECKING:
    from dynmsg import tf

_FOLDERS = "assets", "assets.extra"
_WARM_UP = "assets.extra/tf_serving_warmup_requests"
_LOGS = "predict_log", "classify_log", "regress_log"


def assets_of(meta_graph: tf.MetaGraphDef) -> list[tf.AssetFileDef]:
    """TensorFlow 1 lists them in a collection."""
    assets = list(meta_graph.asset_file_def)
    if "saved_model_assets" in meta_graph.collection_def:
        for packed in meta_graph.collection_def["saved_model_assets"].any_list.value:
            with suppress(ParseError):
                assets.append(class_named("AssetFileDef").parseFrom(packed.value))
    return assets


def asset_names(meta_graph: tf.MetaGraphDef) -> list[str]:
    """Return the files in `assets` that a meta graph names."""
    return list(dict.fromkeys(asset.filename for asset in assets_of(meta_graph) if asset.filename))


def asset_flaws(meta_graphs: list[tf.MetaGraphDef], model_file: str) -> Iterator[Flaw]:
    folder = os.path.dirname(model_file)
    for name in dict.fromkeys(name for meta_graph in meta_graphs for name in asset_names(meta_graph)):
        if not _has_asset(folder, name):
            yield Flaw("missing asset", f"the asset {brief(name, 200)} is not in the folder assets")
    for key, names in sorted(_warm_up_calls(model_file).items()):
        signatures = [graph.signature_def[key] for graph in meta_graphs if key in graph.signature_def]
        known = {name for signature in signatures for name in (*signature.inputs, *signature.outputs)}
        if not signatures or names - known:
            what = f"names {brief(min(names - known), 200)} in" if signatures else "calls"
            reason = f"{_WARM_UP} {what} the signature {brief(key, 200)}, without which Serving does not load the model"
            yield Flaw("missing signature", reason)


def _has_asset(folder: str, name: str) -> bool:
    path = os.path.join(folder, "assets", name)
    if not is_inside(os.path.join("assets", name), folder):  # On a disk, a look does no harm. No address is asked.
        return os.path.exists(path)
    return storage.is_file(path) or storage.is_folder(path)


def _warm_up_calls(model_file: str) -> dict[str, set[str]]:
    """Return the key of each signature that the warm-up requests call, with the inputs and outputs that they name."""
    folder = os.path.dirname(model_file)
    path = os.path.join(folder, _WARM_UP)
    calls: dict[str, set[str]] = {}
    if storage.is_file(path) and is_inside(_WARM_UP, folder, model_file):
        with suppress(ParseError), collected_warnings():  # The records before any damage still tell.
            for log in read_records(path, "tensorflow.serving.PredictionLog", format="tfrecord"):
                for name in filter(log.hasField, _LOGS):
                    request = getattr(log, name).request
                    names = calls.setdefault(request.model_spec.signature_name or "serving_default", set())
                    if name == "predict_log":
                        names.update(request.inputs, request.output_filter)
    return calls


def changed_assets(old_file: str, new_file: str, named: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Given two models' files, yield the path of each asset that is `added`, `removed` or `changed`, with that word.

    `named` are those that their graphs name.
    """
    olds, news = _files_of(old_file, named), _files_of(new_file, named)
    for name in sorted(olds.keys() | news.keys()):
        if name not in olds:
            yield name, "added"
        elif name not in news:
            yield name, "removed"
        elif not have_same_content(olds[name], news[name]):
            yield name, "changed"


def _files_of(model_file: str, named: Sequence[str]) -> dict[str, str]:
    """Return where each asset is, by its path within the model."""
    root = os.path.dirname(model_file)
    pending = list(_FOLDERS)
    if not any(storage.is_folder(os.path.join(root, name)) for name in _FOLDERS):  # A web server may list none.
        expected = [_WARM_UP, *(f"assets/{name}" for name in named)]
        pending += [name for name in expected if is_inside(name, root)]
    files = {}
    folders: set[str] = set()
    for name in pending:
        path = os.path.join(root, name)
        if os.path.islink(path):
            refuse_outside(name, root, model_file)
        if storage.is_folder(path):
            if (real := storage.real_path(path)) in folders:
                raise ArgumentValueError("a link leads to this folder a second time, as in a loop", file=path)
            folders.add(real)
            pending += [f"{name}/{os.path.basename(inner)}" for inner in storage.paths_in(path)]
        elif storage.is_file(path) or os.path.islink(path):  # A broken link is an error when it is read.
            files[name] = path
    return files
