"""Reading by path."""

import pytest

import dynmsg
from dynmsg import DataWarning, NoMatchError, PathError, UnknownFieldSet, get, select
from dynmsg._paths import places


@pytest.fixture
def pen(zoo):
    return zoo["zoo3.Pen"](
        label="main",
        stalls=[
            {"label": "a", "area": 1, "diet": "MEAT", "notes": ["x", "y"], "depth": 0.0},
            {"label": "b", "area": 5, "annex": {"label": "inner"}, "photo": b"cat"},
            {"label": "c", "area": 9, "weights": [0.1], "robot": 0},
        ],
        wings={"east": {"area": 3}, 'we"st\n': {"label": "w"}},
        stock={"hay": 2, "_tmp": 0},
    )


def values(message, path, **options):
    return [match.value for match in select(message, path, **options)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("label", ["main"]),
        (".label", ["main"]),
        (".1", ["main"]),
        ("area", [0]),
        ("depth", []),
        ("annex.label", []),
        ("stalls[1].label", ["b"]),
        ("stalls[-1].label", ["c"]),
        ("stalls[3].label", []),
        ("stalls[-4].label", []),
        ("stalls[*].area", [1, 5, 9]),
        ("stalls[1:].area", [5, 9]),
        ("stalls[:-1].area", [1, 5]),
        ("stalls[ 0 : 99 ].area", [1, 5, 9]),
        ("stalls[0].notes", [["x", "y"]]),
        ("stalls[0].notes[@ == y]", ["y"]),
        ('wings["east"].area', [3]),
        ("wings['east'].area", [3]),
        (r'wings["we\"st\n"].label', ["w"]),
        ('wings["north"].area', []),
        ("stock[*]", [0, 2]),
        ("stock[@ > 0]", [2]),
        ('stock[@key =~ "^_"]', [0]),
        ("stalls[area >= 5].label", ["b", "c"]),
        ("stalls[area < 2.5].label", ["a"]),
        ('stalls[label != "a"].label', ["b", "c"]),
        ("stalls[diet == MEAT].label", ["a"]),
        ("stalls[diet == 2].label", ["a"]),
        ('stalls[diet =~ "^ME"].label', ["a"]),
        ("stalls[weights == 0.1].label", ["c"]),
        ('stalls[notes[*] == "y"].label', ["a"]),
        ('stalls[photo == "cat"].label', ["b"]),
        (r'stalls[photo =~ "\wat"].label', ["b"]),
        (r'stalls[photo =~ "\\wat"].label', ["b"]),
        ("stalls[annex].label", ["b"]),
        ("stalls[depth].label", ["a"]),
        ("stalls[robot].label", ["c"]),
        ("stalls[robot == 0].label", ["c"]),
        ("stalls[not notes].label", ["b", "c"]),
        ("stalls[area == 1 or area == 9 and annex].label", ["a"]),
        ("stalls[(area == 1 or area == 5) and not(annex)].label", ["a"]),
        ('stalls[..label == "inner"].label', ["b"]),
        ("..label", ["main", "a", "b", "inner", "c", "w"]),
        ("..(zoo3.Pen).area", [0, 1, 5, 0, 9, 3, 0]),
        ("..(zoo3.Pen)[area > 4].label", ["b", "c"]),
        ("stalls..label", ["a", "b", "inner", "c"]),
        ("..(zoo3.Pen)..(zoo3.Pen).annex.label", ["inner"]),
    ],
)
def test_paths_match(pen, path, expected):
    assert values(pen, path) == expected


def test_dot_is_the_message(pen):
    assert get(pen, ".") is pen
    assert select(pen, ".")[0].path == "."


def test_each_match_has_a_path_to_just_that_place(pen):
    for wide in ("..(zoo3.Pen)", "..(zoo3.Pen).label", "..notes[*]", "..stock[*]", "..wings"):
        for match in select(pen, wide):
            assert select(pen, match.path) == [match]


def test_map_keys_of_every_type(zoo):
    message = zoo["zoo3.Scalars"](by_number={-(2**63): "low"}, by_flag={True: 1.5}, menu={"\x1b\u2028": "MEAT"})
    paths = [match.path for name in ("by_number", "by_flag", "menu") for match in select(message, f"{name}[*]")]
    assert paths == ["by_number[-9223372036854775808]", "by_flag[true]", r'menu["\u001b\u2028"]']
    assert [get(message, path) for path in paths] == ["low", 1.5, 2]


def test_variables_keep_text_as_text(pen):
    assert values(pen, "wings[$key].label", variables={"key": 'we"st\n'}) == ["w"]
    assert values(pen, "stalls[label == $name]", variables={"name": '" or area > 0 or label == "'}) == []


def test_a_comparison_sees_a_default(zoo):
    ticket = zoo["zoo2.Ticket"](badges=[{"owner": "a"}, {"owner": "b", "level": 1}])
    assert values(ticket, "badges[level == 7].owner") == ["a"]
    assert values(ticket, "badges[level].owner") == ["b"]


def test_extensions(zoo):
    ticket = zoo["zoo2.Ticket"].newBuilder().setExtension("zoo2.sponsor", {"owner": "acme"}).build()
    assert get(ticket, ".(zoo2.sponsor).owner") == get(ticket, ".102.owner") == "acme"
    assert [match.path for match in select(ticket, "..owner")] == [".(zoo2.sponsor).owner"]
    assert len(select(ticket, "..(zoo2.sponsor)")) == 1


def test_paths_go_into_any(zoo, pen):
    packed = {"type_url": "type.googleapis.com/zoo3.Pen", "value": pen.toByteArray()}
    known = zoo["zoo3.Known"](anys=[{"type_url": "x/other.Type", "value": b"\xff"}, packed])
    assert values(known, "anys[*].(zoo3.Pen).label") == ["main"]
    with pytest.warns(DataWarning, match="other.Type"):
        assert select(known, "..label")[0].path == "anys[1].(zoo3.Pen).label"
    damaged = zoo["zoo3.Known"](any={**packed, "value": b"\x0a\x05"})
    with pytest.raises(dynmsg.InvalidProtocolBufferException, match=r"^any: this Any does not hold a sound zoo3\.Pen"):
        select(damaged, "any.(zoo3.Pen)")


def test_unknown_fields_by_number(zoo):
    pen = zoo["zoo3.Pen"].parseFrom(b"\xa0\x06\x07\xaa\x06\x02\x08\x03\xaa\x06\x01\xff\x0d\x01\x00\x00\x00")
    assert get(pen, ".100") == 7
    assert [tuple(match) for match in select(pen, ".101")] == [(".101[0]", b"\x08\x03"), (".101[1]", b"\xff")]
    assert [tuple(match) for match in select(pen, ".101.1")] == [(".101[0].1", 3)]
    assert (get(pen, ".1"), get(pen, ".?1")) == ("", 1)
    assert values(pen, ".[.100 == 7].area") == [0]
    assert get(zoo["zoo3.Pen"].parseFrom(b"\xa3\x06\x08\x01\xa4\x06"), ".100") == UnknownFieldSet.parseFrom(b"\x08\x01")


@pytest.mark.plain
def test_descent_skips_branches_that_cannot_match(zoo, monkeypatch):
    ticket = zoo["zoo2.Ticket"](badges=[{"owner": "a"}] * 3, stamp={"hour": 4})
    seen, member = [], places.member
    monkeypatch.setattr(places, "member", lambda *given: seen.append(given[-1].name) or member(*given))
    assert values(ticket, "..hour") == [4]
    assert "badges" not in seen
    assert values(ticket, "..owner") == ["a"] * 3
    assert "badges" in seen


@pytest.mark.parametrize(
    ("path", "caret_at", "words"),
    [
        ("stalls[0].lable", "lable", "zoo3.Pen has no field 'lable'; did you mean label?"),
        ("stalls[lable == 1]", "lable", "did you mean label?"),
        ("..lable", "lable", "did you mean label?"),
        ("..(zoo3.Penn)", "zoo3.Penn", "did you mean zoo3.Pen?"),
        ("..(zoo2.Badge)", "zoo2", "a zoo3.Pen cannot hold zoo2.Badge"),
        ("stalls.label", "label", "did you mean stalls[*].label?"),
        ("wings.east", "east", 'did you mean wings["east"]?'),
        ("wings[east]", "east", 'did you mean ["east"]?'),
        ("wings[3]", "3", 'did you mean "3"?'),
        ("wings[1:]", "1", "no positions"),
        ('stalls["a"]', '"a"', "expected an index"),
        ("label[0]", "0", "not a list or a map"),
        ("label.x", "x", "has no fields"),
        ("guard", "guard", "keeper, robot, tower"),
        ("stalls[diet == MEET]", "MEET", "did you mean MEAT?"),
        ("stalls[area == x]", "x", "expected an integer"),
        ("stalls[area = 1]", "= 1", "did you mean ==?"),
        ("stalls[annex == 1]", "annex", "only scalars"),
        ('stalls[label =~ "("]', '"("', "not a regular expression"),
        ('stalls[area =~ "1"]', '"1"', "searches text"),
        ('stalls[label == "a]', '"a', "no closing quote"),
        ("stalls[label == $x]", "$x", "no such variable"),
        ("stalls[0] x", "x", "expected '.', '[' or the end"),
        (".0", "0", "from 1 to"),
    ],
)
def test_a_bad_path_fails_on_empty_data_with_a_caret(zoo, path, caret_at, words):
    with pytest.raises(PathError) as caught:
        select(zoo["zoo3.Pen"](), path)
    first, shown, caret = str(caught.value).split("\n")
    assert words in first
    assert shown[caret.index("^") :].startswith(caret_at)


@pytest.mark.parametrize("path", ["", "stalls[", "stalls[]", "a..", "annex" + ".annex" * 300, "[" + "(" * 5000])
def test_malformed_and_oversized_paths_are_refused(zoo, path):
    with pytest.raises(PathError):
        select(zoo["zoo3.Pen"](), path)


def test_get_wants_one_match(pen):
    with pytest.raises(PathError, match=r"expected one match, got 3, starting with stalls\[0\]"):
        get(pen, "stalls[*]")
    with pytest.raises(NoMatchError, match='wings has only the keys "east"'):
        get(pen, 'wings["x"].label')
    with pytest.raises(NoMatchError, match=r"stalls\[2\] has no tower, but robot"):
        get(pen, "stalls[2].tower.label")


def test_the_deepest_message_can_be_walked(zoo):
    pen = zoo["zoo3.Pen"](label="end")
    for _ in range(100):
        pen = zoo["zoo3.Pen"](stalls=[pen])
    (match,) = select(pen, "..label")
    assert get(pen, match.path) == "end"
    assert dynmsg.diff(pen, dynmsg.edit(pen, "..label = x")).apply(pen) == dynmsg.edit(pen, "..label = x")


def test_a_match_of_nan_equals_itself(zoo):
    pen = zoo["zoo3.Pen"].parseFrom(zoo["zoo3.Pen"](depth=float("nan"), weights=[float("nan")]).toByteArray())
    for path in ("depth", "weights", "weights[0]"):
        assert select(pen, path) == select(pen, path)


def test_a_number_may_have_a_sign_and_start_with_a_dot(zoo):
    pen = zoo["zoo3.Pen"](weights=[-0.5, float("-inf"), 1])
    assert values(pen, "weights[@ == -.5 or @ == -.inf]") == [-0.5, float("-inf")]


def test_a_descent_may_fit_only_inside_an_any(zoo):
    known = dynmsg.edit(zoo["zoo3.Known"](), "any.(zoo2.Ticket).badge.owner = a")
    assert values(known, "..4.owner") == ["a"]


@pytest.mark.parametrize("path", [".annex" * 249, "..annex" * 240, "..(zoo3.Pen)" * 240])
def test_a_path_too_deep_for_python_is_refused_as_a_path(zoo, path):
    with pytest.raises(PathError, match="nested too deeply"):
        select(zoo["zoo3.Pen"](), path)


def test_nested_descents_in_conditions_are_bound_once_each(zoo):
    pen = zoo["zoo3.Pen"](annex={"annex": {}})
    assert values(pen, "..(zoo3.Pen)" + "[..3" * 15 + "]" * 15) == []
    assert values(pen, "..3[..3]") == [pen.annex]
