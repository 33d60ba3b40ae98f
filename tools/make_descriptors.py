"""Write the bundled files: make_descriptors.py WHEELS_DIR OUT_DIR. It imports TensorFlow and onnx, for their ops."""

import json
import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

import dynmsg

# By pack, its wheel. Serving's comes after TensorFlow's, whose files it imports.
WHEELS = {"tensorflow": "tensorflow_cpu-*.whl", "serving": "tensorflow_serving_api-*.whl", "onnx": "onnx-*.whl"}


def descriptor_set(wheel: Path) -> bytes:
    files = [file for file in dynmsg.load(wheel).descriptor_set().file if not file.name.endswith("_test.proto")]
    data = FileDescriptorSet(file=files).SerializeToString(deterministic=True)
    print(f"{wheel.name}: {len(files)} files, {len(dynmsg.load(data))} types, {len(data)} bytes")
    return data


def op_list() -> bytes:
    """Return the ops of the installed TensorFlow, without their documentation."""
    from tensorflow.python.client import pywrap_tf_session as api

    ops = dynmsg.decode(api.TF_GetBuffer(api.TF_GetAllOpList()), "tensorflow.OpList")
    data = dynmsg.encode(dynmsg.edit(ops, "del ..summary", "del ..description", allow_empty=True))
    print(f"{len(dynmsg.get(ops, 'op'))} ops, {len(data)} bytes")
    return data


def onnx_ops() -> bytes:
    """Return what the installed onnx knows of each version of each op, as `op_table.py` in the pack reads it."""
    import onnx

    ops: dict[str, dict[str, list[dict]]] = {}
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version):
        ops.setdefault(schema.domain, {}).setdefault(schema.name, []).append(onnx_op(schema))
    opsets = {domain: latest for domain, (_, latest) in onnx.defs.C.schema_version_map().items()}
    print(f"{sum(map(len, ops.values()))} ONNX ops, up to the opsets {opsets}")
    table = {"ir_version": onnx.IR_VERSION, "opsets": opsets, "ops": ops}
    return json.dumps(table, sort_keys=True, separators=(",", ":")).encode() + b"\n"


def onnx_op(schema) -> dict:
    only_types = {rule.type_param_str: rule.allowed_type_strs for rule in schema.type_constraints}

    def parameter(formal) -> list[str]:
        allowed = only_types.get(formal.type_str, ())
        return [formal.option.name.lower(), allowed[0] if len(allowed) == 1 else formal.type_str]

    op = {
        "since": schema.since_version,
        "inputs": list(map(parameter, schema.inputs)),
        "outputs": list(map(parameter, schema.outputs)),
        "input_range": [schema.min_input, schema.max_input],
        "output_range": [schema.min_output, schema.max_output],
        "attributes": {name: int(attribute.type) for name, attribute in schema.attributes.items()},
        "required": sorted(name for name, attribute in schema.attributes.items() if attribute.required),
    }
    if schema.deprecated:
        op["is_deprecated"] = True
    # These two are in onnx's C++ source, and its Python API does not tell.
    if schema.name == "BatchNormalization":
        op["gives_one_or_all"] = True
    if schema.name == "LayerNormalization":
        op["takes_any_attribute"] = True
    return op


def main(wheels: Path, out: Path) -> None:
    for name, pattern in WHEELS.items():
        (out / f"{name}.binpb").write_bytes(descriptor_set(next(wheels.glob(pattern))))
    (out / "tensorflow_ops.binpb").write_bytes(op_list())
    (out / "onnx_ops.json").write_bytes(onnx_ops())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
