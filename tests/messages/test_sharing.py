"""What edits cost, by counting and by measuring memory."""

import sys
import tracemalloc

import pytest
from small_schemas import run_python

import dynmsg
from dynmsg._messages.content import fold
from dynmsg._messages.storage.entries import Entries
from dynmsg._messages.storage.items import Items
from dynmsg.tf import GraphDef, NodeDef, TensorProto


def graph(nodes):
    return GraphDef.parseFrom(GraphDef(node=[{"name": f"n{n}", "device": "gpu"} for n in range(nodes)]).toByteArray())


def calls(work):
    """Count the calls of Python and C functions."""
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(events)


def peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


LOOPS = {
    "setNode": lambda b, n: b.setNode(n, b.getNode(n).toBuilder().clearDevice().build()),
    "attribute": lambda b, n: b.setNode(n, b.node[n].toBuilder().clearDevice()),
    "child": lambda b, n: b.getNodeBuilder(n).setDevice(b.getNodeList()[n].name),
    "append": lambda b, n: b.addNode(b.node[-1]),
    "map": lambda b, n: b.getNodeBuilder(0).putAttr(str(n), {"i": len(b.getNodeOrBuilder(0).attr)}),
}


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.plain
def test_a_loop_of_edits_is_linear_and_copies_no_list(loop, monkeypatch):
    def work(builder):
        for n in range(builder.getNodeCount()):
            LOOPS[loop](builder, n)

    work(graph(2).toBuilder())
    for container in (Items, Entries):
        monkeypatch.setattr(container, "_copy", None)
    small, large = graph(50).toBuilder(), graph(500).toBuilder()
    assert calls(lambda: work(large)) < 11 * calls(lambda: work(small))


def test_one_edit_costs_the_same_in_a_graph_of_any_size():
    def rename(old):
        builder = old.toBuilder()
        builder.getNodeBuilder(5).setName("x")
        assert builder.build().getNode(5).name != old.node[5].name

    small, large = graph(10), graph(3000)
    rename(small)
    assert calls(lambda: rename(large)) == calls(lambda: rename(small))
    assert peak(lambda: rename(large)) < 10_000


def _with_nested_attr(builder, n):
    builder.getNodeBuilder(0).putAttrBuilderIfAbsent(str(n)).getListBuilder().addI(n)


VERSIONS = {
    "putAttr": lambda b, n: b.getNodeBuilder(0).putAttr(str(n), {"i": n}),
    "addNode": lambda b, n: b.addNode({"name": "x"}),
    "addInput": lambda b, n: b.getNodeBuilder(0).addInput("x"),
    "setNode": lambda b, n: b.setNode(n, {"name": "x"}),
    "getNodeBuilder": lambda b, n: b.getNodeBuilder(n).setName("x"),
    "addNodeBuilder": lambda b, n: b.addNodeBuilder().setName("x"),
    "removeNode": lambda b, n: b.removeNode(0),
    "insert and edit": lambda b, n: b.addNode(0, {}).getNodeBuilder(n).setName("x"),
    "nested": _with_nested_attr,
}


@pytest.mark.parametrize("one_builder", [False, True])
@pytest.mark.parametrize("edit", VERSIONS)
def test_a_late_version_costs_about_as_much_as_an_early_one(edit, one_builder):
    def last_versions(count):
        """Return the calls and the memory of the last 50 versions, which are all kept."""
        state = {"builder": graph(count + 100).toBuilder(), "versions": []}

        def make(numbers):
            for n in numbers:
                VERSIONS[edit](state["builder"], n)
                state["versions"].append(state["builder"].build())
                if not one_builder:
                    state["builder"] = state["versions"][-1].toBuilder()

        make(range(count))
        return calls(lambda: make(range(count, count + 50))), peak(lambda: make(range(count + 50, count + 100)))

    (early_calls, early_memory), (late_calls, late_memory) = last_versions(100), last_versions(3000)
    assert late_calls < 2 * early_calls
    assert late_memory < 2 * early_memory


@pytest.mark.parametrize("parsed", [False, True])
def test_build_checks_only_the_required_fields_of_what_is_new(zoo, parsed):
    cls, blank = zoo["zoo2.Ticket"], zoo["zoo2.Badge"].getDefaultInstance()

    def late_version(count):
        ticket = cls(badges=[{"owner": "a"}] * count, by_gate={str(n): {"owner": "a"} for n in range(count)})
        ticket = cls.parseFrom(ticket.toByteArray()) if parsed else ticket
        for n in range(100):
            ticket = ticket.toBuilder().addBadges({"owner": "b"}).putByGate(str(n), {"owner": "b"}).build()
        return ticket

    def cost(ticket):
        return calls(lambda: ticket.toBuilder().addBadges({"owner": "c"}).putByGate("c", {"owner": "c"}).build())

    small, large = late_version(100), late_version(3000)
    assert cost(large) < 2 * cost(small)
    broken = large.toBuilder().setBadges(7, blank).putByGate("5", blank)
    for n in range(40):  # Enough to move the two into the trees.
        broken = broken.addBadges({"owner": "b"}).putByGate(f"x{n}", {"owner": "b"}).buildPartial().toBuilder()
    assert broken.findInitializationErrors() == ("badges[7].owner", 'by_gate["5"].owner')


def test_a_long_list_beside_a_child_is_serialized_by_the_engine():
    def tensor(size):
        return TensorProto.parseFrom(TensorProto(tensor_shape={}, string_val=[b"x" * 20] * size).toByteArray())

    small, large = tensor(1000), tensor(10_000)
    assert peak(large.toByteArray) < 1.5 * large.getSerializedSize()
    assert calls(small.toByteArray) == calls(large.toByteArray)


def test_large_children_written_one_by_one_give_the_engines_bytes():
    node = NodeDef(attr={"value": {"tensor": {"tensor_content": bytes(40_000)}}})
    builder = GraphDef.parseFrom(GraphDef(node=[node] * 4, version=1, versions={}).toByteArray()).toBuilder()
    builder.removeNode(3).addNode({}).getNodeBuilder(1).setName("x")
    built = builder.build()
    assert built.toByteArray() == fold.to_raw(built).SerializeToString(deterministic=True)
    assert dynmsg.compact(built) == built


def test_putting_and_removing_keys_leaves_nothing_behind():
    builder, value = NodeDef.newBuilder(), NodeDef(attr={"a": {}}).attr["a"]

    def churn():
        for n in range(3000):
            builder.putAttr(str(n), value).removeAttr(str(n))

    assert peak(churn) < 10_000


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_versions_and_repeated_sets_do_not_grow_the_process():
    """The engine's memory is out of tracemalloc's sight."""
    code = """
import mmap
from dynmsg.tf import GraphDef

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE

node = {"attr": {"value": {"tensor": {"tensor_content": bytes(100_000)}}}}
heavy = GraphDef.parseFrom(GraphDef(node=[node] * 100).toByteArray())
before, versions = resident(), []
for n in range(300):
    builder = heavy.toBuilder()
    builder.getNodeBuilder(n % 100).setName("renamed")
    versions.append(builder.build())
child = builder.getNodeBuilder(0)
for n in range(50_000):
    child.setName(f"{n:1000}").clearExperimentalType().getExperimentalTypeBuilder()
print(resident() - before)
"""
    assert int(run_python(code)) < 3_000_000


def test_a_message_past_the_size_limit_is_not_serialized(monkeypatch):
    monkeypatch.setattr(fold, "MAX_SIZE", 100)
    assert NodeDef(name="x" * 98).getSerializedSize() == 100
    for large in (NodeDef(name="x" * 99), NodeDef(input=["x" * 60] * 2)):
        with pytest.raises(dynmsg.EncodeError, match="2 GiB"):
            dynmsg.encode(large)


HUGE = {
    "a shared string": 'GraphDef(node=[NodeDef(name="x" * 10**6)] * 3000)',
    "a list of strings": 'NodeDef(input=["x" * 10**6] * 3000)',
    "a parsed node": "GraphDef(node=[parsed] * 3000)",
    "versions of a parsed node": "GraphDef(node=[parsed.toBuilder().setOp(str(n)) for n in range(3000)])",
    "map values": "NodeDef(attr=dict.fromkeys(map(str, range(3000)), AttrValue(s=bytes(10**6))))",
    "doubling": 'reduce(lambda value, _: AttrValue(list={"func": [{"attr": {"a": value}}] * 2}), range(20), big)',
}


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize("message", HUGE)
def test_a_message_past_the_size_limit_is_refused_in_little_memory(message):
    code = f"""
import resource, dynmsg
from functools import reduce
from dynmsg.tf import AttrValue, GraphDef, NodeDef
parsed, big = NodeDef.parseFrom(NodeDef(name="x" * 10**6).toByteArray()), AttrValue(s=bytes(5000))
huge = {HUGE[message]}
resource.setrlimit(resource.RLIMIT_AS, (500_000_000,) * 2)
for write in (type(huge).toByteArray, str, hash):
    try:
        write(huge)
    except dynmsg.EncodeError as error:
        print(error.reason)
"""
    assert run_python(code).count(b"past the limit of 2 GiB") == 3
