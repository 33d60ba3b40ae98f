"""TensorFlow 2.22's message types, with functions for tensors and models.

The package `tensorflow.eager` is `dynmsg.tf.eager`, and so on.
"""

from dynmsg._packs import module_hooks as _module_hooks
from dynmsg._packs.tensorflow import PACK as _PACK

_NOT_STARRED = "check", "diff"  # `import *` must not hide the functions of these names in dynmsg itself.

__getattr__, __dir__ = _module_hooks(_PACK)
_PACK.schema.install(__name__, package=_PACK.package)
