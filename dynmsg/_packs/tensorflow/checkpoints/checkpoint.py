"""The public face of checkpoints: reading them as a mapping, listing them, and writing a new one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

from dynmsg._descriptors.value_checks import string_check
from dynmsg._displayed import DisplayedDict, DisplayedList
from dynmsg._errors import ArgumentTypeError, ArgumentValueError, Error, brief, described
from dynmsg._files import storage
from dynmsg._files.file_paths import PortablePath, path_text
from dynmsg._packs.tensorflow.arguments import FilePath
from dynmsg._packs.tensorflow.checkpoints import prefixes
from dynmsg._packs.tensorflow.checkpoints.bundle import Bundle
from dynmsg._packs.tensorflow.checkpoints.bundle_writing import Variable, chunk_of, staged_checkpoint
from dynmsg._tensors.numpy_arrays import as_array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dynmsg._tensors.numpy_arrays import Array


class Checkpoint(Mapping[str, "Array"]):
    """A read-only mapping from each variable's key to its values, which are read and checked when they are asked for.

    The path is a model's folder, or a checkpoint's prefix, its folder or any of its files. The keys are those that
    `tf.train.list_variables` gives, and the arrays are as `to_numpy` makes them. A partitioned variable is one array.

    Raises:
        FileError: There is no checkpoint.
        ParseError: It is damaged, or has the format from before TensorFlow 0.12.
    """

    def __init__(self, path: FilePath) -> None:
        self._bundle = Bundle(prefixes.find_prefix(path_text(path)))

    @property
    def prefix(self) -> str:
        """What the names of its files start with."""
        return self._bundle.prefix

    def key_for(self, name: str) -> str:
        """Return the key for a variable's own name, or for a key without `/.ATTRIBUTES/VARIABLE_VALUE`."""
        return self._bundle.resolve(string_check("name")(name))

    def describe(self, key: str) -> dict[str, object]:
        """Return a variable's `name`, `dtype` and `shape`, as `variables` lists them."""
        if key not in self:
            raise self._bundle.missing(key)
        return self._bundle.weight(key).described()

    def export(self, key: str, target: FilePath | BinaryIO, *, format: str | None = None) -> None:
        """Write one variable, by default as `.npy`. The rest is as for `export_variables`."""
        from dynmsg._tensors.weight_files.exchange import export_strings, export_tensors

        inputs = prefixes.files_at(self.prefix)
        if key in self and self._bundle.has_numbers(key):
            export_tensors({key: self._bundle.data(key)}, target, format, inputs, is_one=True)
        else:
            export_strings(key, self[key], target, inputs)

    def __getitem__(self, key: str) -> Array:
        if key not in self:
            raise self._bundle.missing(key)
        return self._bundle.array(key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key in self._bundle.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._bundle.entries)

    def __len__(self) -> int:
        return len(self._bundle.entries)

    def __repr__(self) -> str:
        return f"<Checkpoint {self.prefix!r} of {len(self)}>"

    def __reduce__(self) -> tuple[object, ...]:
        return Checkpoint, (PortablePath(self.prefix).absolute,)

    def _repr_html_(self) -> str:
        forms = {weight.name: {"dtype": weight.dtype, "shape": weight.shape} for weight in self._bundle.weights()}
        return DisplayedDict(forms)._repr_html_()

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)


Checkpoint.__module__ = "dynmsg.tf"  # Pickles name it, and only the public name is sure to last.


def variables(path: FilePath, *, own_names: bool = False) -> list[dict[str, Any]]:
    """List the `name`, `dtype` and `shape` of what a checkpoint has. The path is as for `Checkpoint`.

    Only the index is read. With `own_names`, which also reads one entry of the data, each has its `own_name` too: what
    the program called the variable. In TensorFlow 2 the key is a path of attributes, such as `variables/7`.
    """
    bundle = Bundle(prefixes.find_prefix(path_text(path)))
    listing = DisplayedList(weight.described() for weight in bundle.weights())
    if own_names:
        names = bundle.own_names()
        for variable in listing:
            variable["own_name"] = names.get(variable["name"], variable["name"])
    return listing


def export_variables(
    path: FilePath, target: FilePath | BinaryIO, *, format: str | None = None, own_names: bool = False
) -> list[str]:
    """Write all variables of numbers under their keys, a block at a time, and return those. Strings are left out.

    Args:
        path: As for `Checkpoint`.
        target: A binary stream, or a file, which is written atomically and is none of the checkpoint's.
        format: `safetensors` or `npz`. By default what the file's name says.
        own_names: Write each under what the program called it. That is refused if two were called alike.
    """
    from dynmsg._tensors.weight_files.exchange import export_tensors

    bundle = Bundle(prefixes.find_prefix(path_text(path)))
    names = bundle.own_names() if own_names else {}
    tensors = {}
    for key in filter(bundle.has_numbers, bundle.entries):
        name = names.get(key, key)
        if name in tensors:
            raise ArgumentValueError(
                f"several variables are named {brief(name, 200)}: use their keys", file=bundle.index
            )
        tensors[name] = bundle.data(key)
    export_tensors(tensors, target, format, prefixes.files_at(bundle.prefix))
    return list(tensors)


def write_checkpoint(prefix: FilePath, arrays: Mapping[str, ArrayLike]) -> None:
    """Write `PREFIX.index` and `PREFIX.data-00000-of-00001`, which TensorFlow reads. Text is encoded as UTF-8.

    The arrays are asked for one at a time, so they may come from a `Checkpoint`, even the one that is replaced.
    Whatever happens, the files are the old checkpoint or the new one.
    """
    if not isinstance(arrays, Mapping):
        raise ArgumentTypeError(f"expected a mapping from names to arrays, got {described(arrays)}")
    from dynmsg._api.model_transaction import ModelTransaction

    named = (_variable(checked_name(name), arrays) for name in arrays)
    transaction = ModelTransaction()
    with transaction, staged_checkpoint(transaction, checked_prefix(prefix), named):
        pass


def _variable(name: str, arrays: Mapping[str, ArrayLike]) -> Variable:
    array = arrays[name]
    try:
        return Variable(name, [chunk_of(as_array(array))])
    except Error as error:
        error.path = name
        raise


def checked_name(name: str) -> str:
    if not string_check("name")(name) or name.startswith("\0"):
        raise ArgumentValueError(f"{brief(name)} cannot be the name of a variable")
    return name


def checked_prefix(given: FilePath) -> str:
    from dynmsg._api.model_transaction import require_folder_for

    prefix = path_text(given)
    if not os.path.basename(prefix) or storage.is_folder(prefix):
        reason = "expected what a checkpoint's files start with, such as out/model.ckpt"
        raise ArgumentValueError(reason, file=prefix)
    require_folder_for(prefix)
    return prefixes.without_suffix(prefix)
