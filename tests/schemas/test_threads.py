import os

import pytest
from small_schemas import run_python

PRELUDE = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor

def together(work):
    barrier = threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda n: (barrier.wait(), work(n))[1], range(8)))
"""

FIRST_USE = """
def first_import(n):
    if n % 2:
        from dynmsg.tf.eager import ResourceDtypeAndShape
    import dynmsg
    return [dynmsg.bundled("tensorflow")["tensorflow.GraphDef"], dynmsg.tf.CostGraphDef.Node, dynmsg.tf.DataType]

sys.setswitchinterval(1e-5)
classes = together(first_import)
assert classes == [classes[0]] * 8
GraphDef = classes[0][0]

import pickle, dynmsg
from small_schemas import ITEM, ORDER, load
node = b"\\x0a\\x01a\\x1a\\x01b\\x2a\\x07\\x0a\\x01T\\x12\\x02\\x30\\x01"
data = (b"\\x0a" + bytes([len(node)]) + node) * 20

def shared():
    parsed = GraphDef.parseFrom(data)
    return parsed, parsed.toBuilder().addNode({"attr": {"k": {}}}).build()

def use(graphs, schema, n):
    seen = [pickle.loads(pickle.dumps(schema["shop.Order"](item={"name": "a"})))]
    for graph in graphs:
        seen += [hash(graph), graph.toByteArray(), str(graph), [dict(each.attr) for each in graph.node]]
        builder = graph.toBuilder().addNode({"name": str(n)})
        builder.getNodeBuilder(n).addInput("c").putAttrBuilderIfAbsent("T").setI(n)
        seen += [builder.removeNode(9).build().toByteArray(), graph.getSerializedSize()]
    return seen

graphs, schema = shared(), load(ITEM, ORDER)
assert together(lambda n: use(graphs, schema, n)) == [use(shared(), schema, n) for n in range(8)]
print("agreed")
"""

# The parent's import is held before it makes the sub-modules, until the other threads have begun theirs.
LATE_SUB_MODULE = """
import dynmsg
real, begun = dynmsg.Schema.install, threading.Event()

def held(*arguments, **options):
    begun.set()
    time.sleep(0.1)
    return real(*arguments, **options)

def work(n):
    if n == 0:
        import dynmsg.tf
    begun.wait()
    from dynmsg.tf.data.experimental import SnapshotRecord
    return SnapshotRecord

dynmsg.Schema.install = held
assert len(set(together(work))) == 1
print("agreed")
"""


@pytest.mark.parametrize("code", [FIRST_USE, LATE_SUB_MODULE], ids=["first use", "late sub-module"])
def test_eight_threads_agree_with_one(code):
    assert run_python(PRELUDE + code).strip() == b"agreed"


# A thread is held inside some first use, and the main thread forks meanwhile. Both processes then do the same work.
FORK = """
import os, signal, dynmsg
begun = threading.Event()

def hold(frame, event, argument):
    if event == "call" and (frame.f_globals["__name__"], frame.f_code.co_name) == {place!r} and not begun.is_set():
        begun.set()
        time.sleep(0.3)

def work():
    return dynmsg.encode(dynmsg.tf.GraphDef(node=[dict(name="a")]), format="yaml")

thread = threading.Thread(target=lambda: (sys.setprofile(hold), work()))
thread.start()
assert begun.wait(60)
if not os.fork():
    signal.alarm(30)
    os._exit(b"name: a" not in work())
print(os.wait()[1], b"name: a" in work())
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    "place",
    [
        ("dynmsg._messages.classes.synthesis", "synthesize"),
        ("dynmsg._documents.pack", "_load"),
        pytest.param(("dynmsg._descriptors.model", "message_type"), marks=pytest.mark.plain),
        ("dynmsg._messages.classes.builder", "<module>"),
        ("yaml.reader", "<module>"),
    ],
    ids=lambda place: place[0],
)
def test_a_child_that_is_forked_during_a_first_use_does_not_hang(place):
    assert run_python(PRELUDE + FORK.format(place=place)).strip() == b"0 True"


# This handler runs after dynmsg's own, and lets a thread begin its first use in the last moment before the fork.
LAST_MOMENT = """
import os, signal
forking = threading.Event()
os.register_at_fork(before=lambda: (forking.set(), time.sleep(0.3)))
import dynmsg

thread = threading.Thread(target=lambda: (forking.wait(), dynmsg.tf.GraphDef))
thread.start()
if not os.fork():
    signal.alarm(30)
    os._exit(dynmsg.tf.GraphDef(version=1).version - 1)
print(os.wait()[1], dynmsg.tf.GraphDef(version=1).version)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_first_use_that_begins_during_a_fork_does_not_hang_the_child():
    assert run_python(PRELUDE + LAST_MOMENT).strip() == b"0 1"
