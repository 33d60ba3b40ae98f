"""What a model uses that another version of TensorFlow lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dynmsg._errors import brief
from dynmsg._packs.tensorflow.graphs.op_registry import Graph, defaults_of
from dynmsg._packs.tensorflow.tensors.dtypes import dtype_name
from dynmsg.display import counted

if TYPE_CHECKING:
    from dynmsg import tf

_Lack = tuple[str, str, bool]  # A finding's kind, what is lacking, and whether stripping defaults cures it.


def lacking_in(graph: Graph, op_list: tf.OpList) -> Iterator[dict[str, object]]:
    """Yield a finding for each op, attribute and dtype that a list of ops lacks, however many nodes use it."""
    theirs = {op.name: {attr.name: attr for attr in op.attr} for op in op_list.op}
    users: dict[_Lack, list[str]] = defaultdict(list)
    for scope in graph.scopes:
        for node in (node for node in scope.nodes if node.op not in graph.functions):
            for lack in _of_node(node, theirs.get(node.op), defaults_of(graph.definition(node.op))):
                users[lack].append(scope.title(node.name))
    for (kind, what, is_curable), titles in users.items():
        cure = "strip-default-attrs cures this" if is_curable else "stripping defaults does not help"
        used = f"{titles[0]} and {counted(len(titles) - 1, 'other')}" if len(titles) > 1 else titles[0]
        message = f"the runtime lacks {what}, for {used}; {cure}"
        yield {"kind": kind, "message": message, "is_cured_by_stripping": is_curable}


def _of_node(
    node: tf.NodeDef, attrs: dict[str, tf.OpDef.AttrDef] | None, defaults: dict[str, tf.AttrValue]
) -> Iterator[_Lack]:
    op = brief(node.op, 200)
    if attrs is None:
        yield "missing op", f"the op {op}", False
        return
    for name, value in node.attr.items():
        if name not in attrs:
            if not name.startswith("_"):  # Those are notes, which any runtime passes over.
                yield "missing attribute", f"the attribute {brief(name)} of {op}", value == defaults.get(name)
        elif (allowed := attrs[name].allowed_values.list.type) and value.hasType() and value.type not in allowed:
            yield "missing dtype", f"{dtype_name(value.type)} as the {brief(name)} of {op}", False
    for name in defaults:
        if name in attrs and name not in node.attr and not attrs[name].hasDefaultValue():
            yield "missing default", f"a default for the attribute {brief(name)} of {op}", False
