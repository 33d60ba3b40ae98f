"""The files that the benchmarks read, written with plain google.protobuf where it can."""

import random
from functools import cache
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format

DESCRIPTORS = Path(__file__).resolve().parents[1] / "descriptors" / "tensorflow.binpb"
FOLDER = Path(__file__).resolve().parents[1] / "build" / "benchmarks"


@cache
def _pool():
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTORS.read_bytes()).file:
        pool.Add(file)
    return pool


def plain(name):
    """Return a plain google.protobuf class of TensorFlow's."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tensorflow.{name}"))


def path(name):
    return str(FOLDER / name)


def read(name):
    return (FOLDER / name).read_bytes()


def type_of(name):
    return {"model": "SavedModel", "saved_model": "SavedModel", "summary": "Summary"}.get(
        name.split(".")[0], "GraphDef"
    )


def wide(count):
    graph = plain("GraphDef")()
    for index in range(count):
        inputs = [f"block/node_{max(index - back, 0)}" for back in (1, 2)]
        node = graph.node.add(name=f"block/node_{index}", op="AddV2", input=inputs, device="/device:GPU:0")
        node.attr["T"].type = 1
        node.attr["N"].i = 2
    return graph


def heavy(count, size=1_000_000):
    graph, weights = plain("GraphDef")(), random.Random(0).randbytes(size)
    for index in range(count):
        tensor = graph.node.add(name=f"weights_{index}", op="Const").attr["value"].tensor
        tensor.dtype, tensor.tensor_content = 1, weights
        tensor.tensor_shape.dim.add(size=size // 4)
    return graph


def exported():
    """Return MobileNetV2 with random weights, as TensorFlow exports it: a SavedModel, and a frozen graph."""
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    tf.keras.utils.set_random_seed(0)
    network = tf.keras.applications.MobileNetV2(weights=None)
    network.export(path("mobilenet"), verbose=False)
    function = tf.function(network).get_concrete_function(tf.TensorSpec([1, 224, 224, 3]))
    frozen = convert_variables_to_constants_v2(function).graph.as_graph_def().SerializeToString()
    return plain("SavedModel").FromString(read("mobilenet/saved_model.pb")), plain("GraphDef").FromString(frozen)


def layered(width=768, layers=17):
    """Return an ONNX model of 321 MB, with a transformer's feed-forward layers and a batch size of 1."""
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper

    generator, nodes, tensors, value = np.random.default_rng(0), [], [], "x"

    def add(op, name, **constants):
        nonlocal value
        names = [f"{name}.{key}" for key in constants]
        tensors.extend(map(numpy_helper.from_array, constants.values(), names))
        nodes.append(helper.make_node(op, [value, *names], [name], name))
        value = name

    def weights(*shape):
        return generator.random(shape, "float32") / 1000

    for layer in range(layers):
        add("LayerNormalization", f"{layer}/norm", scale=weights(width))
        add("Reshape", f"{layer}/heads", shape=np.int64([1, 128, 12, width // 12]))
        add("Softmax", f"{layer}/softmax")
        add("Reshape", f"{layer}/joined", shape=np.int64([1, 128, width]))
        add("MatMul", f"{layer}/up", weight=weights(width, 4 * width))
        add("Add", f"{layer}/shifted", bias=weights(4 * width))
        add("Relu", f"{layer}/relu")
        add("Identity", f"{layer}/same")
        add("MatMul", f"{layer}/down", weight=weights(4 * width, width))
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 128, width]) for name in ("x", value)]
    graph = helper.make_graph(nodes, "layered", ends[:1], ends[1:], tensors)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def write_models():
    """Write the ONNX model, a second one with one weight changed, and that one's weights."""
    import onnx
    import safetensors.numpy

    model = layered()
    onnx.save(model, path("layered.onnx"))
    weight = next(tensor for tensor in model.graph.initializer if tensor.name == "8/up.weight")
    weight.raw_data = weight.raw_data[4:] + weight.raw_data[:4]
    onnx.save(model, path("tuned.onnx"))
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    safetensors.numpy.save_file(arrays, path("tuned.safetensors"))


def example(index, image=None):
    record = plain("Example")()
    features = record.features.feature
    features["label"].int64_list.value.append(index % 10)
    features["name"].bytes_list.value.append(b"image_%d.png" % index)
    features["box"].float_list.value.extend([0.1, 0.2, 0.3, 0.4])
    if image:
        features["image"].bytes_list.value.append(image)
    return record


def event(index):
    """Return a record of a training log."""
    values = [{"tag": tag, "simple_value": 1 / (index + 3)} for tag in ("loss", "accuracy", "learning_rate")]
    return plain("Event")(wall_time=1.7e9 + index, step=index, summary={"value": values})


def write_records(name, messages):
    import dynmsg

    dynmsg.write_records(path(name), messages)


def write_datasets():
    import dynmsg

    for name, count in (("examples", 50_000), ("few_examples", 5_000), ("many_examples", 200_000)):
        write_records(f"{name}.tfrecord", map(example, range(count)))
    write_records("many_events.tfrecord", map(event, range(200_000)))
    image = random.Random(0).randbytes(100_000)
    write_records("images.tfrecord", (example(index, image=image) for index in range(3_000)))
    dynmsg.open(path("many_examples.tfrecord")).convert(path("shard.tfrecord"), shards=4)
    for shard in FOLDER.glob("shard.tfrecord-*"):
        shard.with_name(shard.name.replace("shard", "long")).write_bytes(shard.read_bytes() * 10)
    log = plain("Summary")(value=[value for index in range(20_000) for value in event(index).summary.value])
    (FOLDER / "summary.pb").write_bytes(log.SerializeToString())
    (FOLDER / "summary.json").write_text(json_format.MessageToJson(log))


def write_all():
    import dynmsg
    from dynmsg.tf import GraphDef

    FOLDER.mkdir(parents=True, exist_ok=True)
    write_models()
    model = plain("SavedModel")(saved_model_schema_version=1)
    model.meta_graphs.add(graph_def=wide(250)).meta_info_def.tags.append("serve")
    messages = {"wide": wide(50_000), "narrow": wide(5_000), "heavy": heavy(200), "saved_model": model}
    messages["model"], messages["frozen"] = exported()
    for name, message in (messages | {"large": heavy(5_000, 100_000)}).items():
        (FOLDER / f"{name}.pb").write_bytes(message.SerializeToString())
    for name in ("wide", "narrow", "model", "frozen"):
        (FOLDER / f"{name}.pbtxt").write_text(text_format.MessageToString(messages[name]))
        (FOLDER / f"{name}.json").write_text(json_format.MessageToJson(messages[name], descriptor_pool=_pool()))
    dynmsg.write(path("wide.yaml"), GraphDef.parseFrom(read("wide.pb")))
    dynmsg.write(path("string.pbtxt"), GraphDef.parseFrom(heavy(1, 7_000_000).SerializeToString()))

    write_datasets()
