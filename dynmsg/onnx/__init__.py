"""ONNX 1.24's message types, with functions for tensors and models."""

from dynmsg._packs import module_hooks as _module_hooks
from dynmsg._packs.onnx import PACK as _PACK

_NOT_STARRED = "check", "diff"  # `import *` must not hide the functions of these names in dynmsg itself.

__getattr__, __dir__ = _module_hooks(_PACK)
_PACK.schema.install(__name__, package=_PACK.package)
