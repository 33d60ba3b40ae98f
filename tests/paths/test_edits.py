"""Editing by path."""

import pytest

import dynmsg
from dynmsg import EditError, NoMatchError, PathError, edit, get, select


@pytest.fixture
def Pen(zoo):
    return zoo["zoo3.Pen"]


@pytest.mark.parametrize(
    ("before", "statement", "after"),
    [
        ({}, "label = no", {"label": "no"}),
        ({}, "label = 010", {"label": "010"}),
        ({}, "area=-3", {"area": -3}),
        ({}, "diet = MEAT", {"diet": "MEAT"}),
        ({}, "depth = 0", {"depth": 0.0}),
        ({}, "photo = SAME", {"photo": b"SAME"}),
        ({}, "photo = !!binary AAE=", {"photo": b"\0\1"}),
        ({}, "annex = {photo: SAME}", {"annex": {"photo": b"SAME"}}),
        ({}, "annex.annex.area = 0", {"annex": {"annex": {}}}),
        ({}, 'wings["e"].notes += x', {"wings": {"e": {"notes": ["x"]}}}),
        ({}, 'stock["hay"] = 0', {"stock": {"hay": 0}}),
        ({"label": "a"}, ". = {area: 1}", {"area": 1}),
        ({"label": "a"}, "label += _v2", {"label": "a_v2"}),
        ({"notes": ["a"]}, "notes = [b, c]", {"notes": ["b", "c"]}),
        ({"notes": ["a"]}, "notes += [b, c]", {"notes": ["a", "b", "c"]}),
        ({"notes": ["a", "b"]}, "notes[-1] = z", {"notes": ["a", "z"]}),
        ({"stock": {"a": 1}}, "stock *= {b: 2}", {"stock": {"a": 1, "b": 2}}),
        ({"stock": {"a": 1}}, "stock = {b: 2}", {"stock": {"b": 2}}),
        ({}, "stalls += {label: x}", {"stalls": [{"label": "x"}]}),
        (
            {"annex": {"label": "a", "area": 2, "notes": ["n"]}},
            'annex *= {label: "", notes: [m]}',
            {"annex": {"area": 2, "notes": ["n", "m"]}},
        ),
        ({"label": "a"}, "del label", {}),
        ({"annex": {}}, "del annex", {}),
        ({"notes": list("abcde")}, "del notes[1:4]", {"notes": ["a", "e"]}),
        ({"notes": list("abab")}, "del notes[@ == a]", {"notes": ["b", "b"]}),
        ({"stock": {"_a": 1, "b": 2}}, 'del stock[@key =~ "^_"]', {"stock": {"b": 2}}),
        ({"keeper": "a"}, "keeper = b", {"keeper": "b"}),
        (
            {"stalls": [{"area": 1}, {"stalls": [{"area": 1}, {}]}, {"area": 1, "stalls": [{"area": 1}]}]},
            "del ..stalls[area == 1]",
            {"stalls": [{"stalls": [{}]}]},
        ),
        (
            {"annex": {"annex": {}}},
            "..notes += n",
            {"notes": ["n"], "annex": {"notes": ["n"], "annex": {"notes": ["n"]}}},
        ),
        ({"stalls": [{"stalls": [{}]}]}, "..stalls[*] = {area: 1}", {"stalls": [{"area": 1}]}),
    ],
)
def test_statements(Pen, before, statement, after):
    old = Pen(**before)
    assert edit(old, statement) == Pen(**after)
    assert old == Pen(**before)
    assert dynmsg.encode(edit(Pen.parseFrom(old.toByteArray()), statement)) == dynmsg.encode(Pen(**after))


def test_parents_are_made_only_for_a_single_place(Pen):
    pen = Pen(stalls=[{"wings": {"T": {}}}, {}])
    assert edit(pen, 'stalls[*].wings["T"].area = 1') == Pen(stalls=[{"wings": {"T": {"area": 1}}}, {}])
    assert edit(pen, 'stalls[*].wings["T"] = {area: 1}') == Pen(stalls=[{"wings": {"T": {"area": 1}}}] * 2)
    assert edit(pen, "annex.stalls[*].area = 1", "stalls[*].annex.area = 1", allow_empty=True) is pen


@pytest.mark.parametrize(
    "statement",
    ["annex.robot = 1", "annex.tower.area = 1", "annex *= {robot: 1}", ". *= {annex: {tower: {}}}", "..robot = 2"],
)
def test_discarding_a_oneof_member_is_refused(Pen, statement):
    pen = Pen(annex={"keeper": "a"})
    with pytest.raises(EditError, match=r"^annex\.(robot|tower): this would discard keeper.*del annex\.keeper$"):
        edit(pen, statement)
    assert not edit(pen, "del annex.keeper", statement).annex.hasKeeper()


def test_matching_nothing_is_an_error_unless_allowed(Pen):
    pen = Pen(notes=["a"])
    for statement in ("notes[1] = b", "del annex", 'del stock["x"]', "stalls[*].area = 1", "del ..label"):
        with pytest.raises(NoMatchError):
            edit(pen, "area = 1", statement)
        assert edit(pen, statement, allow_empty=True) is pen


@pytest.mark.parametrize(
    ("statement", "caret_at", "words"),
    [
        ("stalls[*].area = many", "many", "expected an integer"),
        ("stalls[*].diet = MEET", "MEET", "did you mean MEAT?"),
        ("stalls += {label: a, aera: 1}", "aera", "did you mean area?"),
        ("notes = a", "a", "expected a list"),
        ("label = {a", "", "not valid YAML"),
        ("label = ", "", "expected a value"),
        ("label == a", "==", "expected '='"),
        ("stalls[0] += 1", "0]", "+= adds to"),
        ("label *= a", "label", "*= merges into"),
        ("photo = U0FNRQ==", "U0F", "could be text or base64"),
    ],
)
def test_a_bad_statement_fails_on_empty_data_with_a_caret(Pen, statement, caret_at, words):
    with pytest.raises(PathError) as caught:
        edit(Pen(), statement, allow_empty=True)
    first, shown, caret = str(caught.value).split("\n")
    assert words in first
    assert shown[caret.index("^") :].startswith(caret_at)


def test_values_as_objects_and_functions(Pen):
    pen = Pen(stalls=[{"label": "a"}, {"label": "b"}, {}])
    edited = edit(
        pen,
        ("stalls[0].photo", b"\xff"),
        ("stalls[1]", "*=", Pen(area=4)),
        ("stalls", "+=", {"label": "{not: yaml"}),
        ("notes", "+=", iter(["x", "y"])),
        ("..label", str.upper),
        ('stock["hay"]', lambda count: count + 1),
        ("annex", lambda annex: annex.toBuilder().setArea(2)),
    )
    stalls = [{"label": "A", "photo": b"\xff"}, {"label": "B", "area": 4}, {}, {"label": "{NOT: YAML"}]
    assert edited == Pen(stalls=stalls, notes=["x", "y"], stock={"hay": 1}, annex={"area": 2})
    with pytest.raises(TypeError, match=r"^stalls\[0\]\.area: expected an int"):
        edit(pen, ("stalls[*].area", str))


def test_a_function_sees_the_edits_inside_its_value(Pen):
    def summed(pen):
        return pen.toBuilder().setArea(1 + sum(stall.area for stall in pen.stalls))

    assert edit(Pen(stalls=[{"stalls": [{}, {}]}, {}]), ("..(zoo3.Pen)", summed)).area == 5


def test_one_value_for_many_places_is_not_shared_between_them(Pen):
    edited = edit(Pen(stalls=[{}, {}]), "stalls[*].notes = [a]", "stalls[0].notes += b")
    assert [list(stall.notes) for stall in edited.stalls] == [["a", "b"], ["a"]]


def test_edits_share_what_they_leave_alone(Pen):
    pen = Pen(stalls=[{"label": "a"}, {"label": "b"}], annex={})
    edited = edit(pen, "stalls[0].label = z")
    assert edited.stalls[1] is pen.stalls[1]
    assert edited.annex is pen.annex
    assert edit(pen, "stalls[0].label = a") is pen


def test_into_and_back_out_of_any(zoo):
    Known = zoo["zoo3.Known"]
    known = edit(Known(), "any.(zoo3.Known).anys = [{}, {}]", "any.(zoo3.Known).anys[1].(zoo3.Pen).stalls = [{}, {}]")
    assert known.any.type_url == "type.googleapis.com/zoo3.Known"
    known = edit(known, "..(zoo3.Pen).area = 2", "del ..stalls[0]")
    inner = zoo["zoo3.Pen"].parseFrom(Known.parseFrom(known.any.value).anys[1].value)
    assert inner == zoo["zoo3.Pen"](area=2, stalls=[{"area": 2}])
    with pytest.raises(EditError, match=r"this Any holds 'zoo3\.Known'"):
        edit(known, "any.(zoo3.Pen).area = 1")
    assert edit(known, "del any.(zoo3.Known)") == Known(any={})


def test_extensions_and_required_fields(zoo):
    ticket = edit(zoo["zoo2.Ticket"](), ".(zoo2.perks) += tea", ".(zoo2.sponsor).owner = acme")
    assert list(ticket.getExtension("zoo2.perks")) == ["tea"]
    with pytest.raises(dynmsg.UninitializedMessageException, match="owner"):
        edit(ticket, "del ..owner")


def test_unknown_fields(Pen):
    pen = Pen.parseFrom(b"\xa0\x06\x07\xaa\x06\x01a\xaa\x06\x01b")
    assert edit(pen, "label = x").getUnknownFields() == pen.getUnknownFields()
    assert edit(pen, ".100 = 8", "del .101[0]").toByteArray() == b"\xa0\x06\x08\xaa\x06\x01b"
    assert edit(pen, "del .100", "del .101") == Pen()
    with dynmsg.allow("guess"), pytest.warns(dynmsg.DataWarning, match="bytes takes the place of a fixed32"):
        assert edit(Pen(), ".100 = {fixed32: 1}", '.100 += "a"').toByteArray() == b"\xa5\x06\x01\0\0\0\xa2\x06\x01a"
    assert get(edit(pen, (".101[1]", b"z")), ".101[1]") == b"z"
    assert not select(edit(Pen(annex=pen, stalls=[pen]), "del ..100"), "..100")


def test_a_descent_converts_the_value_for_each_field(zoo):
    known = zoo["zoo3.Known"](count={}, text={})
    assert edit(known, "..value[@ == 0] = 7").count.value == 7


def test_the_root_cannot_be_deleted(Pen):
    with pytest.raises(EditError, match="cannot be deleted"):
        edit(Pen(), "del .")


@pytest.mark.parametrize("before", ["del stalls[9:]", "stalls[1].notes += n", "stalls += {area: 1}", "del stalls[0]"])
@pytest.mark.parametrize("after", ["stalls[*].label = z", "stalls[1] = {}", "del stalls[2].area", "del stalls[0]"])
def test_filling_a_whole_list_equals_setting_each_element(Pen, before, after):
    parsed = Pen.parseFrom(Pen(stalls=[{"area": 1}, {"label": "b"}, {"area": 3}, {}]).toByteArray())
    start = edit(parsed, before, allow_empty=True)
    filled, plain = edit(start, "stalls[*].area = 7"), edit(start, "stalls[0:].area = 7")
    restored = filled.toBuilder().setStalls(0, parsed.stalls[0]), plain.toBuilder().setStalls(0, parsed.stalls[0])
    for one, other in ((filled, plain), (edit(filled, after), edit(plain, after)), (each.build() for each in restored)):
        assert one == other
        assert one.toByteArray() == other.toByteArray()
        assert Pen(annex=one).toByteArray() == Pen(annex=other).toByteArray()
    assert start == edit(parsed, before, allow_empty=True)


def test_a_descent_may_enter_one_any_by_two_ways(zoo):
    known = edit(zoo["zoo3.Known"](), "any.(zoo3.Known).any.(zoo3.Known).count = 1")
    edited = edit(known, "..any.(zoo3.Known).text = x")
    assert [match.value for match in select(edited, "..text.value")] == ["x", "x"]


def test_statements_in_a_row_inside_an_any_equal_the_same_one_by_one(zoo):
    statements = [
        "anys = [{}, {}]",
        "anys[0].(zoo3.Known).any.(zoo3.Pen).notes += a",
        "anys[0].(zoo3.Known).any.(zoo3.Pen).notes[0] += b",
        ("anys[0].(zoo3.Known).any.value", lambda data: data + b"\x10\x05"),
        "anys[0].(zoo3.Known).any.(zoo3.Pen).label = c",
        ("anys[0].(zoo3.Known)", lambda known: known.toBuilder().addAnys(known.any)),
        "anys[1].(zoo3.Pen).area = 1",
        "del anys[1].(zoo3.Pen)",
        "anys[1].(zoo3.Known).count = 1",
        "del anys[0]",
        "anys[0].(zoo3.Known).text = d",
        "..text.value += e",
        "anys[0].(zoo3.Known).text.value += f",
    ]
    start = stepwise = zoo["zoo3.Known"]()
    for count, statement in enumerate(statements, 1):
        stepwise = edit(stepwise, statement)
        assert edit(start, *statements[:count]) == stepwise
    assert get(stepwise, "..text.value") == "def"


def test_many_statements_inside_an_any_pack_it_once(zoo, monkeypatch):
    known, packed = edit(zoo["zoo3.Known"](), "any.(zoo3.Pen).notes = [a, b, c]"), []
    monkeypatch.setattr("dynmsg._paths.workspace.to_bytes", lambda pen: packed.append(pen) or pen.toByteArray())
    edit(known, *(f"any.(zoo3.Pen).notes[{index}] = x" for index in range(3)))
    assert packed == [zoo["zoo3.Pen"](notes=["x"] * 3)]


def test_an_any_and_its_content_can_match_together(zoo):
    known = edit(zoo["zoo3.Known"](), "any.(zoo3.Known).count = 1", "any.(zoo3.Known).any.(zoo3.Pen).area = 1")
    assert edit(known, "del ..value").any.value == b""
    assert edit(known, "del ..type_url").any.type_url == ""
    doubled = edit(known, ("..value", lambda value: value * 2 if isinstance(value, int) else value))
    assert get(doubled, "any.(zoo3.Known).count.value") == 2


def test_two_descents_lose_no_edit_inside_an_any(zoo):
    inner = edit(zoo["zoo3.Known"](anys=[{}], text={"value": "a"}), "any.(zoo3.Known).text = b")
    inner = edit(inner, "anys[0].(zoo3.Known).text = c")
    known = edit(zoo["zoo3.Known"](anys=[{}]), ("anys[0].(zoo3.Known)", inner))
    assert [match.value for match in select(edit(known, "..anys..text.value += x"), "..text.value")] == [
        "ax",
        "bx",
        "cx",
    ]


def test_paths_that_differ_only_in_keys_are_each_checked(Pen):
    assert edit(Pen(), 'stock["a"] = 1', 'stock["b"] = 2') == Pen(stock={"a": 1, "b": 2})
    with pytest.raises(PathError, match=r"the key of stock.*\n *stock\[3\] = 2\n"):
        edit(Pen(), 'stock["a"] = 1', "stock[3] = 2")


def test_a_variable_can_be_the_value(Pen):
    edited = edit(Pen(), "label = $text", "notes += '$text'", "annex *= $more", variables={"text": "[", "more": {}})
    assert edited == Pen(label="[", notes=["$text"], annex={})
    assert edit(Pen(), "label = $HOME").label == "$HOME"
    with pytest.raises(PathError, match=r"no such variable; did you mean \$text"):
        edit(Pen(), "label = $txet", variables={"text": ""})


def test_a_dict_merges_as_its_yaml_does(zoo, Pen):
    pen = Pen(label="a", area=1, annex={"area": 2, "label": "b"})
    assert edit(pen, (".", "*=", {"label": "", "annex": {"area": 0}})) == Pen(area=1, annex={"label": "b"})
    ticket = zoo["zoo2.Ticket"](badge={"owner": "a"})
    assert edit(ticket, (".", "*=", {"badge": {"level": 1}})) == edit(ticket, "badge.level = 1")


def test_a_function_that_returns_its_argument_loses_nothing(zoo):
    ticket = zoo["zoo2.Ticket"].parseFrom(b"\x0a\x01\xff\x62\x01\xfe\xb5\x09\x01\0\0\0")
    for path in ("title", "remarks", "remarks[*]", ".150", ".150[*]"):
        assert edit(ticket, (path, lambda value: value)).toByteArray() == ticket.toByteArray()


def test_all_values_of_an_unknown_field_can_be_set(Pen):
    pen = Pen.parseFrom(b"\xa0\x06\x01\xa0\x06\x02\xa0\x06\x03")
    edited = edit(Pen(stalls=[pen, pen]), ("stalls[*].100[@ > 1]", lambda number: number * 2))
    assert [match.value for match in select(edited, "..100")] == [1, 4, 6] * 2


@pytest.mark.parametrize("is_parsed", [False, True])
@pytest.mark.parametrize(
    ("old", "statement", "new"),
    [
        (
            {"stalls": [{"label": "a"}, {"label": "b", "keeper": "k"}]},
            "move stalls[*].label to stalls[*].keeper",
            {"stalls": [{"keeper": "a"}, {"keeper": "b"}]},
        ),
        (
            {"wings": {"w": {"notes": ["n"]}}},
            "copy wings[notes].notes to wings[notes].annex.notes",
            {"wings": {"w": {"notes": ["n"], "annex": {"notes": ["n"]}}}},
        ),
        (
            {"annex": {"label": "a", "stalls": [{"annex": {"label": "b"}}]}},
            "move ..(Pen).annex to ..(Pen).tower",
            {"tower": {"label": "a", "stalls": [{"tower": {"label": "b"}}]}},
        ),
        (
            {"annex": {"label": "a"}, "tower": {"annex": {"label": "b"}}},
            "copy ..(Pen).annex to ..(Pen).tower",
            {"annex": {"label": "a"}, "tower": {"label": "a"}},
        ),
    ],
)
def test_paired_places_each_take_their_own_value(Pen, is_parsed, old, statement, new):
    pen = Pen.parseFrom(Pen(**old).toByteArray()) if is_parsed else Pen(**old)
    assert edit(pen, statement) == Pen(**new)


def test_a_move_does_not_round_an_integer(zoo):
    Scalars = zoo["zoo3.Scalars"]
    assert edit(Scalars(a_int64=2**53), "move a_int64 to a_double") == Scalars(a_double=2**53)
    for statement in ("move a_int64 to a_double", "move int64s to floats"):
        with pytest.raises(dynmsg.EditError, match="would be rounded"):
            edit(Scalars(a_int64=2**53 + 1, int64s=[1, 2**24 + 1]), statement)
