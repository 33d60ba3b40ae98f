"""Read, edit and write any protobuf message from its descriptors alone."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from dynmsg import _compiled as _compiled
from dynmsg import _first_use as _first_use
from dynmsg import _importing as _importing

__version__ = "0.1.0"

# The public names, by module. Each is imported on first use, so a program pays only for what it calls.
_EXPORTS = {
    "_compiled": "implementation",
    "_reports.checking": "Finding check check_each",
    "_api.document": "Document Report open",
    "_api.read_write": "COMPRESSIONS EXPORT_FORMATS FORMATS TEXT_FORMATS Records decode encode read read_records"
    " write write_records",
    "_reports.differences": "Difference",
    "_api.from_protobuf": "from_protobuf type_of",
    "_documents.pack": "Pack bundled packs",
    "_documents.opening.schema_input": "load",
    "_api.schema_output": "write_schema write_stubs",
    "_errors": "ArgumentTypeError ArgumentValueError DataWarning EditError EncodeError Error FileError"
    " InvalidProtocolBufferException LossError MissingExtraError NoMatchError NotFoundError OutOfRangeError"
    " ParseError PathError Remedy SchemaError UninitializedMessageException",
    "_losses": "LOSS_KINDS allow",
    "_messages.interface": "compact",
    "_messages.classes.builder": "Builder",
    "_messages.streams.coded_input": "CodedInputStream",
    "_messages.streams.coded_output": "CodedOutputStream",
    "_messages.classes.enums": "Enum",
    "_messages.content.extensions": "ExtensionRegistry",
    "_messages.classes.message": "Message",
    "_messages.content.parsing": "Parser",
    "_messages.classes.reflection": "MessageOrBuilder",
    "_messages.streams.unknown_field_set": "UnknownFieldSet",
    "_messages.views.masks": "mask merge_masked",
    "_messages.views.plain_values": "from_dict to_dict",
    "_paths.diff.differ": "diff",
    "_paths.edit.programs": "edit",
    "_paths.edit.patch": "Change Patch",
    "_paths.values": "Text",
    "_paths.query.matches": "Match",
    "_paths.query.selection": "get select",
    "_schema.by_descriptor": "options",
    "_schema.any_packing": "pack unpack",
    "_schema.conversion": "to_protobuf",
    "_schema.schema": "Schema",
    "_schema.schemaless": "Raw",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if TYPE_CHECKING:
    from dynmsg import onnx as onnx
    from dynmsg import tf as tf
    from dynmsg._api.document import Document as Document
    from dynmsg._api.document import Report as Report
    from dynmsg._api.document import open as open
    from dynmsg._api.from_protobuf import from_protobuf as from_protobuf
    from dynmsg._api.from_protobuf import type_of as type_of
    from dynmsg._api.read_write import COMPRESSIONS as COMPRESSIONS
    from dynmsg._api.read_write import EXPORT_FORMATS as EXPORT_FORMATS
    from dynmsg._api.read_write import FORMATS as FORMATS
    from dynmsg._api.read_write import TEXT_FORMATS as TEXT_FORMATS
    from dynmsg._api.read_write import Records as Records
    from dynmsg._api.read_write import decode as decode
    from dynmsg._api.read_write import encode as encode
    from dynmsg._api.read_write import read as read
    from dynmsg._api.read_write import read_records as read_records
    from dynmsg._api.read_write import write as write
    from dynmsg._api.read_write import write_records as write_records
    from dynmsg._api.schema_output import write_schema as write_schema
    from dynmsg._api.schema_output import write_stubs as write_stubs
    from dynmsg._compiled import implementation as implementation
    from dynmsg._documents.opening.schema_input import load as load
    from dynmsg._documents.pack import Pack as Pack
    from dynmsg._documents.pack import bundled as bundled
    from dynmsg._documents.pack import packs as packs
    from dynmsg._errors import ArgumentTypeError as ArgumentTypeError
    from dynmsg._errors import ArgumentValueError as ArgumentValueError
    from dynmsg._errors import DataWarning as DataWarning
    from dynmsg._errors import EditError as EditError
    from dynmsg._errors import EncodeError as EncodeError
    from dynmsg._errors import Error as Error
    from dynmsg._errors import FileError as FileError
    from dynmsg._errors import InvalidProtocolBufferException as InvalidProtocolBufferException
    from dynmsg._errors import LossError as LossError
    from dynmsg._errors import MissingExtraError as MissingExtraError
    from dynmsg._errors import NoMatchError as NoMatchError
    from dynmsg._errors import NotFoundError as NotFoundError
    from dynmsg._errors import OutOfRangeError as OutOfRangeError
    from dynmsg._errors import ParseError as ParseError
    from dynmsg._errors import PathError as PathError
    from dynmsg._errors import Remedy as Remedy
    from dynmsg._errors import SchemaError as SchemaError
    from dynmsg._errors import UninitializedMessageException as UninitializedMessageException
    from dynmsg._losses import LOSS_KINDS as LOSS_KINDS
    from dynmsg._losses import allow as allow
    from dynmsg._messages.classes.builder import Builder as Builder
    from dynmsg._messages.classes.enums import Enum as Enum
    from dynmsg._messages.classes.message import Message as Message
    from dynmsg._messages.classes.reflection import MessageOrBuilder as MessageOrBuilder
    from dynmsg._messages.content.extensions import ExtensionRegistry as ExtensionRegistry
    from dynmsg._messages.content.parsing import Parser as Parser
    from dynmsg._messages.interface import compact as compact
    from dynmsg._messages.streams.coded_input import CodedInputStream as CodedInputStream
    from dynmsg._messages.streams.coded_output import CodedOutputStream as CodedOutputStream
    from dynmsg._messages.streams.unknown_field_set import UnknownFieldSet as UnknownFieldSet
    from dynmsg._messages.views.masks import mask as mask
    from dynmsg._messages.views.masks import merge_masked as merge_masked
    from dynmsg._messages.views.plain_values import from_dict as from_dict
    from dynmsg._messages.views.plain_values import to_dict as to_dict
    from dynmsg._paths.diff.differ import diff as diff
    from dynmsg._paths.edit.patch import Change as Change
    from dynmsg._paths.edit.patch import Patch as Patch
    from dynmsg._paths.edit.programs import edit as edit
    from dynmsg._paths.query.matches import Match as Match
    from dynmsg._paths.query.selection import get as get
    from dynmsg._paths.query.selection import select as select
    from dynmsg._paths.values import Text as Text
    from dynmsg._reports.checking import Finding as Finding
    from dynmsg._reports.checking import check as check
    from dynmsg._reports.checking import check_each as check_each
    from dynmsg._reports.differences import Difference as Difference
    from dynmsg._schema.any_packing import pack as pack
    from dynmsg._schema.any_packing import unpack as unpack
    from dynmsg._schema.by_descriptor import options as options
    from dynmsg._schema.conversion import to_protobuf as to_protobuf
    from dynmsg._schema.schema import Schema as Schema
    from dynmsg._schema.schemaless import Raw as Raw
else:
    __all__ = sorted(_MODULE_OF.keys() - {"open"})  # `import *` must not hide the built-in.

    def __getattr__(name):
        if name in ("tf", "onnx"):
            return _import_module(f"dynmsg.{name}")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'dynmsg' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"dynmsg.{_MODULE_OF[name]}"), name)
        return value

    def __dir__():
        return [*_MODULE_OF, "tf", "onnx", "__version__"]
