"""Write the small files that the README and the docs work on: sample_files.py DIR."""

import sys
from pathlib import Path

import dynmsg
from dynmsg.onnx import ModelProto, TensorProto
from dynmsg.tf import AttrValue, Event, Example, GraphDef, NodeDef, SavedModel

PIPELINE_PROTO = """\
syntax = "proto2";
package train;

message Pipeline {
  oneof model {
    Detector ssd = 1;
    Detector rcnn = 2;
  }
  optional int32 batch_size = 3 [default = 32];
  repeated string inputs = 4;
}

message Detector {
  // How many kinds of object there are to find.
  optional int32 num_classes = 1;
  optional float learning_rate = 2;
}
"""

PIPELINE_CONFIG = """\
# Tuned for two GPUs.
ssd {
  num_classes: 90  # COCO
  learning_rate: 4e-2
}
inputs: ['a.tfrecord', 'b.tfrecord']
"""


def node(name: str, op: str, *inputs: str, device: str = "", **attr: AttrValue) -> NodeDef:
    return NodeDef(name=name, op=op, input=inputs, device=device, attr=attr)


def graph() -> GraphDef:
    floats = AttrValue(type="DT_FLOAT")
    weights = AttrValue(tensor={"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 2}, {"size": 2}]}})
    weights = dynmsg.edit(weights, "tensor.float_val = [0.5, -1, 2, 0.25]")
    return GraphDef(
        node=[
            node("x", "Placeholder", dtype=floats),
            node("w", "Const", device="/device:GPU:0", dtype=floats, value=weights),
            node("y", "MatMul", "x", "w", device="/device:GPU:0", T=floats),
        ]
    )


def model() -> SavedModel:
    signature = {
        "inputs": {"x": {"name": "x:0", "dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": -1}, {"size": 2}]}}},
        "outputs": {"y": {"name": "y:0", "dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": -1}, {"size": 2}]}}},
    }
    meta_graph = {"meta_info_def": {"tags": ["serve"]}, "graph_def": graph(), "signature_def": {"predict": signature}}
    return SavedModel(saved_model_schema_version=1, meta_graphs=[meta_graph])


def example(number: int) -> Example:
    features = {
        "image": {"bytes_list": {"value": [bytes(range(128, 256))]}},
        "label": {"int64_list": {"value": [number % 3]}},
        "name": {"bytes_list": {"value": [b"photo_%d.png" % number]}},
    }
    return Example(features={"feature": features})


def onnx_model() -> ModelProto:
    weights = dynmsg.edit(TensorProto(name="w", data_type=1, dims=[2, 2]), "float_data = [0.5, -1, 2, 0.25]")
    row = {"tensor_type": {"elem_type": 1, "shape": {"dim": [{"dim_value": 1}, {"dim_value": 2}]}}}
    ends = {"input": [{"name": "x", "type": row}], "output": [{"name": "y", "type": row}]}
    nodes = [
        {"op_type": "MatMul", "input": ["x", "w"], "output": ["product"]},
        {"op_type": "Relu", "input": ["product"], "output": ["y"]},
    ]
    graph = {"name": "net", "node": nodes, "initializer": [weights], **ends}
    return ModelProto(ir_version=8, opset_import=[{"version": 17}], graph=graph)


def event(step: int) -> Event:
    return Event(
        wall_time=1_700_000_000 + step, step=step, summary={"value": [{"tag": "loss", "simple_value": 1 / 2**step}]}
    )


def main(folder: Path) -> None:
    (folder / "model").mkdir(parents=True, exist_ok=True)
    dynmsg.write(folder / "model" / "saved_model.pb", model())
    dynmsg.write(folder / "graph.pb", graph())
    dynmsg.write_records(folder / "train.tfrecord", map(example, range(100)))
    (folder / "cut.tfrecord").write_bytes((folder / "train.tfrecord").read_bytes()[:-50])
    capture = dynmsg.edit(dynmsg.Raw(), '.1 = {1: "Ann", 2: 7}', ".2 = {float: 9.5}", ".3 = {packed: [1, 2, 3]}")
    dynmsg.write_records(folder / "capture.bin", [capture], format="grpc")
    dynmsg.write(folder / "net.onnx", onnx_model())
    (folder / "logs" / "train").mkdir(parents=True, exist_ok=True)
    dynmsg.write_records(folder / "logs" / "train" / "events.out.tfevents.1700000000", map(event, range(3)))
    (folder / "pipeline.proto").write_text(PIPELINE_PROTO, encoding="utf-8")
    (folder / "pipeline.config").write_text(PIPELINE_CONFIG, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "samples"))
