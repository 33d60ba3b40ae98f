"""The baselines that are whole programs, on plain google.protobuf: plain_scripts.py JOB DESCRIPTORS FILE..."""

import os
import struct
import sys

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory


def class_named(name):
    pool = descriptor_pool.DescriptorPool()
    with open(sys.argv[2], "rb") as file:
        for each in descriptor_pb2.FileDescriptorSet.FromString(file.read()).file:
            pool.Add(each)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"tensorflow.{name}"))


def parse(name, path):
    with open(path, "rb") as file:
        return class_named(name).FromString(file.read())


def save(path, pieces):
    with open(path, "wb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def parse_model(source):
    parse("SavedModel", source)


def get_name(source):
    print(parse("GraphDef", source).node[100].name)


def rename(source, target):
    graph = parse("GraphDef", source)
    graph.node[100].name = "renamed"
    save(target, [graph.SerializeToString()])


def place(source, target):
    graph = parse("GraphDef", source)
    for node in graph.node:
        node.device = "cpu"
    save(target, [graph.SerializeToString()])


def edited_records(source, change, name="Example"):
    from google_crc32c import value

    def checksum(data):
        crc = value(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    example_class = class_named(name)
    with open(source, "rb") as file:
        while length := file.read(8):
            assert file.read(4) == checksum(length)
            data = file.read(int.from_bytes(length, "little"))
            assert file.read(4) == checksum(data)
            example = example_class.FromString(data)
            change(example)
            data = example.SerializeToString()
            length = len(data).to_bytes(8, "little")
            yield length + checksum(length) + data + checksum(data)


def relabel(source, target):
    def change(example):
        example.features.feature["label"].int64_list.value[0] = 11

    save(target, edited_records(source, change))


def drop_name(source, target):
    def change(example):
        del example.features.feature["name"]

    save(target, edited_records(source, change))


def on_examples(job, source, target):
    def append(example):
        example.features.feature["label"].int64_list.value.append(11)

    def conditional(example):
        features = example.features.feature
        if features["label"].int64_list.value[0] < 5:
            features["name"].bytes_list.value[0] = b"low"

    def new_feature(example):
        example.features.feature["split"].bytes_list.value[:] = [b"train"]

    def two(example):
        features = example.features.feature
        features["box"].float_list.value[:] = [0, 0, 1, 1]
        del features["name"]

    save(target, edited_records(source, locals()[job]))


def on_events(job, source, target):
    def retag(event):
        event.summary.value[0].tag = "train/loss"

    def delete(event):
        del event.summary.value[-1]

    def append(event):
        event.summary.value.add(tag="epoch", simple_value=1)

    def conditional(event):
        for value in event.summary.value:
            if value.tag == "accuracy":
                value.simple_value = 0.5

    save(target, edited_records(source, locals()[job], "Event"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[3:])
