"""How two models differ in what they keep in other files: their variables and their assets."""

from __future__ import annotations

from collections.abc import Iterator

from dynmsg._errors import ArgumentValueError, MissingExtraError, file_error
from dynmsg._graphs.changes import Change, change_of, change_of_values, weight_changes
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import OBJECT_GRAPH, Bundle
from dynmsg._packs.tensorflow.models.assets import asset_names, changed_assets
from dynmsg._packs.tensorflow.models.model_source import Model
from dynmsg._packs.tensorflow.tensors.dtypes import DTYPES


def sidecar_changes(old: Model, new: Model, tolerance: float) -> Iterator[Change]:
    """Yield the changes, and then raise if some of those files are missing or damaged, or a model has no folder."""
    if old.model_file and new.model_file:
        named = [name for meta_graph in (*old.meta_graphs, *new.meta_graphs) for name in asset_names(meta_graph)]
        for name, change in changed_assets(old.model_file, new.model_file, named):
            yield change_of("weights", f"asset {name}", change, "its bytes differ" if change == "changed" else "")
    if old.prefix and new.prefix:
        yield from _of_checkpoints(old.prefix, new.prefix, tolerance)
    for model, other in ((old, new), (new, old)):
        _require_sidecars(model, other)


def _require_sidecars(model: Model, other: Model) -> None:
    """Raise if a model lacks the files that it needs, or those that the other has."""
    if model.prefix is None:
        if prefixes.exists(other.prefix) or (model.lacks_folder and model.names_sidecars()):
            reason = "the variables and assets cannot be compared: they are read only in a model's folder"
            raise ArgumentValueError(reason, file=model.name)
        return
    if prefixes.exists(model.prefix):
        return
    if prefixes.exists(other.prefix) or (model.model_file and model.restores_variables()):
        reason = "the variables cannot be compared, since this file of the checkpoint is missing"
        raise file_error(FileNotFoundError(2, reason), prefixes.index_of(model.prefix))


def _of_checkpoints(old: str, new: str, tolerance: float) -> Iterator[Change]:
    if not (prefixes.exists(old) and prefixes.exists(new)):
        return
    for prefix in (old, new):
        prefixes.refuse_links_outside(prefix)
    is_copy = prefixes.have_same_bytes(old, new)
    try:
        bundles = Bundle(old), Bundle(new)
    except MissingExtraError:
        if is_copy:
            return
        raise
    for bundle in bundles:
        bundle.check_data_files()
    if not is_copy:
        yield from _variable_changes(*bundles, tolerance)


def _variable_changes(old: Bundle, new: Bundle, tolerance: float) -> Iterator[Change]:
    def compare(key: str) -> Change | None:
        if old.entries[key].dtype in DTYPES:
            return change_of_values(old.in_blocks(key), new.in_blocks(key), tolerance)
        is_same = b"".join(old.bytes_of(key, old.entries[key])) == b"".join(new.bytes_of(key, new.entries[key]))
        return None if is_same else change_of("weights", "", "changed", "its bytes differ")

    names = new.own_names() | old.own_names()
    for key, change in weight_changes(_forms_in(old), _forms_in(new), compare):
        yield change | {"place": f"variable {key} ({names[key]})" if key in names else f"variable {key}"}


def _forms_in(bundle: Bundle) -> dict[str, str]:
    return {key: f"{dtype} {shape}" for key, dtype, shape, _ in bundle.weights() if key != OBJECT_GRAPH}
