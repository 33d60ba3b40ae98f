import enum

import pytest

import dynmsg
from dynmsg.tf import DataType


def test_an_enum_has_javas_methods(zoo):
    diet = zoo["zoo3.Diet"]
    descriptor = diet.MEAT.getValueDescriptor()
    assert isinstance(diet.MEAT, enum.IntEnum)
    assert isinstance(diet.MEAT, dynmsg.Enum)
    assert (diet.MEAT.getNumber(), diet.MEAT_VALUE, descriptor.number, diet.MEAT.toString()) == (2, 2, 2, "MEAT")
    assert diet.forNumber(2) is diet.valueOf("MEAT") is diet.valueOf(2) is diet.valueOf(descriptor) is diet.MEAT
    assert diet.getDescriptor() is diet.MEAT.getDescriptorForType() is descriptor.type
    assert diet.forNumber(77) is None
    assert diet.GRASS is diet.valueOf("GRASS") is diet.PLANTS
    assert diet.values() == (diet.DIET_UNKNOWN, diet.PLANTS, diet.MEAT, diet.FASTING, diet.UNRECOGNIZED)
    assert diet.UNRECOGNIZED not in list(diet)
    with pytest.raises(ValueError, match="did you mean MEAT"):
        diet.valueOf("MEET")
    with pytest.raises(ValueError, match="another type"):
        DataType.valueOf(descriptor)


def test_a_value_is_a_member_name_number_or_descriptor(zoo):
    meat = zoo["zoo3.Diet"].MEAT
    for value in (meat, "MEAT", 2, meat.getValueDescriptor()):
        assert zoo["zoo3.Pen"].newBuilder().setDiet(value).getDiet() is meat


def test_an_open_enum_keeps_a_number_that_it_lacks(zoo):
    unrecognized = zoo["zoo3.Diet"].UNRECOGNIZED
    builder = zoo["zoo3.Scalars"].newBuilder().setADietValue(77).addDietsValue(78).putMenuValue("a", 79)
    parsed = zoo["zoo3.Scalars"].parseFrom(builder.build().toByteArray())
    assert parsed.getADiet() is parsed.getDiets(0) is parsed.getMenuOrThrow("a") is unrecognized
    assert (parsed.getADietValue(), parsed.getDietsValueList(), parsed.getMenuValueMap()) == (77, [78], {"a": 79})
    assert (parsed.a_diet, parsed.diets, parsed.menu) == (77, [78], {"a": 79})
    for call in (
        unrecognized.getNumber,
        lambda: builder.setADiet(unrecognized),
        lambda: builder.setADiet("UNRECOGNIZED"),
    ):
        with pytest.raises(dynmsg.ArgumentValueError):
            call()


def test_a_closed_enum_leaves_such_a_number_among_the_unknown_fields(zoo):
    ticket = zoo["zoo2.Ticket"].parseFrom(b"\x10\x05\x18\x09\x18\x06")
    assert (ticket.hasGrade(), ticket.grades, list(ticket.getUnknownFields().asMap())) == (False, [9], [2, 3])
    assert not hasattr(zoo["zoo2.Grade"], "UNRECOGNIZED")
    with pytest.raises(ValueError, match=r"expected a value of zoo2\.Grade, got 5"):
        ticket.toBuilder().setGrade(5)
    with pytest.raises(ValueError, match=r"zoo2023\.Gate"):
        zoo["zoo2023.Visit"](gate=0)


def test_the_cases_of_a_oneof_are_an_enum(zoo):
    cases = zoo["zoo3.Pen"].GuardCase
    assert [(case.name, case.getNumber()) for case in cases][-2:] == [("TOWER", 10), ("GUARD_NOT_SET", 0)]
    assert cases.forNumber(9) is cases.ROBOT
    with pytest.raises(dynmsg.Error, match="no value descriptor"):
        cases.ROBOT.getValueDescriptor()


def test_python_lookups_fail_with_our_errors():
    with pytest.raises(dynmsg.ArgumentValueError, match="DataType: there is no value 999"):
        DataType(999)
    with pytest.raises(dynmsg.NotFoundError, match="did you mean DT_FLOAT"):
        DataType["DT_FLAOT"]


def test_the_java_methods_are_listed_and_equals_is_strict():
    assert {"forNumber", "getNumber", "DT_FLOAT", "DT_FLOAT_VALUE", "UNRECOGNIZED"} <= set(dir(DataType))
    assert DataType.DT_FLOAT.equals(DataType(1))
    assert not DataType.DT_FLOAT.equals(1)
