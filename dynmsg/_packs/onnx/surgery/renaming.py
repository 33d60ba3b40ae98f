"""Renaming a value, wherever it is used."""

from __future__ import annotations

from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentValueError, NotFoundError, brief, nearest
from dynmsg._graphs import rewiring
from dynmsg._graphs.recipes import recipe
from dynmsg._messages.interface import Message
from dynmsg._packs.onnx.graphs.model_editor import ModelEditor, model_to_change
from dynmsg._packs.onnx.graphs.onnx_model import OnnxModel, OnnxScope


@recipe
def rename(model: Message, old: str, new: str) -> Message:
    """Return a model in which an input, an output, a weight or an inner value has another name, wherever it is used.

    The top graph's value is meant if it has one. Otherwise each graph inside a node, and each function, that has a
    value of this name is changed.

    Raises:
        NotFoundError: There is no value `old`.
        ArgumentValueError: `new` is empty, or is taken in that graph or in any graph around it or inside it.
    """
    old, new = string_check("old")(old), string_check("new")(new)
    if not new:
        raise ArgumentValueError("a value's name cannot be empty: that leaves out an optional input")
    opened = model_to_change(model)
    editor = ModelEditor(opened)
    for scope in _owners(opened, old):
        root = list(scope.outward())[-1]
        if holder := next((other for other in root.scopes() if new in other.names or new in other.captured), None):
            raise ArgumentValueError(f"the name {brief(new, 200)} is taken already, in {holder.title or 'the graph'}")
        rewiring.rename(editor.rewirings, scope, {old: new})
        editor.rename_notes(scope, {old: new})
    renamed: Message = editor.result()
    return renamed


def _owners(model: OnnxModel, name: str) -> list[OnnxScope]:
    if name in model.top.names:
        return [model.top]
    if owners := [scope for scope in model.scopes if name in scope.names]:
        return owners
    reason = f"the model has no value {brief(name, 200)}"
    for scope in model.scopes:
        for node in scope.nodes:
            if node.name == name and any(node.outputs):
                raise NotFoundError(f"{reason}; that is a node's name", suggestion=next(filter(None, node.outputs)))
    raise NotFoundError(reason, suggestion=nearest(name, (str(own) for scope in model.scopes for own in scope.names)))
