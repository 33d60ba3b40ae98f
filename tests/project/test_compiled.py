"""The compiled modules: when they are used, that they agree with their source, and that they keep Python's safety."""

import gc
import inspect
import io
import os
import pydoc
import shutil
import signal
import subprocess
import sys
import traceback
import weakref
from pathlib import Path

import pytest
from small_schemas import ITEM, ORDER, load, run_python

import dynmsg
from dynmsg.tf import AttrValue, ConfigProto, GraphDef, NodeDef, TensorProto

ROOT = Path(__file__).resolve().parents[2]
compiled = pytest.mark.skipif(dynmsg.implementation() != "compiled", reason="the hot modules are not compiled")


def python_in(folder, *arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(folder), "DYNMSG_PLAIN": ""} | environment
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture
def clone(tmp_path):
    """A copy of the package with its binaries."""
    shutil.copytree(ROOT / "dynmsg", tmp_path / "dynmsg", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "descriptors", tmp_path / "descriptors")
    return tmp_path


@compiled
def test_compiled_and_plain_modules_agree_on_random_input():
    code = f"import runpy; runpy.run_path({str(ROOT / 'tests/project/outcomes.py')!r}, run_name='__main__')"
    ours, plain = (run_python(code, DYNMSG_PLAIN=value).splitlines() for value in ("", "1"))
    assert sum(b"Error: " in line for line in ours) > 1000 < sum(b"Error: " not in line for line in ours)
    for one, other in zip(ours, plain, strict=True):
        assert one == other


@compiled
@pytest.mark.parametrize("file", ["_wire/wire.py", "_wire/wire.pxd", "_compiled/byte_primitives.py"])
def test_an_edited_source_is_not_shadowed_by_its_binary(clone, file):
    code = "import dynmsg._wire.wire as wire; print(dynmsg.implementation(), type(wire.varint).__name__)"
    code = "import dynmsg; " + code
    assert python_in(clone, "-c", code).stdout == "compiled cython_function_or_method\n"
    source = clone / "dynmsg" / file
    times = source.stat()
    source.write_bytes(source.read_bytes()[:-1] + b" ")  # Neither the size nor the time gives the edit away.
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert (
        python_in(clone, "-c", code).stdout
        == f"plain Python, since dynmsg/{file} has changed after the build function\n"
    )


def test_the_version_says_what_runs():
    output = python_in(ROOT, "-m", "dynmsg", "--version", DYNMSG_PLAIN="1").stdout
    assert output == f"dynmsg {dynmsg.__version__} (plain Python, since DYNMSG_PLAIN is set)\n"


def test_classes_look_handwritten():
    assert str(inspect.signature(NodeDef.getName)).startswith("(self")
    assert (NodeDef.getName.__name__, NodeDef.getOp.__qualname__) == ("getName", "NodeDef.getOp")
    assert "getName(self" in pydoc.render_doc(NodeDef, renderer=pydoc.plaintext)
    assert "def path(" in inspect.getsource(inspect.getmodule(dynmsg.Match))
    with pytest.raises(TypeError) as caught:
        NodeDef.newBuilder().setName(5)
    frames = traceback.extract_tb(caught.tb)
    assert "setName" in [frame.name for frame in frames[1:3]]
    assert all(frame.filename.endswith(".py") and frame.lineno for frame in frames)


def long_calls():
    graph = GraphDef.parseFrom(GraphDef(node=[NodeDef(name="a", attr={"T": {"i": 1}})]).toByteArray() * 300_000)
    tensor = TensorProto(tensor_content=bytes(30_000_000))
    numbers = TensorProto(int_val=range(1_000_000))
    parsed_numbers = TensorProto.parseFrom(numbers.toByteArray() * 2)
    built = GraphDef(node=[NodeDef(name="a", attr={"T": {"i": 1}})] * 500_000)
    text = b'node { name: "a" attr { key: "T" value { i: 1 } } }\n' * 300_000
    counts = ConfigProto(device_count=dict.fromkeys(map(str, range(100_000)), 1))
    parsed_counts = ConfigProto.parseFrom(counts.toByteArray())
    as_json, one_string = dynmsg.encode(graph, format="json"), dynmsg.encode(tensor, format="json")
    some = GraphDef.parseFrom(GraphDef(node=[NodeDef(name="a")]).toByteArray() * 50_000)
    renamed = GraphDef.parseFrom(dynmsg.edit(some, "node[*].name = b").toByteArray())
    records = b"\x07\n\x05\n\x01a\x10\x01" * 500_000

    def opened(data, cls, format):
        return dynmsg.open(io.BytesIO(data), cls, format=format)

    return {
        "text in": lambda: dynmsg.decode(text, GraphDef, format="text"),
        "one string in": lambda: dynmsg.decode(
            b'tensor_content: "%b"' % (b"\\000" * 20_000_000), TensorProto, format="text"
        ),
        "text out": lambda: dynmsg.encode(graph, format="text"),
        "one string out": lambda: dynmsg.encode(tensor, format="text"),
        "JSON out": lambda: dynmsg.encode(graph, format="json"),
        "JSON in": lambda: dynmsg.decode(as_json, GraphDef, format="json"),
        "one string of JSON in": lambda: dynmsg.decode(one_string, TensorProto, format="json"),
        "diff": lambda: dynmsg.diff(some, renamed),
        "edit of a text": lambda: (
            opened(text[: len(text) // 6], GraphDef, "text").edit("del node[*].name").save(io.BytesIO())
        ),
        "edit of records": lambda: (
            opened(records, ConfigProto, "delimited").edit("del device_count").save(io.BytesIO())
        ),
        "numbers out": lambda: dynmsg.encode(numbers, format="json"),
        "select": lambda: dynmsg.select(graph, "..(tensorflow.AttrValue)[i == 2]"),
        "edit": lambda: dynmsg.edit(graph, "node[*].op = b"),
        "serialize": built.toByteArray,
        "fold": lambda: dynmsg.encode(built),
        "serialize numbers": numbers.toByteArray,
        "fold a map": lambda: dynmsg.encode(counts),
        "construct": lambda: GraphDef(node=[{"name": "a"}] * 100_000),
        "construct numbers": lambda: TensorProto(int_val=[1] * 2_000_000),
        "merge": lambda: GraphDef(version=1).toBuilder().mergeFrom(graph),
        "merge numbers": lambda: TensorProto(dtype=1).toBuilder().mergeFrom(parsed_numbers),
        "numbers to a dict": lambda: dynmsg.to_dict(parsed_numbers),
        "merge a map": lambda: counts.toBuilder().mergeFrom(parsed_counts),
        "child builders": lambda: graph.toBuilder().getNodeBuilderList(),
        "hash a map": lambda: hash(parsed_counts.toBuilder().build()),
    }


@compiled
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_a_signal_gets_through_during_a_long_call():
    """Signals that arrive while compiled code does not look for them count as one, so few would reach the handler."""
    left = 0

    def handler(*_):
        nonlocal left
        left -= 1
        if left == 0:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handler)
    deaf = []
    try:
        for name, call in long_calls().items():
            call()  # This does the imports, during which signals would get through anyway.
            gc.disable()  # Python drops an interrupt that lands in a finalizer or in the collector's callback.
            left = 40
            signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
            try:
                call()
                deaf.append(name)
            except KeyboardInterrupt:
                pass
            signal.setitimer(signal.ITIMER_REAL, 0)
            gc.enable()
    finally:
        gc.enable()
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert deaf == []


@pytest.mark.parametrize(
    "step",
    [
        "top = AttrValue(list={'func': [NameAttrList(attr={'a': top})]})",
        "child = child.getListBuilder().addFuncBuilder().putAttrBuilderIfAbsent('a')",
    ],
)
def test_a_very_deep_message_is_refused_and_freed_without_overflowing_the_stack(step):
    stack_size = 1 << 19 if sys.version_info < (3, 13) else 1 << 22  # 3.13 needs more to free any deep objects.
    code = f"""
import dynmsg, threading
from dynmsg.tf import AttrValue, NameAttrList

def work():
    top = child = AttrValue.newBuilder()
    for _ in range(20_000):
        {step}
    child = None
    for use in (str, hash, dynmsg.encode, lambda top: top.toByteArray(), lambda top: dynmsg.edit(top, "..i = 1")):
        try:
            use(top.build() if isinstance(top, dynmsg.Builder) else top)
        except dynmsg.Error:
            print("refused")
    del top
    print("freed")

threading.stack_size({stack_size})
threading.Thread(target=work).start()
"""
    assert run_python(code.replace("20_000", "3000" if "child" in step else "20_000")).split() == [b"refused"] * 5 + [
        b"freed"
    ]


def test_objects_that_the_collector_does_not_visit_keep_no_schema_alive():
    def use():
        order = load(ITEM, ORDER)["shop.Order"]
        builder = order.newBuilder()
        builder.getItemBuilder().setName("a")
        message = dynmsg.edit(order.parseFrom(builder.build().toByteArray()), "item.name = b")
        assert dynmsg.decode(dynmsg.encode(message, format="text"), order, format="text") == message
        return weakref.ref(order)

    watched = use()
    for _ in range(3):
        gc.collect()
    assert watched() is None


def test_a_subclass_of_a_built_in_is_taken_like_the_built_in():
    class Name(str):
        pass

    class Data(bytes):
        pass

    node = NodeDef(name=Name("a"), input=[Name("b")], attr={Name("c"): AttrValue(s=Data(b"d"))})
    assert NodeDef.parseFrom(Data(node.toByteArray())) == node == dynmsg.decode(Name(node), NodeDef, format="text")
    assert (
        dynmsg.get(dynmsg.edit(node, (Name("attr[$k].s"), Data(b"e")), variables={"k": Name("c")}), "attr[*].s") == b"e"
    )
