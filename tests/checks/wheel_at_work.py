"""Run the README's examples with the dynmsg that is installed, which must be compiled and not be this checkout's.

`make installed` and cibuildwheel run this after they have installed a wheel.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from doc_pages import ROOT, run_page

import dynmsg

if dynmsg.implementation() != "compiled" or ROOT / "dynmsg" in Path(dynmsg.__file__).parents:
    sys.exit(f"expected an installed and compiled dynmsg, got {dynmsg.__file__} ({dynmsg.implementation()})")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    count = run_page(ROOT / "README.md")
    os.chdir(ROOT)
print(f"wheel: the README's {count} examples work, compiled")
