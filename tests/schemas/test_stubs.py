"""Stubs say what the classes do. What mypy and pyright make of them is the job of tests/checks/installed.py."""

import ast
import enum
import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

import dynmsg
from dynmsg._schema.modules import module_names
from dynmsg._schema.schema import state_of
from dynmsg._schema.stubs.stub_modules import stub_files

TYPED = Path(__file__).parents[1] / "typed"
NARROWED = {"newBuilder", "newBuilderForType", "toBuilder", "build", "buildPartial", "getDefaultInstanceForType"}
INTERNAL = {
    "__annotations__",
    "_type",
    "_parser",
    "_reduction",
    "__slots__",
    "__module__",
    "__doc__",
    "__new__",
    "__match_args__",
    "__parameters__",
}
SHORTCUTS = {"newBuilder", "build", "toByteArray", "toByteString"}  # A class may have its own, as inherited.


@pytest.fixture(scope="module")
def typed():
    return dynmsg.load(TYPED / "protos")


def declared(node):
    """Return, by name, the statements of a module or class that bind it."""
    found = {}
    for each in node.body:
        if isinstance(each, (ast.ClassDef, ast.FunctionDef)):
            found.setdefault(each.name, []).append(each)
        elif isinstance(each, (ast.Assign, ast.AnnAssign)) and not isinstance(each.value, ast.Call):
            found.setdefault((each.targets[0] if isinstance(each, ast.Assign) else each.target).id, []).append(each)
    return found


def assert_same_arguments(overloads, function):
    parameters = list(inspect.signature(function).parameters.values())
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        assert len(overloads) > 1
        return
    arities = set()
    for overload in overloads:
        names = [each.arg for each in (*overload.args.posonlyargs, *overload.args.args)]
        arities |= set(range(len(names) - len(overload.args.defaults), len(names) + 1))
        for index in range(len(overload.args.posonlyargs), len(names)):
            assert (parameters[index].name, parameters[index].kind.name) == (names[index], "POSITIONAL_OR_KEYWORD")
    assert arities == set(range(sum(each.default is each.empty for each in parameters), len(parameters) + 1))


def assert_same_enum(node, cls):
    names = declared(node)
    numbers = {name for name, value in vars(cls).items() if name.endswith("_VALUE") and type(value) is int}
    expected = {*cls.__members__, *(member.name for member in cls.values()), *numbers}
    assert set(names) == set(filter(str.isidentifier, expected))
    for name, (statement,) in names.items():
        if isinstance(value := statement.value, ast.Name):
            assert getattr(cls, name) is getattr(cls, value.id)
        elif value is not None:
            assert getattr(cls, name) == ast.literal_eval(value)


def assert_same_class(node, cls):
    if issubclass(cls, enum.Enum):
        assert_same_enum(node, cls)
        return
    names = declared(node)
    # The entry class of a map appears on its message once reflection has made it, so that pickles can find it.
    entries = {each.name for each in cls.getDescriptor().nested_types if each.GetOptions().map_entry}
    own = set(filter(str.isidentifier, vars(cls))) - set(vars(Plain)) - SHORTCUTS - entries
    assert set(names) - NARROWED - INTERNAL == own - INTERNAL
    for name, statements in names.items():
        first, value = statements[0], inspect.getattr_static(cls, name)
        if isinstance(first, ast.ClassDef):
            assert_same_class(first, getattr(cls, name))
        elif name == "__new__":
            assert [each.arg for each in first.args.kwonlyargs] == list(inspect.signature(cls).parameters)
        elif isinstance(value, property):
            assert first.decorator_list[0].id.strip("_") == "property"
        elif isinstance(first, ast.FunctionDef):
            assert_same_arguments(statements, getattr(value, "__func__", value))
        elif isinstance(value, (int, tuple)):
            assert ast.literal_eval(first.value) == value


class Plain:
    """Has the names that this Python gives every class."""


def assert_same_package(schema, package, text):
    types = state_of(schema)
    names, members = declared(ast.parse(text)), types.package(package)
    assert set(names) == set(members)
    for name, (descriptor, either) in members.items():
        (node,) = names[name]
        if isinstance(node, ast.ClassDef):
            cls = types.class_of(descriptor)
            assert_same_class(node, cls.OrBuilder if either else cls)
        else:
            assert descriptor.is_extension


@pytest.mark.parametrize("source", ["zoo", "typed", "tensorflow"])
def test_stubs_have_the_names_and_arguments_of_the_classes(request, source):
    schema = dynmsg.bundled(source) if source == "tensorflow" else request.getfixturevalue(source)
    files = stub_files(schema, "everything")
    modules = module_names(state_of(schema), "everything", "")
    assert len(files) == len(modules)
    for package, module in modules.items():
        assert_same_package(schema, package, files[module.replace(".", "/") + "/__init__.pyi"])


def test_types_from_other_packages_come_along_only_where_fields_use_them(typed):
    files = stub_files(typed, "app.shop", "acme.shop")
    assert list(files) == [
        "app/shop/__init__.pyi",
        "app/shop/_imported/__init__.pyi",
        "app/shop/_imported/google/__init__.pyi",
        "app/shop/_imported/google/protobuf/__init__.pyi",
        "app/shop/billing/__init__.pyi",
    ]
    known = ast.parse(files["app/shop/_imported/google/protobuf/__init__.pyi"])
    assert set(declared(known)) == {"Timestamp", "TimestampOrBuilder"}
    assert "app.shop" not in sys.modules


def test_a_sub_package_keeps_its_name_beside_the_imported_types():
    files = [
        FileDescriptorProto(name="a.proto", package="a", dependency=["b.proto"], message_type=[{"name": "A"}]),
        FileDescriptorProto(name="b.proto", message_type=[{"name": "B"}]),
        FileDescriptorProto(name="c.proto", package="a._imported", message_type=[{"name": "C"}]),
    ]
    files[0].message_type[0].field.add(name="b", number=1, type="TYPE_MESSAGE", type_name=".B")
    stubs = stub_files(dynmsg.load(FileDescriptorSet(file=files)), "m", "a")
    assert "C" in declared(ast.parse(stubs["m/_imported/__init__.pyi"]))
    assert "B" in declared(ast.parse(stubs["m/_imported_/__init__.pyi"]))


def test_docstrings_have_declarations_and_comments(typed):
    text = stub_files(typed, "shop", "acme.shop")["shop/__init__.pyi"]
    names = declared(ast.parse(text))
    assert "What a customer asked for." in ast.get_docstring(names["Order"][0])
    assert ast.get_docstring(declared(names["OrderOrBuilder"][0])["id"][0]) == "int64 id = 1;\n\nUnique in one shop."
    assert 'SENT = 1\n        """It has left the warehouse."""' in text


def commented(text):
    """Return a schema with this text as a default value, and as the comment of all that can have one."""
    field = {"name": "f", "number": 1, "type": "TYPE_STRING", "default_value": text, "oneof_index": 0}
    message = {
        "name": "M",
        "field": [field],
        "oneof_decl": [{"name": "o"}],
        "extension_range": [{"start": 5, "end": 9}],
    }
    file = FileDescriptorProto(
        name="a.proto",
        message_type=[message],
        enum_type=[{"name": "E", "value": [{"name": "V", "number": 0}]}],
        extension=[{"name": "x", "number": 5, "type": "TYPE_INT32", "extendee": ".M"}],
    )
    for path in ([4, 0], [4, 0, 2, 0], [4, 0, 8, 0], [5, 0], [5, 0, 2, 0], [7, 0]):
        file.source_code_info.location.add(path=path, leading_comments=text)
    return dynmsg.load(FileDescriptorSet(file=[file]))


def without_strings(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


@pytest.mark.parametrize(
    "comment",
    [
        '"""\nimport os\n"""',
        'ends with a quote"',
        "ends with a backslash\\",
        '\\"""; x = 1; """',
        "\\N{nothing} \\x \\u12",
        "{java} {self} {0} Any \\g<0>",
        "a\rimport os\x0c\x00\x1b[2J\u2028\x85\u202eb",
        "a\n# mypy: ignore-errors\n# pyright: basic",
        "größe 尺寸 🙂",
    ],
)
def test_a_comment_stays_text(comment):
    schema = commented(comment)
    (text,) = stub_files(schema, "m").values()
    (harmless,) = stub_files(commented("harmless"), "m").values()
    assert without_strings(text) == without_strings(harmless)
    assert ast.get_docstring(declared(ast.parse(text))["E"][0]) == schema["E"].__doc__ != "The enum E."
    assert all(line.isprintable() and not line.startswith("#") for line in text.split("\n")[2:])


@pytest.mark.parametrize("name", ["a: int\nimport os", "a(b)", "../a", "a b", "1a", "é", ""])
@pytest.mark.parametrize("part", ["package", "message", "field", "oneof", "enum", "value"])
def test_a_name_that_is_no_identifier_never_reaches_a_stub(part, name):
    def stubs(package="p", message="M", field="f", oneof="o", enum="E", value="V"):
        member = {"name": field, "number": 1, "type": "TYPE_INT32", "oneof_index": 0}
        file = FileDescriptorProto(
            name="a.proto",
            package=f"top.{package}",
            message_type=[{"name": message, "field": [member], "oneof_decl": [{"name": oneof}]}],
            enum_type=[{"name": enum, "value": [{"name": value, "number": 0}]}],
        )
        return stub_files(dynmsg.load(FileDescriptorSet(file=[file])), "m")

    assert "fine" in "".join(stubs(**{part: "fine"}).values())
    with pytest.raises(dynmsg.SchemaError):
        stubs(**{part: name})


@pytest.mark.parametrize(
    ("module", "package"), [("../m", ""), ("/m", ""), ("", ""), ("a.class", ""), ("m", "acme.sho")]
)
def test_a_bad_module_or_package_is_refused(typed, module, package):
    with pytest.raises(dynmsg.SchemaError):
        stub_files(typed, module, package)


@pytest.mark.parametrize("home", ["shop.py", "shop/__init__.py", None])
def test_stubs_beside_the_code_leave_imports_working(typed, tmp_path, home):
    for name, text in stub_files(typed, "shop", "acme.shop").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    shutil.copy(TYPED / "use_shop.py", tmp_path)
    load = f"import dynmsg; dynmsg.load({str(TYPED / 'protos')!r})"
    if home:
        (tmp_path / home).write_text(f"{load}.install(__name__, 'acme.shop')")
    program = "import use_shop" if home else f"{load}.install('shop', 'acme.shop'); import use_shop"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
