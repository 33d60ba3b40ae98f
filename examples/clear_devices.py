"""Clear `device` in every NodeDef of a SavedModel, function bodies included, without TensorFlow.

    python examples/clear_devices.py SAVED_MODEL_DIR OUT_DIR
    python examples/clear_devices.py --demo

`clear_field` knows nothing about TensorFlow: descriptors tell it where to go, and the generic Builder does the rest.
"""

from __future__ import annotations

import argparse
import functools
import shutil
import sys
import tempfile
from pathlib import Path

from google.protobuf.descriptor import Descriptor, FieldDescriptor  # type: ignore[import-untyped, unused-ignore]

import dynmsg
from dynmsg.tf import FunctionDef, GraphDef, MetaGraphDef, NodeDef, SavedModel, SignatureDef


def clear_field(builder: dynmsg.Builder, target: FieldDescriptor) -> int:
    """Clear a field wherever it is set, in a builder or below it, and return how often it was."""
    cleared = 0
    for field, value in builder.getAllFields().items():
        if field is target:
            builder.clearField(field)
            cleared += 1
        elif field.message_type is None or not can_hold(field.message_type, target):
            continue
        elif isinstance(value, dynmsg.Message):
            cleared += clear_field(builder.getFieldBuilder(field), target)
        elif field.message_type.GetOptions().map_entry:  # As in Java, a map's entries have no attached builders.
            entries = [entry.toBuilder() for entry in value]
            cleared += sum(clear_field(entry, target) for entry in entries)
            builder.setField(field, entries)
        else:
            for index in range(len(value)):
                cleared += clear_field(builder.getRepeatedFieldBuilder(field, index), target)
    return cleared


@functools.cache
def can_hold(start: Descriptor, target: FieldDescriptor) -> bool:
    """Say whether the field can occur in a type or below it. The rest, such as weights, is shared and not visited."""
    types = [start]
    for descriptor in types:
        types += {field.message_type for field in descriptor.fields if field.message_type} - set(types)
    return target.containing_type in types


def clear_devices(source: Path, out: Path) -> int:
    """Write a copy of a SavedModel folder in which no node has a device, and return how many had one."""
    model = min(source.glob("saved_model.pb*"), default=source / "saved_model.pb")  # Or saved_model.pbtxt.
    builder = dynmsg.read(model, SavedModel).toBuilder()
    cleared = clear_field(builder, NodeDef.getDescriptor().fields_by_name["device"])
    if out.resolve() != source.resolve():
        for path in [path for path in source.rglob("*") if path.is_file()]:  # copytree would copy read-only modes.
            copy = out / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    dynmsg.write(out / model.name, builder.build())
    return cleared


def demo_model() -> SavedModel:
    """Return a model that doubles its input in a function, all of it pinned to a GPU."""
    gpu, floats = "/device:GPU:0", {"type": "DT_FLOAT"}
    double = FunctionDef(
        signature={"name": "double", "input_arg": [{"name": "a", **floats}], "output_arg": [{"name": "b", **floats}]},
        node_def=[NodeDef(name="sum", op="AddV2", input=["a", "a"], device=gpu, attr={"T": floats})],
        ret={"b": "sum:z:0"},
    )
    graph = GraphDef(
        node=[
            NodeDef(name="x", op="Placeholder", device=gpu, attr={"dtype": floats}),
            NodeDef(name="y", op="double", input=["x"], device=gpu),
        ],
        library={"function": [double]},
    )
    x, y = ({"name": name, "dtype": "DT_FLOAT", "tensor_shape": {"unknown_rank": True}} for name in ("x:0", "y:0"))
    signatures = {"serving_default": SignatureDef(inputs={"x": x}, outputs={"y": y})}
    meta_graph = MetaGraphDef(meta_info_def={"tags": ["serve"]}, graph_def=graph, signature_def=signatures)
    return SavedModel(saved_model_schema_version=1, meta_graphs=[meta_graph])


def show(title: str, folder: Path) -> None:
    graph = dynmsg.read(folder / "saved_model.pb", SavedModel).meta_graphs[0].graph_def
    nodes = {node.name: node for node in graph.node}
    for function in graph.library.function:
        nodes |= {f"{function.signature.name}/{node.name}": node for node in function.node_def}
    print(title)
    for name, node in nodes.items():
        print(f"  {name:12}{node.op:13}{node.device or '(any device)'}")


def demo() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pinned, portable = Path(folder, "pinned"), Path(folder, "portable")
        pinned.mkdir()
        dynmsg.write(pinned / "saved_model.pb", demo_model())
        show("a SavedModel that is pinned to a GPU:", pinned)
        show(f"after clearing {clear_devices(pinned, portable)} devices:", portable)


def main() -> None:
    parser = argparse.ArgumentParser(description="Clear the device of every node in a SavedModel.")
    parser.add_argument("source", metavar="SAVED_MODEL_DIR", type=Path, nargs="?")
    parser.add_argument("out", metavar="OUT_DIR", type=Path, nargs="?")
    parser.add_argument("--demo", action="store_true", help="show the job on a small model (the default)")
    options = parser.parse_args()
    if options.source is None:
        demo()
    elif options.out is None or options.demo:
        parser.error("give both folders, or --demo alone")
    else:
        try:
            print(f"cleared {clear_devices(options.source, options.out)} devices")
        except (dynmsg.Error, OSError) as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
