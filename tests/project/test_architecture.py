"""docs/architecture.md names what is there, and its walk through one edit is what really happens."""

import re
import sys
from pathlib import Path

from running import run

import dynmsg

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
PACKAGE = Path(dynmsg.__file__).parent


def calls_of(*arguments):
    """Run the command. Return each Python function's first call, as its file and name, with those that it is inside."""
    calls = {}

    def key(frame):
        return frame.f_code.co_filename, frame.f_code.co_name

    def note(frame, event, _):
        if event == "call" and key(frame) not in calls:
            callers = calls[key(frame)] = set()
            while frame := frame.f_back:
                callers.add(key(frame))

    sys.setprofile(note)
    try:
        run(*arguments)
    finally:
        sys.setprofile(None)
    return calls


def test_one_edit_calls_the_listed_functions_in_order(folder):
    Path("graph.pbtxt").write_text('# A comment.\nnode { name: "a" op: "NoOp" }\n')
    calls = calls_of("edit", "graph.pbtxt", "node[0].name = b", "-i")
    listed, outer = [], {}
    for indent, name, file in re.findall(r"^( *)([\w.]+) +(_\w+/\S+\.py)", PAGE, re.MULTILINE):
        function = outer[len(indent)] = str(PACKAGE / file), name.rpartition(".")[2]
        assert function in calls
        assert not indent or outer[len(indent) - 2] in calls[function], function
        listed.append(function)
    assert len(listed) > 20
    assert listed == [function for function in calls if function in listed]


def test_the_modules_that_it_names_exist():
    root = PACKAGE.parent
    files = [path.as_posix() for folder in ("dynmsg", "tests", "tools") for path in (root / folder).rglob("*.py")]
    named = set(re.findall(r"`([\w/]+\.py)`", PAGE)) - {"_pb2.py"}
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
