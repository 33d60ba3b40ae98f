"""Datasets: edits, tables, dicts of arrays, and work on several processes."""

from collections import deque
from functools import cache, partial

from contenders import DYNMSG, Row, ours, process, script
from inputs import path, plain

LABEL = 'features.feature["label"].int64_list.value'
TWO_COLUMNS = '.{label: features.feature["label"].values[0], name: features.feature["name"].values[0]}'
_DTYPES = {"int64_list": "int64", "float_list": "float32", "bytes_list": "object"}


@cache
def records(name, type="Example"):
    import dynmsg

    return [record.toByteArray() for record in dynmsg.read_records(path(f"{name}.tfrecord"), ours(type))]


def edit(title, name, job, *arguments):
    """A whole command, with its start-up. `job` has the first arguments of the script that does the same."""
    source, out = path(f"{name}.tfrecord"), path("out.tfrecord")
    ours = process(*DYNMSG, "edit", source, *arguments, "-o", out)
    return Row(f"`dynmsg edit` of {title}", 0.5, {"dynmsg": ours, "baseline": script(job[0], *job[1:], source, out)})


def of_examples(title, job, *arguments):
    return edit(f"200,000 Examples, {title}", "many_examples", job.split(), *arguments)


def of_events(title, job, *arguments):
    return edit(f"200,000 Events, {title}", "many_events", ["on_events", job], *arguments)


def event_columns():
    def dynmsg():
        import pyarrow  # noqa: F401

        import dynmsg

        columns = ".{step, loss: summary.value[0].simple_value}"
        return lambda: dynmsg.open(path("many_events.tfrecord"), ours("Event")).table(columns)

    def loop(parse, data):
        import pyarrow

        steps, losses = [], []
        for record in data:
            event = parse(record)
            steps.append(event.step)
            losses.append(event.summary.value[0].simple_value)
        return pyarrow.table({"step": steps, "loss": losses})

    return {
        "dynmsg": dynmsg,
        "baseline": lambda: partial(loop, plain("Event").FromString, records("many_events", "Event")),
    }


def two_columns():
    """dynmsg reads the file and checks its checksums. The others have the records in memory."""

    def dynmsg():
        import pyarrow  # noqa: F401

        import dynmsg

        return lambda: dynmsg.open(path("many_examples.tfrecord"), ours("Example")).table(TWO_COLUMNS)

    def loop(parse, data):
        import pyarrow

        labels, names = [], []
        for record in data:
            features = parse(record).features.feature
            labels.append(features["label"].int64_list.value[0])
            names.append(features["name"].bytes_list.value[0])
        return pyarrow.table({"label": labels, "name": names})

    def ptars():
        """It converts whole messages, so the two columns are then looked up in the map."""
        import ptars
        from pyarrow.compute import list_element, map_lookup, struct_field

        descriptor, data = plain("Example").DESCRIPTOR, records("many_examples")
        pool = ptars.HandlerPool([descriptor.file])

        def work():
            features = struct_field(pool.get_for_message(descriptor).list_to_record_batch(data)["features"], "feature")
            lists = [("label", "int64_list"), ("name", "bytes_list")]
            return [list_element(struct_field(map_lookup(features, k, "first"), [of, "value"]), 0) for k, of in lists]

        return work

    def parse_example():
        import tensorflow as tf

        spec = {"label": tf.io.FixedLenFeature([], tf.int64), "name": tf.io.FixedLenFeature([], tf.string)}
        return partial(tf.io.parse_example, tf.constant(records("many_examples")), spec)

    return {
        "dynmsg": dynmsg,
        "baseline": lambda: partial(loop, plain("Example").FromString, records("many_examples")),
        "ptars": ptars,
        "tf.io.parse_example": parse_example,
    }


def each(function, make_inputs):
    """Return the contender that calls a function on each input. Both are made only when the row runs."""
    return lambda: partial(lambda call, given: deque(map(call, given), 0), function(), make_inputs())


def plain_to_dict():
    import numpy

    def convert(example):
        arrays = {}
        for name, feature in example.features.feature.items():
            kind = feature.WhichOneof("kind")
            arrays[name] = numpy.array(getattr(feature, kind).value[:], _DTYPES[kind])
        return arrays

    return convert


def plain_from_dict():
    cls, kinds = plain("Example"), {"i": "int64_list", "f": "float_list", "O": "bytes_list"}

    def convert(arrays):
        example = cls()
        for name, array in arrays.items():
            getattr(example.features.feature[name], kinds[array.dtype.kind]).value.extend(array.tolist())
        return example

    return convert


def our_examples():
    return list(map(ours("Example").parseFrom, records("examples")))


def plain_examples():
    return list(map(plain("Example").FromString, records("examples")))


def dicts():
    return list(map(plain_to_dict(), plain_examples()))


def with_two_jobs(files, statement):
    def command(jobs):
        return process(
            *DYNMSG, "edit", path(f"{files}.tfrecord-*"), statement, "-o", path(f"edited_{files}/"), "-j", jobs
        )

    return {"dynmsg": command("2"), "baseline": command("1")}


ROWS = [
    of_examples("a value", "relabel", f"{LABEL}[0] = 11"),
    of_examples("a delete", "drop_name", 'del features.feature["name"]'),
    of_examples("an append", "on_examples append", 'features.feature["label"].values += 11'),
    of_examples(
        "with `--where`",
        "on_examples conditional",
        'features.feature["name"].values[0] = low',
        f"--where={LABEL}[0] < 5",
    ),
    of_examples("a new key", "on_examples new_feature", 'features.feature["split"] = {bytes_list: {value: [train]}}'),
    of_examples(
        "two statements",
        "on_examples two",
        'features.feature["box"].values = [0, 0, 1, 1]',
        'del features.feature["name"]',
    ),
    of_events("a value", "retag", "summary.value[0].tag = train/loss"),
    of_events("a delete", "delete", "del summary.value[-1]"),
    of_events("an append", "append", "summary.value += {tag: epoch, simple_value: 1}"),
    of_events("by a condition", "conditional", "summary.value[tag == accuracy].simple_value = 0.5"),
    edit("3,000 Examples of 100 kB, a value", "images", ["relabel"], f"{LABEL}[0] = 11"),
    Row("200,000 Examples to a table of two columns", 0.4, two_columns()),
    Row("200,000 Events to a table of two columns", 0.4, event_columns()),
    Row(
        "`example_to_dict`, 50,000 times",
        2.0,
        {
            "dynmsg": each(partial(ours, "example_to_dict"), our_examples),
            "baseline": each(plain_to_dict, plain_examples),
        },
    ),
    Row(
        "`example_from_dict`, 50,000 times",
        2.0,
        {"dynmsg": each(partial(ours, "example_from_dict"), dicts), "baseline": each(plain_from_dict, dicts)},
    ),
    Row("`--jobs 2` on 4 shards: 2,000,000 records, a value", 0.65, with_two_jobs("long", f"{LABEL}[0] = 11")),
    Row("`--jobs 2` on 4 shards: 200,000 records, a sum", 0.65, with_two_jobs("shard", f"{LABEL}[0] += 1")),
]
