"""The stubs of messages, builders and enums: names from `Members`, signatures from the accessor table."""

from __future__ import annotations

import inspect
from collections.abc import Container, Iterable, Iterator, Mapping

from dynmsg._descriptors.declarations import declaration
from dynmsg._descriptors.engine import TYPE_NAMES, Descriptor, FieldDescriptor, is_message
from dynmsg._messages.classes.members import Method
from dynmsg._messages.classes.python_names import free_name
from dynmsg._messages.classes.synthesis import paragraphs
from dynmsg._messages.interface import Builder, Field
from dynmsg._schema.catalog import Catalog, file_of
from dynmsg._schema.stubs.stub_scope import StubScope, docstring, indented

# What a scalar reads as, and what it is set from. NumPy's numbers are not all ints or floats.
_INTEGER = "int", "SupportsIndex"
_SCALARS = {
    "bool": ("bool", "bool"),
    "bytes": ("bytes", "bytes | bytearray | memoryview"),
    "double": ("float", "SupportsFloat"),
    "float": ("float", "SupportsFloat"),
    "string": ("str", "str"),
}

# The same for a whole field. In these templates {java} is the type that is read, {value} is what can be written,
# {child} is a message's builder, and {either} is its XOrBuilder.
_LIST = "Sequence[{java}]", "Iterable[{value}]"
_MAP = "Mapping[{key}, {java}]", "Mapping[{key}, {value}]"
_SINGULAR = "{java}", "{value}"

# The inherited methods whose types depend on the class, with the placeholders of a field of that class.
_OF_EITHER = {"getDefaultInstanceForType": "() -> {java}"}
_OF_BUILDER = {"build": "() -> {java}", "buildPartial": "() -> {java}"}
_OF_MESSAGE = {
    "newBuilder": "(prototype: {either} | None = None) -> {child}",
    "newBuilderForType": "() -> {child}",
    "toBuilder": "() -> {child}",
}


def inner_names(catalog: Catalog, descriptor: Descriptor) -> Iterator[str]:
    """Yield the names that the body of a type's stub declares, at any depth."""
    cls = catalog.class_of(descriptor)
    if not is_message(descriptor):
        yield from (*vars(cls), *cls.__members__)
        return
    yield from (*vars(cls), *vars(cls.Builder), *vars(cls.OrBuilder), *_OF_EITHER, *_OF_BUILDER, *_OF_MESSAGE)
    for nested in catalog.members(descriptor).nested.values():
        yield from inner_names(catalog, nested)


class ClassWriter:
    """Writes the classes of one stub, as lists of lines.

    Args:
        modules: By package, the module of its stub.
        installed: The packages that a program can import. It has the others' messages from elsewhere.
    """

    def __init__(
        self, catalog: Catalog, scope: StubScope, modules: Mapping[str, str], installed: Container[str]
    ) -> None:
        self._installed = installed
        self._catalog = catalog
        self._scope = scope
        self._modules = modules
        self._spell = scope.spell
        self._or_builders: dict[str, str] = {}

    def declare(self, name: str, descriptor: Descriptor) -> list[str]:
        """Return the stub of a message, an enum, the cases of a oneof, or an extension."""
        if not name.isidentifier():  # The cases of a oneof `_1` are `1Case`, which only getattr can reach.
            return []
        if hasattr(descriptor, "is_extension"):
            doc = f"extend {descriptor.containing_type.full_name} {{ {declaration(descriptor, [])} }}"
            first, *rest = docstring(paragraphs(doc, self._catalog.comment(descriptor)))
            # Indented, since mypy obeys any line that starts with "# mypy:", even inside a string.
            return [f"{name}: {self._spell('Final[Any]')}", first, *indented(rest)]
        return self._message(name, descriptor) if is_message(descriptor) else self._enum(name, descriptor)

    def _enum(self, name: str, descriptor: Descriptor) -> list[str]:
        cls = self._catalog.class_of(descriptor)
        declared = getattr(descriptor, "values", None) or descriptor.fields
        comments = dict(zip(cls.__members__, map(self._catalog.comment, declared), strict=False))
        members = {**cls.__members__, **{member.name: member for member in cls.values()}}
        body = []
        for python, member in members.items():
            if python.isidentifier():
                body += [f"{python} = {int(member) if member.name == python else member.name}"]
                body += docstring(comments.get(python))
        for constant, value in vars(cls).items():
            if type(value) is int and constant.endswith("_VALUE"):
                body.append(f"{constant}: {self._spell('int')}")
        return _class(name, [self._spell("Enum")], cls, body)

    def _message(self, name: str, descriptor: Descriptor) -> list[str]:
        cls = self._catalog.class_of(descriptor)
        members = self._catalog.members(descriptor)
        own = self._message_parts(descriptor)
        parts: dict[object, dict[str, str]] = {field: self._parts(field) for field in members.attributes.values()}

        getters = [f"__match_args__ = {tuple(members.attributes)!r}"] if members.attributes else []
        keywords = []
        for python, field in members.attributes.items():
            read, written = (self._spell(template, **parts[field]) for template in _templates(field))
            getters.append(self._spell("@property"))
            getters += _function(python, f"(self) -> {read}", vars(cls.OrBuilder)[python].__doc__)
            keywords.append(f"{python}: {written} | None = None,")
        view = self._catalog.message_type(descriptor).view
        if view is not None:
            added = [member for member in view.members if member not in members.attributes]
            keywords += [self._spell(f"{member}: Iterable[Any] | None = None,") for member in added]
        getters += self._narrowed(cls.OrBuilder, _OF_EITHER, own)
        setters = self._narrowed(cls.Builder, _OF_BUILDER, own)
        for python, method in members.methods.items():
            filling = (parts.get(method.subject) or self._oneof_parts(method)) | {"self": own["child"]}
            if method.accessor.edits:
                setters += self._accessor(cls.Builder, python, method, filling)
            else:
                getters += self._accessor(cls.OrBuilder, python, method, filling)

        body = [f"{constant}: {self._spell('Final')} = {number}" for constant, number in members.constants.items()]
        for python, nested in (*members.extensions.items(), *members.nested.items()):
            body += self.declare(python, nested)
        body.append(f"OrBuilder: {self._spell('TypeAlias')} = {own['either']}")
        body += _class("Builder", [own["either"], self._spell("Builder[{java}]", **own)], cls.Builder, setters)
        receiver = free_name("_cls", members.attributes) if "cls" in members.attributes else "cls"
        parameters = [f"{receiver},", "/,"]
        if keywords:
            parameters += ["*,", *keywords]
        body += ["def __new__(", *indented(parameters), f") -> {own['java']}: ..."]
        body += self._narrowed(cls, _OF_MESSAGE, own)
        either = self._or_builder(descriptor).rpartition(".")[2]
        return [
            *_class(either, [self._spell("MessageOrBuilder")], cls.OrBuilder, getters),
            *_class(name, [either, self._spell("Message")], cls, body),
        ]

    def _narrowed(self, holder: type, signatures: Mapping[str, str], parts: Mapping[str, str]) -> list[str]:
        """Declare inherited methods again, with the types that they have in this class."""
        lines = []
        for name, signature in signatures.items():
            inherited = getattr(holder, name)
            receiver = "self"
            if inspect.ismethod(inherited):
                lines.append(self._spell("@classmethod"))
                receiver = "cls"
            lines += _function(name, _bound(receiver, self._spell(signature, **parts)), inspect.getdoc(inherited))
        return lines

    def _accessor(self, holder: type, name: str, method: Method, parts: Mapping[str, str]) -> list[str]:
        signatures = method.accessor.signatures.split("; ")
        lines = self._method(holder, name, signatures, parts)
        # If an inherited method has the accessor's Java name, that name can serve both, told apart by arguments.
        if name != method.java_name and hasattr(Builder, method.java_name) and method.java_name in vars(holder):
            inherited = inspect.signature(getattr(Builder, method.java_name))
            parameters = list(inherited.parameters.values())[1:]
            required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
            optional = [parameter.name for parameter in parameters if parameter.default is not parameter.empty]
            arities = range(len(required), len(parameters) + 1)
            listed = ", ".join([f"{name}: Any" for name in required] + [f"{name}: Any = ..." for name in optional])
            result = {"_B": "{self}", "bool": "bool", "int": "int"}.get(inherited.return_annotation, "Any")
            others = [signature for signature in signatures if signature.count(":") not in arities]
            lines += self._method(holder, method.java_name, [f"({listed}) -> {result}", *others], parts)
        return lines

    def _method(self, holder: type, name: str, signatures: list[str], parts: Mapping[str, str]) -> list[str]:
        lines = []
        for signature in signatures:
            if len(signatures) > 1:
                lines.append(self._spell("@overload"))
            lines += _function(name, _bound("self", self._spell(signature, **parts)), vars(holder)[name].__doc__)
        return lines

    def _parts(self, field: Field) -> dict[str, str]:
        """Return what the placeholders of a field's signatures stand for."""
        parts = self._value_parts(field.value_descriptor)
        if field.is_map:
            parts["key"] = self._value_parts(field.descriptor.message_type.fields_by_name["key"])["java"]
        return parts

    def _value_parts(self, field: FieldDescriptor) -> dict[str, str]:
        if field.message_type:
            return self._message_parts(field.message_type)
        if field.enum_type:
            enum = self._reference(field.enum_type)
            return {"java": enum, "value": self._spell("{enum} | str | int", enum=enum)}
        java, value = map(self._spell, _SCALARS.get(TYPE_NAMES[field.type], _INTEGER))
        return {"java": java, "value": value}

    def _message_parts(self, descriptor: Descriptor) -> dict[str, str]:
        java = self._reference(descriptor)
        either = self._reference(descriptor, self._or_builder(descriptor))
        value = self._spell("{either} | Mapping[str, Any]", either=either)
        if descriptor.file.package not in self._installed:
            value = self._spell("MessageOrBuilder | EngineMessage | Mapping[str, Any]")
        message_type = self._catalog.message_type(descriptor)
        if (view := message_type.view) and view.wraps:
            value += f" | {self._value_parts(message_type.by_key[view.wraps].descriptor)['value']}"
        elif view and view.annotation:
            value += f" | {self._spell(view.annotation)}"
        return {"java": java, "value": value, "child": f"{java}.Builder", "either": either}

    def _oneof_parts(self, method: Method) -> dict[str, str]:
        return {} if method.subject is None else {"java": self._reference(method.subject.descriptor)}

    def _reference(self, descriptor: Descriptor, qualname: str = "") -> str:
        qualname = qualname or self._catalog.class_of(descriptor).__qualname__
        if not all(part.isidentifier() for part in qualname.split(".")):
            return self._spell("Any")
        return self._scope.reference(self._modules[file_of(descriptor).package], qualname)

    def _or_builder(self, descriptor: Descriptor) -> str:
        """Return the qualified name of a message's `XOrBuilder`."""
        if descriptor.full_name not in self._or_builders:
            if (parent := descriptor.containing_type) is None:
                for name, member in self._catalog.package(descriptor.file.package).items():
                    if member.is_or_builder:
                        self._or_builders[member.descriptor.full_name] = name
            else:
                outer = self._catalog.class_of(parent).__qualname__
                for name, nested in self._catalog.members(parent).or_builders.items():
                    self._or_builders[nested.full_name] = f"{outer}.{name}"
        return self._or_builders[descriptor.full_name]


def _templates(field: Field) -> tuple[str, str]:
    if field.is_map:
        return _MAP
    return _LIST if field.repeated else _SINGULAR


def _class(name: str, bases: Iterable[str], cls: type, body: Iterable[str]) -> list[str]:
    return ["", f"class {name}({', '.join(bases)}):", *indented([*docstring(cls.__doc__), *body])]


def _bound(receiver: str, signature: str) -> str:
    return f"({receiver}{'' if signature.startswith('()') else ', '}{signature[1:]}"


def _function(name: str, signature: str, doc: str | None) -> list[str]:
    return [f"def {name}{signature}:", *indented(docstring(doc) or ["..."])]
