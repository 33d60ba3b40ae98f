"""TensorFlow 2.22's message types, with functions for tensors and models.

The package `tensorflow.eager` is `dynmsg.tf.eager`, and so on.
"""

from dynmsg._packs.tensorflow import PACK as _PACK


def __getattr__(name):  # type: ignore[no-untyped-def]  # Annotated, mypy would refuse the classes as types.
    function = globals()[name] = _PACK.function(name)
    return function


def __dir__() -> list[str]:
    return [*globals(), *_PACK.functions]


_PACK.schema.install(__name__, package=_PACK.package)
