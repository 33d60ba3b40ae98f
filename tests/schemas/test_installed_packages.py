"""Two packages that share a .proto file are built and installed, and a program uses them together."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import dynmsg

PROTOS = {
    "common/money.proto": "package common; message Money { string currency = 1; int64 units = 2; }",
    "orders.proto": """
        package orders;
        import "common/money.proto";
        import "google/protobuf/timestamp.proto";
        message Order {
          enum State { OPEN = 0; PAID = 1; }
          common.Money price = 1;
          google.protobuf.Timestamp placed = 2;
          State state = 3;
        }
    """,
    "billing.proto": """
        package billing;
        import "common/money.proto";
        message Bill { repeated common.Money items = 1; map<string, common.Money> taxes = 2; }
    """,
}

PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "1.0"

[tool.setuptools]
packages = ["{name}"]
package-data.{name} = ["schema.binpb"]
"""

MODULE = """
import importlib.resources

import dynmsg

dynmsg.load(importlib.resources.files(__package__) / "schema.binpb").install(__name__, package="{name}")
"""

PROGRAM = """
import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor


def has_imported_them():
    return "orders" in sys.modules or "billing" in sys.modules


def bill_for(order):
    from billing import Bill
    from orders import Order

    assert type(order) is Order and order.state is Order.State.PAID
    return Bill(items=[order.price], taxes={"vat": order.price})


def main():
    import billing, dynmsg, orders, orders_pb2
    from billing import Bill
    from common import money_pb2
    from google.protobuf import timestamp_pb2
    from orders import Order

    assert "site" in orders.__file__ and ".whl" in billing.__file__

    # From generated code, and from one package to the other and back.
    money = money_pb2.Money(currency="EUR", units=5_000_000_000)
    order = Order(price=money, placed=timestamp_pb2.Timestamp(seconds=60), state="PAID")
    bill = Bill.newBuilder().addItems(order.price).putTaxes("vat", money).build()
    assert type(bill.items[0]) is not type(order.price)
    assert {bill.items[0], bill.taxes["vat"]} == {order.price}
    assert order.toBuilder().setPrice(bill.items[0]).build() == order

    # To generated code and back.
    generated = dynmsg.to_protobuf(order, orders_pb2.Order)
    assert generated == orders_pb2.Order(price=money, placed={"seconds": 60}, state="PAID")
    assert dynmsg.to_protobuf(bill.items[0], money_pb2.Money) == money
    assert dynmsg.from_protobuf(generated, Order) == order
    assert bill.items[0].getField(money.DESCRIPTOR.fields_by_name["units"]) == money.units

    # To a worker that has imported neither package, and back.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert not pool.submit(has_imported_them).result()
        returned = pool.submit(bill_for, order).result()
    assert type(returned) is Bill and returned == bill
    assert len(pickle.dumps(order)) < 200
    print("done")


if __name__ == "__main__":
    main()
"""


def python(*arguments, **environment):
    environment = {**os.environ, **environment}
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def built_wheel(name):
    package = Path("projects", name, name)
    package.mkdir(parents=True)
    (package.parent / "pyproject.toml").write_text(PROJECT.format(name=name))
    (package / "__init__.py").write_text(MODULE.format(name=name))
    dynmsg.write_schema(package / "schema.binpb", dynmsg.load(f"protos/{name}.proto"))
    python("-c", f"import os, setuptools.build_meta as b; os.chdir({str(package.parent)!r}); b.build_wheel('dist')")
    (wheel,) = package.parent.glob("dist/*.whl")
    return wheel.resolve()


def test_two_packages_pass_messages_to_each_other_to_generated_code_and_to_a_worker(folder):
    for name, text in PROTOS.items():
        Path("protos", name).parent.mkdir(parents=True, exist_ok=True)
        Path("protos", name).write_text(f'syntax = "proto3"; {text}')
    orders, billing = built_wheel("orders"), built_wheel("billing")
    venv.create("installer", with_pip=True, symlinks=True)
    subprocess.run(["installer/bin/pip", "--isolated", "install", "--no-index", "--target=site", orders], check=True)
    python("-m", "grpc_tools.protoc", "-Iprotos", "--python_out=site", "orders.proto", "common/money.proto")
    Path("program.py").write_text(PROGRAM)
    # The second wheel goes on the path as it is, so that its schema comes out of a zip.
    path = [folder / "site", billing, Path(dynmsg.__file__).parents[1]]
    assert python("program.py", PYTHONPATH=os.pathsep.join(map(str, path))) == "done\n"
