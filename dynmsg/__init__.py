"""Read, edit and write any protobuf message from its descriptors alone."""

import os as _os
from importlib import import_module as _import_module

from dynmsg import _compiled as _compiled
from dynmsg import _first_use as _first_use
from dynmsg import _hooks
from dynmsg import _importing as _importing

__version__ = "0.1.0"


def _exports():
    """Return the module of each public name. `__init__.pyi` is the one list of them, for type checkers and for us."""
    lines = __spec__.loader.get_data(_os.path.join(__path__[0], "__init__.pyi")).decode().splitlines()
    imports = (line.split() for line in lines if line.startswith("from dynmsg."))
    return {words[3]: words[1] for words in imports}


_MODULE_OF = _exports()
__all__ = sorted(_MODULE_OF.keys() - {"open"})  # `import *` must not hide the built-in.


def __getattr__(name):
    """Import a public name on first use, so that a program pays only for what it calls."""
    if name in ("tf", "onnx"):
        return _import_module(f"dynmsg.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'dynmsg' has no attribute {name!r}")
    value = globals()[name] = getattr(_import_module(_MODULE_OF[name]), name)
    return value


def __dir__():
    return [*_MODULE_OF, "tf", "onnx", "__version__"]


def _when_called(module, name):
    """Return a function that imports its namesake in a module and calls it."""

    def call(*arguments):
        return getattr(_import_module(f"dynmsg.{module}"), name)(*arguments)

    return call


def _import_pack_module(name):
    return __import__(name)


_hooks.pack_names = _when_called("_packs", "names")
_hooks.pack_named = _when_called("_packs", "named")
_hooks.pack_view = _when_called("_documents.pack", "view_of")
_hooks.pack_enum = _when_called("_documents.pack", "enum_for")
_hooks.pack_commands = _when_called("_cli", "pack_commands")
_hooks.import_pack_module = _import_pack_module
_hooks.class_for_descriptor = _when_called("_api.from_protobuf", "type_of")
_hooks.from_protobuf = _when_called("_api.from_protobuf", "from_protobuf")
_hooks.is_stand_in = _when_called("_api.from_protobuf", "is_stand_in")
_hooks.html_of = _when_called("_api.notebook", "html_of")
