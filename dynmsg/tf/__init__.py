"""TensorFlow 2.22's message types, with functions for tensors and models.

The package `tensorflow.eager` is `dynmsg.tf.eager`, and so on.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from dynmsg._schema.bundled import bundled as _bundled

# The public functions, by module. Each is imported on first use, as each class is made on first use.
_EXPORTS = {
    "_nodes": "rename_node",
    "_stripping": "clear_devices strip_default_attrs",
    "_signatures": "rename_signature signatures",
    "_tensors": "example_from_dict example_to_dict from_numpy to_numpy",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if TYPE_CHECKING:
    from dynmsg.tf._nodes import rename_node as rename_node
    from dynmsg.tf._signatures import rename_signature as rename_signature
    from dynmsg.tf._signatures import signatures as signatures
    from dynmsg.tf._stripping import clear_devices as clear_devices
    from dynmsg.tf._stripping import strip_default_attrs as strip_default_attrs
    from dynmsg.tf._tensors import example_from_dict as example_from_dict
    from dynmsg.tf._tensors import example_to_dict as example_to_dict
    from dynmsg.tf._tensors import from_numpy as from_numpy
    from dynmsg.tf._tensors import to_numpy as to_numpy


def __getattr__(name):  # type: ignore[no-untyped-def]  # Annotated, mypy would refuse the classes as types.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*(globals().keys() - {"TYPE_CHECKING"}), *_HOMES]


_bundled("tensorflow").install(__name__, package="tensorflow")
