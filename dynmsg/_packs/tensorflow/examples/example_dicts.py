"""An `Example` to and from a dict of arrays. Both run once for each record, so they work on the engine's messages."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dynmsg import Schema
from dynmsg._descriptors.value_checks import string_check
from dynmsg._errors import ArgumentTypeError, Error, brief, described
from dynmsg._messages.interface import Message, to_raw, type_of, wrap
from dynmsg._packs.tensorflow.arguments import checked_as, class_named
from dynmsg._packs.tensorflow.examples.features import fill_feature
from dynmsg._tensors.numpy_arrays import array_module

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array
    from dynmsg.tf import Example

_DTYPES = {"int64_list": "int64", "float_list": "float32", "bytes_list": "object"}
_SHORT = 64  # A longer list of numbers is quicker as a block of bytes than element by element.
_check_name = string_check("tensorflow.Features.feature key")


def example_to_dict(example: Message) -> dict[str, Array]:
    """Return an `Example`'s features as new flat arrays of float32, int64 or `bytes` objects.

    A feature that has no kind gives an empty array of float64, as `numpy.array([])` does.
    """
    np = array_module()
    checked = checked_as(example, "Example")
    features = to_raw(checked).features.feature
    arrays = {}
    for name in sorted(features):
        feature = features[name]
        kind = feature.WhichOneof("kind")
        if kind is None:
            arrays[name] = np.array([])
        elif len(values := getattr(feature, kind).value) <= _SHORT:
            arrays[name] = np.array(values[:], _DTYPES[kind])
        else:
            arrays[name] = np.asarray(checked.features.feature[name].getField(kind).value)
    return arrays


def example_from_dict(arrays: Mapping[str, ArrayLike], *, schema: Schema | None = None) -> Example:
    """Return an `Example` with a feature for each array, list or single value, flattened in row-major order.

    Floats are rounded to float32, integers and bools become int64, and text is encoded as UTF-8. An empty list gives
    a feature that has no kind. `schema` is as for `from_numpy`.
    """
    if not isinstance(arrays, (dict, Mapping)):
        raise ArgumentTypeError(f"expected a mapping from names to arrays, got {described(arrays)}")
    cls = class_named("Example", schema)
    raw = type_of(cls).raw_class()
    holder = raw.features
    holder.SetInParent()
    size = 16
    features = holder.feature
    for name, array in arrays.items():
        feature = features[_check_name(name)]
        try:
            size += len(name) + fill_feature(feature, array)
        except Error as error:
            error.path = f"features.feature[{brief(name)}]"
            raise
    example: Example = wrap(cls, raw, size)
    return example
