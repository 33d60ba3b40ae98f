"""The three-way merge of messages."""

import random

import pytest
from random_messages import random_message, zoo_class

import dynmsg
from dynmsg import tf

BASE = """{title: t, services: [{name: a, replicas: 1, image: x}, {name: b, replicas: 1, image: x}, {name: c}],
    labels: {k: v}, timeout: 1.5s, notes: {inner: {p: 1}}, url: u, ports: [1, 2, 3],
    extra: {"@type": type.googleapis.com/deploy.Limits, cpu: 1}}"""
KEYS = {"services": "name"}


def versions(Site, ours, theirs):
    base = dynmsg.edit(Site(), f". = {BASE}")
    return base, dynmsg.edit(base, *ours.split("; ")), dynmsg.edit(base, *theirs.split("; "))


@pytest.mark.parametrize("keys", [None, KEYS])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("version = 2", "del title"),
        ("services[0].replicas = 2", "services[0].image = y"),
        ("services[0].limits.cpu = 2", "services[0].limits.memory = 3"),
        ("insert services[0] = {name: n, replicas: 1, image: x}", "services[name == a].replicas = 5"),
        ("del services[0]; services[0].image = z", "services[name == b].replicas = 5"),
        ("move services[0] to services[2]", "services[name == a].replicas = 5"),
        ("move services[0] to services[2]", "del services[name == a]"),
        ("services += {name: d}", "services += {name: e}"),
        ("services[0].args += one", "services[0].args += two"),
        ("services[0].args += [--set, a]", "services[0].args += [--set, b]"),
        ("ports = [2, 1, 3]", "ports[2] = 1"),
        ("labels += {a: b}", 'del labels["k"]'),
        ("notes.inner.p = 2", "notes.inner.q = 3"),
        ("extra.(deploy.Limits).cpu = 2", "extra.(deploy.Limits).memory = 3"),
        ("del url; local.cpu = 1", "version = 1"),
        ("version = 1", "del url; local.cpu = 1"),
        ("ports[0] = 7", "ports[2] = 9"),
        (".98 = 1", ".99 = 2"),
    ],
)
def test_changes_to_different_things_both_count(Site, ours, theirs, keys):
    base, our_version, their_version = versions(Site, ours, theirs)
    assert dynmsg.merge(base, our_version, their_version, keys=keys) == dynmsg.edit(our_version, *theirs.split("; "))


@pytest.mark.parametrize("keys", [None, KEYS])
@pytest.mark.parametrize("change", ["version = 2", "services += {name: d}", "ports += 4", "del services[1]"])
def test_a_change_that_both_have_made_counts_once(Site, change, keys):
    base, ours, theirs = versions(Site, f"{change}; title = ours", change)
    assert dynmsg.merge(base, ours, theirs, keys=keys) == ours


@pytest.mark.parametrize("keys", [None, KEYS])
@pytest.mark.parametrize(
    ("ours", "theirs", "path"),
    [
        ("title = a", "del title", "title"),
        (
            "insert services[0] = {name: n}; services[2].replicas = 2",
            "services[1].replicas = 3",
            "services[2].replicas",
        ),
        ("del services[1]", "services[1].replicas = 3", "services[1]"),
        ("services += {name: d, image: p}", "insert services[0] = {name: d, image: q}", "services[3]"),
        ("move services[0] to services[1]", "move services[2] to services[1]", "services"),
        ('labels["k"] = a', 'del labels["k"]', 'labels["k"]'),
        ("timeout = 2.5s", "timeout = 1.25s", "timeout"),
        ("url = other", "del url; local.cpu = 1", "url"),
        ("ports += 4", "ports += 5", "ports"),
        ("ports = [2, 3, 4]", "ports[1] = 7", "ports[1]"),
        ("services += {name: d, args: [a]}", "services += {name: d, args: [b]}", "services[3]"),
        ("ports[1] = 4", "ports[1] = 5", "ports[1]"),
        ("extra.(deploy.Limits).cpu = 2", "del extra; extra.(deploy.Service).name = s", "extra"),
        (".99 = 1", ".99 = 2", ".99"),
    ],
)
def test_changes_to_one_thing_conflict(Site, ours, theirs, path, keys):
    with pytest.raises(dynmsg.ConflictError) as raised:
        dynmsg.merge(*versions(Site, ours, theirs), keys=keys)
    assert raised.value.paths == (path,)


def test_a_change_does_not_land_on_an_element_that_only_took_the_place(Site):
    base, ours, theirs = versions(
        Site, "del services[:2]; insert services[0] = {name: n, replicas: 1}", "services[0].image = y"
    )
    with pytest.raises(dynmsg.ConflictError):
        dynmsg.merge(base, ours, theirs)


def test_a_tensor_is_one_value():
    base = tf.TensorProto(dtype="DT_FLOAT", tensor_shape={"dim": [{"size": 2}]}, float_val=[1, 2])
    with pytest.raises(dynmsg.ConflictError):
        dynmsg.merge(base, dynmsg.edit(base, "float_val[0] = 5"), dynmsg.edit(base, "float_val[1] = 6"))


@pytest.mark.parametrize("name", ["zoo3.Pen", "zoo3.Scalars", "zoo2023.Visit"])
def test_random_versions_merge_by_the_laws(zoo, name):
    for seed in range(30):
        chance = random.Random(seed)
        base, one, other = (
            zoo[name].parseFrom(random_message(chance, zoo_class(name)).SerializeToString()) for _ in range(3)
        )
        assert dynmsg.merge(base, base, one) == dynmsg.merge(base, one, base) == dynmsg.merge(base, one, one) == one

        # Each side takes some of the fields from another message. A oneof goes to one side as a whole.
        ours, theirs, both = (base.toBuilder() for _ in range(3))
        sides = {}
        for field in base.getDescriptorForType().fields:
            side = sides.setdefault(field.containing_oneof or field, chance.choice([(ours, one), (theirs, other)]))
            builder, source = side
            for target in (builder, both):
                if field in source.getAllFields():
                    target.setField(field, source.getField(field))
                else:
                    target.clearField(field)
        assert dynmsg.merge(base, ours.buildPartial(), theirs.buildPartial()) == both.buildPartial()
