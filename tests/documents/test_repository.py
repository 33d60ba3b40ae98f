"""Headers and `dynmsg.yaml` supply schema and type, and `check` reads strictly."""

import io
import os
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import dynmsg
from dynmsg import DataWarning, SchemaError
from dynmsg._cli import commands
from dynmsg._documents.opening import schema_input
from dynmsg._schema.schema import schema_of, source_files

PROTO = 'syntax = "proto3"; package shop; message Order { int32 count = 1; } message Stock { int32 count = 1; }'


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def type_of(name, *arguments, **options):
    return dynmsg.open(name, *arguments, **options).type.getDescriptor().full_name


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"protos/shop.proto": PROTO})


@pytest.fixture
def project():
    types = '{"orders/*": shop.Order, "*.stock.yaml": Stock, "dumps/**": raw}'
    write({"dynmsg.yaml": f"schema: [protos/shop.proto]\ntypes: {types}\n"})


@pytest.mark.parametrize("name", ["protos/shop.proto", "../../protos/shop.proto", "//protos/shop.proto"])
def test_the_header_names_a_file_beside_it_or_above(name):
    write({"a/b/c.txtpb": f"# proto-file: {name}\n# proto-message: Order\ncount: 3\n"})
    assert type_of("a/b/c.txtpb") == "shop.Order"
    assert dynmsg.read("a/b/c.txtpb") == dynmsg.read("a/b/c.txtpb")
    assert type_of("a/b/c.txtpb", "Stock") == "shop.Stock"


def test_a_header_whose_file_is_absent_leaves_the_bundled_schema():
    write({"g.pbtxt": '# proto-file: graph.proto\n# proto-message: GraphDef\nnode { name: "x" }'})
    assert type(dynmsg.read("g.pbtxt")) is dynmsg.tf.GraphDef


@pytest.mark.parametrize("named", ["", "# proto-message: NodeDef\n", "# proto-message: acme.NodeDef\n"])
def test_a_bundled_type_is_a_guess_where_the_header_names_another_file(named):
    write({"j.txtpb": f'# proto-file: acme/job.proto\n{named}name: "a"\nop: "b"\ndevice: "c"\ninput: "d"'})
    with pytest.warns(DataWarning, match="only a guess: the header names acme/job.proto"):
        dynmsg.read("j.txtpb")


@pytest.mark.parametrize("project_file", [None, "schema: [protos/shop.proto]"])
def test_a_header_that_does_not_compile_is_an_error(project_file):
    write({"job.proto": 'import "gone.proto";', "j.txtpb": '# proto-file: job.proto\nname: "a"\nop: "b"'})
    write({"dynmsg.yaml": project_file} if project_file else {})
    with pytest.raises(SchemaError, match=r"j.txtpb: cannot use the header's job.proto(?s:.*)gone.proto"):
        dynmsg.read("j.txtpb")
    assert dynmsg.read("j.txtpb", dynmsg.tf.NodeDef).op == "b"


def test_a_header_s_file_may_need_the_project_s_other_sources():
    job = 'syntax = "proto3"; import "shop.proto"; message Job { shop.Order order = 1; }'
    write({"jobs/job.proto": job, "dynmsg.yaml": "schema: [protos, jobs]"})
    write({"jobs/j.txtpb": "# proto-file: job.proto\n# proto-message: Job\norder { count: 1 }"})
    assert type_of("jobs/j.txtpb") == "Job"


def test_a_change_to_an_imported_file_is_noticed():
    job = 'syntax = "proto3"; import "protos/shop.proto"; message Job { shop.Order order = 1; }'
    write({"job.proto": job, "j.txtpb": "# proto-file: job.proto\n# proto-message: Job\norder { count: 1 }"})
    assert dynmsg.read("j.txtpb").toByteArray() == b"\n\x02\x08\x01"
    write({"protos/shop.proto": PROTO.replace("= 1", "= 15")})
    assert dynmsg.read("j.txtpb").toByteArray() == b"\n\x02\x78\x01"


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only the superuser can give files away")
def test_another_user_s_files_do_not_choose_the_type():
    node = 'name: "a"\nop: "b"\ndevice: "c"\ninput: "d"'
    fields = "string op = 1; string name = 2; string device = 3; string input = 4;"
    write({"n.proto": f'syntax = "proto3"; message N {{ {fields} }}'})
    write({"dynmsg.yaml": 'schema: [n.proto]\ntypes: {"*": N}', "mine/n.txtpb": node, "theirs/n.txtpb": node})
    for name in ("dynmsg.yaml", "n.proto", "theirs/n.txtpb"):
        os.chown(name, 4321, -1)
    with pytest.warns(DataWarning, match="dynmsg.yaml: this project file belongs to another user"):
        assert type_of("mine/n.txtpb") == "tensorflow.NodeDef"
    assert type_of("theirs/n.txtpb") == "N"
    os.remove("dynmsg.yaml")
    write({"mine/n.txtpb": f"# proto-file: n.proto\n{node}"})
    with pytest.warns(DataWarning, match="n.proto, which the header names, belongs to another user"):
        assert type_of("mine/n.txtpb") == "tensorflow.NodeDef"


@pytest.mark.usefixtures("project")
def test_a_schema_knows_the_files_that_it_came_from():
    job = 'syntax = "proto3"; import "shop.proto"; message Job { shop.Order order = 1; }'
    write({"jobs/job.proto": job, "orders/a.yaml": "count: 1"})
    dynmsg.write_schema("set.binpb", dynmsg.load("protos"))
    shutil.make_archive("protos", "zip", "protos")
    schemas = {
        ("jobs/job.proto", "protos/shop.proto"): dynmsg.load("jobs", include="protos"),
        ("jobs/job.proto", "set.binpb"): dynmsg.load(dynmsg.load("set.binpb"), Path("jobs/job.proto")),
        ("protos.zip",): dynmsg.load("protos.zip"),
        ("dynmsg.yaml", "protos/shop.proto"): schema_of(dynmsg.open("orders/a.yaml").type),
        (): dynmsg.load("tensorflow"),
    }
    for names, schema in schemas.items():
        assert sorted(source_files(schema)) == [os.path.abspath(name) for name in names]


@pytest.mark.usefixtures("project")
def test_the_project_gives_schema_and_type_and_all_else_wins(zoo):
    write(dict.fromkeys(("orders/a.yaml", "x/y/a.stock.yaml", "orders/deep/a.yaml"), "count: 1"))
    write(
        {"dumps/a/b": b"\x08\1", "orders/b.yaml": "# proto-message: Stock\ncount: 1", "orders/pen.yaml": "stalls: []"}
    )
    names = ("orders/a.yaml", "x/y/a.stock.yaml", "dumps/a/b", "orders/b.yaml")
    assert list(map(type_of, names)) == ["shop.Order", "shop.Stock", "dynmsg.Raw", "shop.Stock"]
    assert type_of("orders/a.yaml", "Stock") == "shop.Stock"
    assert type_of("orders/pen.yaml", schema=zoo) == "zoo3.Pen"
    with pytest.raises(dynmsg.ParseError, match="equally well"):
        dynmsg.open("orders/deep/a.yaml")
    dynmsg.write("saved_model.pb", dynmsg.tf.SavedModel(saved_model_schema_version=1))
    assert type_of("saved_model.pb") == type_of("saved_model.pb", "SavedModel") == "tensorflow.SavedModel"
    dynmsg.write("g.pb", dynmsg.tf.GraphDef(node=[{"name": "x", "op": "Const"}]))
    assert type_of("g.pb") == "tensorflow.GraphDef"
    assert "repeated string input" in CliRunner().invoke(commands, ["describe", "NodeDef"]).stdout
    assert CliRunner().invoke(commands, ["describe"]).stdout == "shop.Order\nshop.Stock\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("schema: [grpc://localhost:1]", "line 1, column 10: .* is a network address"),
        ("include: //server/share", "network address"),
        ("shema: []", "no key 'shema'.*did you mean schema"),
        ("types: [a]", "expected a mapping from patterns"),
        ("schema: [[a]]", "expected a path"),
        ("schema: [", "not valid YAML"),
    ],
)
def test_a_bad_project_file_is_named(text, said):
    write({"dynmsg.yaml": text, "a.yaml": "count: 1"})
    with pytest.raises(SchemaError, match=rf"dynmsg\.yaml: .*{said}"):
        dynmsg.open("a.yaml")


@pytest.mark.usefixtures("project")
def test_check_reports_every_file_and_loads_the_schema_once(monkeypatch):
    late = b"\2\x08\1" * 500 + b"\2\x10\1"  # The unknown field is past the sample.
    write(
        {
            "orders/a.yaml": "count: 1",
            "orders/b.delimited": late,
            "orders/c.yaml": "cuont: 1",
            "orders/d.bin": b"\x10\1",
        }
    )
    loads, load = [], schema_input.load
    monkeypatch.setattr(schema_input, "load", lambda *sources, **options: loads.append(1) or load(*sources, **options))
    findings = dynmsg.check(*sorted(map(str, Path("orders").iterdir())), "orders/gone.yaml")
    assert [(Path(each.file).name, each.is_error) for each in findings] == [
        ("b.delimited", False),
        ("c.yaml", True),
        ("d.bin", False),
        ("gone.yaml", True),
    ]
    assert "record 500: unknown fields for shop.Order: 2" in str(findings[0].problem)
    assert loads == [1]
    assert dynmsg.check(io.BytesIO(b"\x08\1"), type="raw") == []
    for names, status in (("a.yaml", 0), ("a.yaml d.bin", 1), ("c.yaml d.bin", 2)):
        assert (
            CliRunner().invoke(commands, ["check", *(f"orders/{each}" for each in names.split())]).exit_code == status
        )


@pytest.mark.usefixtures("project")
def test_check_takes_the_project_file_itself():
    assert dynmsg.check("dynmsg.yaml") == []
    write({"dynmsg.yaml": "schema: protos\ntypes: {a: Ordr}"})
    assert [each.problem.suggestion for each in dynmsg.check("dynmsg.yaml")] == ["shop.Order"]


@pytest.mark.usefixtures("project")
def test_the_hook_runs_check():
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    write({"orders/a.txtpb": "count: x"})
    result = CliRunner().invoke(commands, [*shlex.split(hook["entry"])[1:], "orders/a.txtpb"])
    assert (result.exit_code, "orders/a.txtpb: line 1" in result.stderr) == (2, True)
