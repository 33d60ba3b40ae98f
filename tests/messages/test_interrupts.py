"""A signal's handler that raises while unknown fields are read must not run inside the engine."""

import pytest
from small_schemas import run_python

from dynmsg._descriptors.engine import PURE_PYTHON

# The profiler sends the signal from inside each Python function that the engine calls. A handler that runs there
# and then does nothing, so the interrupt is missed.
SCRIPT = """
import signal, sys
from dynmsg.tf import NodeDef

node = NodeDef.parseFrom(b"\\xa0\\x06\\x01" * 3)
call = lambda: {call}
call()
is_sending = []

def interrupt(number, frame):
    if not is_sending:
        raise KeyboardInterrupt

def send(frame, event, argument):
    if event == "call" and "UnknownField" in frame.f_globals.get("__name__", ""):
        is_sending.append(True)
        signal.raise_signal(signal.SIGINT)
        is_sending.clear()

signal.signal(signal.SIGINT, interrupt)
sys.setprofile(send)
try:
    call()
except KeyboardInterrupt:
    sys.setprofile(None)
    print("interrupted", signal.getsignal(signal.SIGINT) is interrupt, len(node.getUnknownFields().asMap()))
"""


@pytest.mark.parametrize(
    "call",
    ["NodeDef(name='a').toBuilder().mergeFrom(node.toByteArray())", "hash(node.toBuilder().build())", "str(node)"],
)
def test_the_interrupt_comes_after_the_engine_is_done(call):
    if PURE_PYTHON:
        pytest.skip("only the C engine calls back into Python")
    assert run_python(SCRIPT.format(call=call)).split() == [b"interrupted", b"True", b"1"]
