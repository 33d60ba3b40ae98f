"""ONNX 1.24's message types, with `to_numpy` and `from_numpy`."""

from dynmsg._packs import module_hooks as _module_hooks
from dynmsg._packs.onnx import PACK as _PACK

__getattr__, __dir__ = _module_hooks(_PACK)
_PACK.schema.install(__name__, package=_PACK.package)
