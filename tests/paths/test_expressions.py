"""Computed values in statements, tests and columns."""

import operator
import random
from datetime import timedelta
from fractions import Fraction

import pytest
from running import run, snapshot

import dynmsg
from dynmsg import tf

PROTO = """
syntax = "proto3";
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
enum Stage { DRAFT = 0; LIVE = 1; }
message Part { string code = 1; int32 count = 2; float weight = 3; repeated string tags = 4; Stage stage = 5; }
message Kit {
  string name = 1; int32 count = 2; uint64 big = 3; double rate = 4; bytes blob = 5; Stage stage = 6; bool on = 7;
  repeated Part parts = 8; map<string, string> labels = 9; Part main = 10; optional string note = 11;
  google.protobuf.Duration wait = 12; google.protobuf.Timestamp start = 13; google.protobuf.Timestamp end = 14;
  google.protobuf.Int32Value limit = 15; google.protobuf.Struct more = 16; google.protobuf.Any extra = 17;
  repeated string codes = 18; repeated Kit kits = 19; string secret = 20 [debug_redact = true];
}
"""
KIT = """
{name: /old/Kit, count: 10, big: 18446744073709551614, rate: 0.5, blob: !!binary QcT/, stage: LIVE,
 labels: {a: x, b: y},
 parts: [{code: p, count: 2, weight: 0.1, tags: [t]}, {code: q, count: 3, stage: LIVE}], codes: [q, r], wait: 1.5s,
 start: 2020-01-01T00:00:00Z, end: 2020-01-01T00:01:00Z, limit: 4, more: {n: 2, s: text, inner: {k: 1}},
 extra: {"@type": type.googleapis.com/Part, code: e}, kits: [{count: 1, kits: [{count: 2}]}], secret: hush}
"""


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    proto = tmp_path_factory.mktemp("schema") / "kit.proto"
    proto.write_text(PROTO)
    return dynmsg.edit(dynmsg.load(proto)["Kit"](), f". = {KIT}")


def values(message, path, **variables):
    return [match.value for match in dynmsg.select(message, path, variables=variables or None)]


@pytest.mark.parametrize("is_large", [False, True], ids=["on a copy", "by builders"])
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("count |= @ * 1.1", [11]),
        ("count |= (. + 2) / -4 - -1", [-2]),
        ("count |= 1 + 2 * 3", [7]),
        ("count += -14", [-4]),
        ("big |= @ / 2 * 2 + 1", [2**64 - 1]),
        ("rate |= @ / 4 + ^.count", [10.125]),
        ("rate += 1e-3", [0.501]),
        ("parts[*].count |= @ * 2 + ^^.count", [14, 16]),
        ("parts[*].count |= ^^.parts[0].count + ^^.parts[1].count", [5, 5]),
        ("parts[count > 2].count |= length(^^.parts[count > 0])", [2]),
        ("parts[*].code |= text(@index) + upper(@) + text(^.stage)", ["0PDRAFT", "1QLIVE"]),
        ("parts[0].code |= text(^.weight)", ["0.1"]),
        ("parts[*].code |= @path", ["parts[0].code", "parts[1].code"]),
        ('parts[*].code |= first(^.tags, ^^.note, "none")', ["t", "none"]),
        ("parts[*].stage |= ^^.stage", ["LIVE", "LIVE"]),
        ('stage |= upper("draft")', ["DRAFT"]),
        ('labels[*] |= @key + "=" + @', ["a=x", "b=y"]),
        (r'name |= sub(@, "^/(\w+)\b", "/\1\1")', ["/oldold/Kit"]),
        ('name |= lower(sub(@, "/", ""))', ["oldkit"]),
        ('note |= @ + "x"', ["x"]),
        ('blob |= lower(@) + "z"', [b"a\xc4\xffz"]),
        ("on |= true", [True]),
        ("wait |= @ * 3 + (^.end - ^.start)", [timedelta(seconds=64.5)]),
        ("wait += -2s", [timedelta(seconds=-0.5)]),
        ("limit |= @ * @", [16]),
        ("limit += 1", [5]),
        ("more.n |= @ * 2.25", [4.5]),
        ("more.inner.k |= @ + ^^.n + ^^^.count", [13]),
        ("extra.(Part).count |= length(^.code) + ^^.count", [11]),
        ("kits..count |= @ + ^^.count", [11, 3]),
        ("count |= length(^.labels) + length(^.more) + length(^.main.tags) + length(^.blob)", [8]),
    ],
)
def test_a_value_is_computed(kit, statement, expected, is_large):
    message = kit.toBuilder().setSecret("x" * 100_000).build() if is_large else dynmsg.compact(kit)
    path = statement.split(" |=")[0].split(" +=")[0].replace("count > 2", "1")
    assert values(dynmsg.edit(message, statement), f"{path}.{{value: @}}") == [{"value": value} for value in expected]


def test_a_message_or_a_list_is_copied_from_its_holder(kit):
    assert dynmsg.edit(kit, "main |= first(^.parts[count == 3])").main == kit.parts[1]
    assert dynmsg.edit(kit, "codes |= ^.parts[*].code").codes == ["p", "q"]


@pytest.mark.parametrize("size", [3, 3000])
def test_all_is_read_before_anything_is_written(size):
    graph = dynmsg.compact(tf.GraphDef(node=[{"name": f"n{index}", "op": "A"} for index in range(size)]))
    edited = dynmsg.edit(graph, 'node[*].name |= ^^.node[0].name + "/" + @')
    assert [node.name for node in edited.node] == [f"n0/n{index}" for index in range(size)]
    assert not any(node.op for node in dynmsg.edit(graph, "del node[op == ^.node[0].op].op").node)


@pytest.mark.parametrize("seed", range(20))
def test_arithmetic_agrees_with_exact_fractions(kit, seed):
    chance = random.Random(seed)
    signs = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

    def expression(depth):
        if not depth:
            return chance.choice([("@", 10), ("^.parts[1].count", 3), ("2", 2), ("0.5", Fraction(1, 2)), ("-7", -7)])
        sign, (left, one), (right, other) = chance.choice("+-*/"), expression(depth - 1), expression(depth - 1)
        is_defined = one is not None and other is not None and (other or sign != "/")
        return f"({left} {sign} {right})", signs[sign](Fraction(one), other) if is_defined else None

    for _ in range(20):
        text, expected = expression(chance.randint(1, 3))
        if expected is not None and expected.denominator == 1:
            assert dynmsg.edit(kit, f"count |= {text}").count == expected
        else:
            with pytest.raises(dynmsg.ArgumentValueError, match=r"whole number|divides by zero"):
                dynmsg.edit(kit, f"count |= {text}")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("count |= @ / 3", "count: the result 3.33"),
        ("count |= @ * 1000000000", "count"),
        ("big += 2", "big"),
        ("parts[0].weight |= 16777217", "cannot hold"),
        ("parts[0].weight |= @ * 1e-60", "cannot hold"),
        ("parts[0].weight |= @ * 1e60", "out of range"),
        ("rate |= @ * 1e308 * 1e308", "out of range"),
        ("big |= ^.rate * 1e19", "lost its last digits"),
        ("wait |= @ / 7", "nanoseconds"),
        ('start |= @ + "315576000000s"', "out of range"),
        ("name |= ^.blob", "not UTF-8"),
        ("name |= ^.main.code", "has no value"),
        ("name |= ^.parts[*].code", "first(...)"),
        ('stage |= "LIFE"', "did you mean LIVE"),
        ("more.n += 1", "|= @ + NUMBER"),
        ("more.s |= @ * 2", "does not work on text"),
        ("secret |= text(1 / 0)", "gives no value"),
    ],
)
def test_a_result_that_does_not_fit_is_an_error(kit, statement, words):
    with pytest.raises(dynmsg.Error) as raised:
        dynmsg.edit(kit, statement)
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("parts[*].code |= ^.cod", "did you mean code"),
        ("parts[*].code |= ^^.nmae", "did you mean name"),
        ("parts[*].count |= weight * 2", "did you mean ^.weight"),
        ("name |= ^^.name", "leads out of the Kit"),
        ("name |= @ + 1", "text(...)"),
        ("name |= ^.count", "text(...)"),
        ("count |= lower(@)", "takes text"),
        ("count |= length(@)", "length(...) takes"),
        ("codes |= 1", "[*]"),
        ("name |= @key", "in a map"),
        ("name |= uper(@)", "did you mean upper"),
        ('name |= sub(@, "a")', "a replacement"),
        ('name |= sub(@, "(", "")', "not a regular expression"),
        (r'name |= sub(@, "a", "\2")', "not a sound replacement"),
        ("name |= @file", "only in a document"),
        (".99 |= @ + 1", "without a schema"),
        ("name |= __import__('os')", "no function"),
        ("count |= " + "(" * 21 + "1" + ")" * 21, "limit of 20"),
        ("count |= " + "-" * 5000 + "@", "limit of 20"),
        ("count |= 1" + " + 1" * 5000, "limit of 100"),
        ("count |= 1e999999999", "expected a number"),
        ("del parts[count == ^.name]", "cannot be compared"),
        ("del parts[length(tags) > many]", "expected an integer"),
        ("del parts[code == .name]", "did you mean ^.name"),
        ("del parts[code == .code.x]", "has no fields"),
        ("count = @ + 1", "count |= @ + 1"),
        ("count *= 2", "count |= @ * NUMBER"),
        ("name = .name + .main.code", "name |= @ + ^.main.code"),
        ("name = upper(.note)", "name |= upper(^.note)"),
        ("name |= ascii_downcase", "lower(@)"),
        ("start += 1h", "duration"),
        ("count -= 1", "count |= @ - 1"),
        ("del(.parts[].code)", "del .parts[*].code"),
        ('name |= gsub("a"; "b")', "sub(@,"),
    ],
)
def test_a_statement_is_checked_before_it_runs(kit, statement, words):
    with pytest.raises(dynmsg.PathError) as raised:
        dynmsg.edit(type(kit)(), statement, allow_empty=True)
    assert words in str(raised.value)


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        (".parts[].code", ".parts[*].code"),
        (".parts | length", ".{n: length(.parts)}"),
        ("length(parts)", ".{value: length(parts)}"),
        (".parts[] | select(.count > 2)", ".parts[.count > 2]"),
        (".main | .code", ".main.code"),
        (".labels | keys", ".labels[*].{@key}"),
    ],
)
def test_the_advice_for_jqs_spelling_works(kit, path, advice):
    with pytest.raises(dynmsg.PathError) as raised:
        dynmsg.select(kit, path)
    assert advice in raised.value.reason
    assert values(dynmsg.edit(kit, "main.code = m"), advice)


@pytest.mark.parametrize(
    ("condition", "codes"),
    [
        ("length(tags) > 0", "p"),
        ("code in ^.codes", "q"),
        ("not code in ^.codes[*]", "p"),
        ("code in $codes", "p"),
        ("code in $none", ""),
        ("upper(code) in $upper", "q"),
        ("count * 5 == ^.count", "p"),
        ("(count + 1) * 2 > 7 and (code == q or code == r)", "q"),
        ("count == 1 + length(code)", "p"),
        ("count / 2 == 1.5", "q"),
        ("stage == ^.stage", "q"),
        ("stage != ^.stage", "p"),
        ("^.stage == LIVE", "pq"),
        ("^.main", ""),
        ("code != .code", ""),
        ("code != .cache", "pq"),
        ('upper(code) =~ "^Q"', "q"),
        ("first(tags) == t", "p"),
        ("@index == 1", "q"),
        ('@path == "parts[0]"', "p"),
        ("^.end - ^.start > 59s", "pq"),
        ("tags[^.count == 2]", "p"),
    ],
)
def test_either_side_of_a_test_may_be_computed(kit, condition, codes):
    found = values(kit, f"parts[{condition}].code", codes=["p", "z"], none=[], upper=("Q",))
    assert "".join(found) == codes


def test_columns_are_computed(kit):
    row = "{@index, kit: ^.name, twice: count * 2, half: count / 2, length(tags), tag: first(tags), late: ^.wait * 2}"
    assert values(kit, f"parts[*].{row}") == [
        {"index": 0, "kit": "/old/Kit", "twice": 4, "half": 1.0, "length": 1, "tag": "t", "late": timedelta(seconds=3)},
        {
            "index": 1,
            "kit": "/old/Kit",
            "twice": 6,
            "half": 1.5,
            "length": 0,
            "tag": None,
            "late": timedelta(seconds=3),
        },
    ]
    assert values(kit, ".{v: big - 1, r: 20 / (count)}") == [{"v": 2**64 - 3, "r": 2.0}]
    assert "hush" not in repr(dynmsg.select(kit, ".{s: lower(secret)}"))


def test_a_variable_stays_text_and_is_typed_by_what_it_meets(kit):
    variables = {"n": dynmsg.Text("3"), "t": dynmsg.Text(r"\1 + @")}
    edited = dynmsg.edit(kit, "count |= $n * @ + $n", 'name |= sub(@, "(old)", $t) + $n', variables=variables)
    assert (edited.count, edited.name) == (33, r"/\1 + @/Kit3")
    assert dynmsg.edit(kit, ("count", "+=", 5), "count |= @ * $f", variables={"f": 1.2}).count == 18


def test_the_values_of_a_feature_or_a_tensor_are_computed():
    example = tf.example_from_dict({"label": [1, 2]})
    path = 'features.feature["label"].values[*]'
    assert values(dynmsg.edit(example, f"{path} |= @ * length(^.values)"), path) == [2, 4]
    assert dynmsg.edit(tf.Example(), f"{path} += 1", allow_empty=True) == tf.Example()
    attribute = dynmsg.edit(tf.AttrValue(), "tensor = {dtype: DT_INT32, shape: [2], values: [5, 6]}")
    assert list(dynmsg.edit(attribute, "tensor.values[*] |= @ + length(^.values)").tensor.int_val) == [7, 8]


def test_a_patch_file_can_compute(kit):
    patch = dynmsg.Patch.from_yaml(dynmsg.Patch("count |= @ * 2", "count += 1").to_yaml())
    assert patch.apply(kit).count == 21


def test_a_document_knows_its_file_and_keeps_its_layout(folder):
    for name in "ab":
        (folder / f"{name}.pbtxt").write_text(f'node {{ name: "{name}" }}  # kept\nnode {{ name: "x" }}\n')
    (folder / "gone.txt").write_text("x\r\n\r\ny\r\n")
    files = "a.pbtxt", "b.pbtxt"
    statements = "node[*].op |= @file + text(@index)", "del node[name in $gone]"
    run("edit", *files, *statements, "--arg-file", "gone=gone.txt", "-t", "GraphDef", "-i")
    assert (folder / "b.pbtxt").read_text() == 'node { name: "b" op: "b.pbtxt0" }  # kept\n'
    assert run("get", *files, "node[*].{@file, n: length(op)}", "--where", '@file =~ "^b"', "--to", "csv").stdout == (
        "file,n\nb.pbtxt,8\n"
    )
    before = snapshot()
    assert "must be a list" in run("edit", *files, "del node[name in $x]", "--arg", "x=a", "-i", status=2).stderr
    assert snapshot() == before
