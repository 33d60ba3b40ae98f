"""The compiled shortcuts for floats and base64 give what the standard library and NumPy do."""

import base64
import json
import random
import struct

import numpy as np
import pytest

import dynmsg
from dynmsg.tf import FloatList, TensorProto


def floats_of_all_sizes(rng):
    any_bits = struct.unpack("<3000f", rng.randbytes(12_000))
    usual = [rng.uniform(-1, 1) * 10 ** rng.randint(-9, 8) for _ in range(6000)]
    short = [round(number, rng.randint(0, 7)) for number in usual[:3000]]
    edges = [1e-7, 1e-5, 1e-4, 9.9999e-5, 0.001, 1.0, 999_999.94, 1e6, 100_000.0, 0.5, 2.0**-20, -0.0]
    return [float(np.float32(number)) for number in (*any_bits, *usual, *short, *edges) if np.isfinite(number)]


def test_a_float_is_printed_with_the_fewest_digits():
    values = floats_of_all_sizes(random.Random("printed"))
    message = FloatList(value=values)
    in_json = json.loads(dynmsg.encode(message, format="json"), parse_float=str)["value"]
    assert in_json == [line.removeprefix("value: ") for line in message.toString().splitlines()]
    for value, text in zip(values, in_json, strict=True):
        assert text == repr(float(text))
        assert np.float32(text) == np.float32(value)
        assert len(text) <= len(repr(float(str(np.float32(value))))), value


def test_a_number_in_json_is_rounded_rightly():
    rng = random.Random("read")
    texts = [f"{number:.{rng.randint(0, 17)}{rng.choice('ffeg')}}" for number in floats_of_all_sizes(rng)]
    texts = [text for text in texts if abs(float(text)) < 3e38]
    listed = ", ".join(texts)
    message = dynmsg.decode(f'{{"doubleVal": [{listed}], "floatVal": [{listed}]}}', TensorProto, format="json")
    assert np.array(message.double_val).tobytes() == np.array(list(map(float, texts))).tobytes()
    assert np.float32(message.float_val).tobytes() == np.float32(list(map(float, texts))).tobytes()


@pytest.mark.parametrize("size", [*range(8), 3071, 3072, 3073, 6144, 70_000])
def test_bytes_in_base64(size):
    data = random.Random(size).randbytes(size)
    text = base64.b64encode(data).decode()
    assert json.loads(dynmsg.encode(TensorProto(string_val=[data]), format="json")) == {"stringVal": [text]}
    for spelling in (text, text.rstrip("="), base64.urlsafe_b64encode(data).decode()):
        assert dynmsg.decode(f'{{"tensorContent": "{spelling}"}}', TensorProto, format="json").tensor_content == data


@pytest.mark.parametrize("text", ["A", "AAAAA", "AA=", "AAA==", "AAAA=", "A===", "AA=A", "AA==AA==", "AA A", "AAé="])
def test_faulty_base64_is_refused(text):
    with pytest.raises(dynmsg.ParseError, match="base64"):
        dynmsg.decode(f'{{"tensorContent": "{text}"}}', TensorProto, format="json")
