"""Check a corpus's tensors against the values that TensorFlow gave for them. Needs NumPy, but no TensorFlow.

Usage: python tests/checks/tensors.py SHARED_DIR, where SHARED_DIR/corpus holds the files.

Each tensor must give the expected array, come back from `from_numpy` unchanged, and show the same first values.
"""

from __future__ import annotations

import base64
import json
import sys
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dynmsg
from dynmsg._packs.tensorflow.tensors.tensor_view import TensorView
from dynmsg.tf import TensorProto, from_numpy, to_numpy

summary = TensorView().summary


def is_expected(array: Any, expected: dict[str, Any]) -> bool:
    if (str(array.dtype), list(array.shape)) != (expected["numpy_dtype"], expected["shape"]):
        return False
    if array.dtype == object:
        return list(array.flat) == [base64.b64decode(value["base64"]) for value in expected["values"]]
    return bool(array.tobytes().hex() == expected["bytes_hex"])


def shows(tensor: Any, array: Any) -> bool:
    shown: Any = summary(tensor)
    values = [complex(value) if isinstance(value, str) else value for value in shown["values"]]
    return repr(np.array(values, array.dtype).reshape(shown["shape"]).tolist()) == repr(array.tolist())


def faults(corpus: Path) -> Iterator[str]:
    rows = json.loads((corpus / "made/tensors.expected.json").read_text())
    for row, tensor in zip(rows, dynmsg.read_records(corpus / "made/tensors.tfrecord", TensorProto), strict=True):
        expected, array = row.get("runtime", row["make_ndarray"]), to_numpy(tensor)
        if not is_expected(array, expected):
            yield f"{row['name']}: to_numpy gave {array!r}"
        elif not is_expected(to_numpy(TensorProto.parseFrom(from_numpy(array).toByteArray())), expected):
            yield f"{row['name']}: from_numpy gave {from_numpy(array)!r}"
        elif not shows(tensor, array):
            yield f"{row['name']}: shown as {summary(tensor)}"
    print(f"{len(rows)} tensors compared")

    for name in ("made/resource_tensor.pb", "made/resource_tensor_content.pb"):
        handle = dynmsg.read(corpus / name, TensorProto)
        try:
            yield f"{name}: to_numpy gave {to_numpy(handle)!r}"
        except dynmsg.Error as error:
            if "DT_RESOURCE" not in str(error):
                yield f"{name}: the error does not name the dtype: {error}"

    splat = dynmsg.read(corpus / "awkward/tensor_huge_splat.pb", TensorProto)
    tracemalloc.start()
    array = to_numpy(splat)
    is_right = array[-1, -1] == 0 and from_numpy(array) == splat and summary(splat) is not None
    peak = tracemalloc.get_traced_memory()[1]
    if not is_right or peak > 1 << 20:
        yield f"the huge splat gave the wrong values, or took {peak} bytes"


def main(shared: str) -> int:
    found = list(faults(Path(shared) / "corpus"))
    print(*found, f"{len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
