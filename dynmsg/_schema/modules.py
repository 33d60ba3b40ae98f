"""The modules through which a schema's classes are imported."""

from __future__ import annotations

import itertools
import keyword
import sys
import weakref
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from dynmsg._errors import ArgumentTypeError, SchemaError, brief, described, nearest
from dynmsg._first_use import LOCK
from dynmsg._importing import IMPORTER, can_be_imported, frames_in, imported_among, top_level_frame
from dynmsg._messages.classes.python_names import free_name
from dynmsg._schema.catalog import Catalog, PackageMember, file_of

_NUMBERS = itertools.count(1)


class _LazyNames:
    """A module's `__getattr__`, which makes a package's classes on first use. The module's own names come first.

    Args:
        owner: Returns the schema's modules, or None once the schema is freed.
        caches: Whether to store each class in the module. A private module must not, or the schema is never freed.
    """

    def __init__(
        self, module: ModuleType, owner: Callable[[], PackageModules | None], package: str, caches: bool
    ) -> None:
        self.space = vars(module)
        self.owner = owner
        self.package = package
        self.caches = caches
        self.cached: list[str] = []
        self.earlier = {name: self.space[name] for name in ("__getattr__", "__dir__") if name in self.space}
        self.space.update(__getattr__=self, __dir__=self.names)

    def members(self) -> dict[str, PackageMember]:
        owner = self.owner()
        return {} if owner is None else owner.catalog.package(self.package)

    def names(self) -> list[str]:
        return sorted({*self.earlier.get("__dir__", self.space.keys)(), *self.members()})

    def __call__(self, name: str) -> object:
        if name == "__all__":
            hidden = self.space.get("_NOT_STARRED", ())
            return [known for known in self.names() if not known.startswith("_") and known not in hidden]
        owner = self.owner()
        if owner is None or name == "__path__" or name not in self.members():
            if "__getattr__" in self.earlier:
                return self.earlier["__getattr__"](name)
            raise AttributeError(f"module {self.space['__name__']!r} has no attribute {name!r}")
        value = _value_of(self.members()[name], owner.catalog)
        if self.caches:
            self.space[name] = value
            self.cached.append(name)
        return value

    def remove(self) -> None:
        for name in ("__getattr__", "__dir__", *self.cached):
            self.space.pop(name, None)
        self.space.update(**self.earlier)


def _new_module(name: str) -> ModuleType:
    module = ModuleType(name)
    module.__spec__ = IMPORTER.spec(name)
    module.__path__ = []
    return module


def module_names(catalog: Catalog, module: str, package: str) -> dict[str, str]:
    """Return, by package, the name of its module; parents first, and with the packages that only lie between."""
    for what, text in (("module", module), ("package", package)):
        if not isinstance(text, str):
            raise ArgumentTypeError(f"expected the {what}'s name as a str, got {described(text)}")
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in module.split(".")):
        raise SchemaError(f"{brief(module)} is not a valid name for a module")
    root = _parts(package)
    inside = [parts for parts in map(_parts, catalog.package_names()) if parts[: len(root)] == root]
    if not inside:
        suggestion = nearest(package, catalog.package_names())
        raise SchemaError(f"the schema has no package {brief(package)}", suggestion=suggestion)
    prefixes = sorted({tuple(parts[:end]) for parts in inside for end in range(len(root), len(parts) + 1)})
    return {".".join(parts): ".".join([module, *map(free_name, parts[len(root) :])]) for parts in prefixes}


def _parts(package: str) -> list[str]:
    return package.split(".") if package else []


class PackageModules:
    """The Python module of each protobuf package of one schema: where it was installed, or else a private one."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._installed: dict[str, str] = {}
        self._private: dict[str, str] = {}
        self._number = next(_NUMBERS)
        self._installers: dict[str, str] = {}  # For each module that an import installed, the one that was imported.
        self._is_importable: dict[str, bool] = {}

    def importable_module(self) -> str | None:
        """Return a module that holds this schema, and that would hold it in any process that imports it."""
        for module, installer in self._installers.items():
            if catalog_in(sys.modules.get(module)) is self.catalog:
                if installer not in self._is_importable:
                    self._is_importable[installer] = can_be_imported(installer)
                if self._is_importable[installer]:
                    return module
        return None

    def name_for(self, package: str) -> str:
        """Return the module of a package's classes.

        Until it is installed that is a private one, which lasts as long as the schema does. Tools such as cloudpickle
        copy a class by value unless they find it where it says it lives.
        """
        if package in self._installed:
            return self._installed[package]
        if package not in self._private:
            name = self._private[package] = f"dynmsg._schema{self._number}.{package}".rstrip(".")
            module = sys.modules[name] = _new_module(name)
            _LazyNames(module, weakref.ref(self), package, caches=False)
            weakref.finalize(self.catalog, sys.modules.pop, name, None).atexit = False
        return self._private[package]

    def install(self, module: str, package: str) -> ModuleType:
        """Do the work of `Schema.install`. An earlier schema of the same files gives up its modules to this one."""
        names = module_names(self.catalog, module, package)
        for inner, name in names.items():
            self._check_free(name, inner, may_shadow=name != module)
            self._check_none_hidden(name, inner, names)
        if "." in module:
            _imported_or_new(module.rpartition(".")[0])
        with LOCK:
            for inner, name in names.items():
                target = sys.modules.get(name) or _new_module(name)
                if isinstance(old := vars(target).get("__getattr__"), _LazyNames):
                    old.remove()
                    if (former := old.owner()) and former._installed.get(inner) == name:
                        del former._installed[inner]
                        former._relabel()
                _LazyNames(target, lambda: self, inner, caches=True)
                sys.modules[name] = target  # Only now, or another thread could import it empty.
                if name != "__main__":  # cloudpickle copies whatever lives there.
                    self._installed.setdefault(inner, name)
                outer, _, last = name.rpartition(".")
                if outer:
                    vars(sys.modules[outer]).setdefault(last, target)
            self._relabel()
            if installer := _module_being_imported(module):
                self._installers = {**self._installers, module: installer}  # Another thread may be iterating.
        return sys.modules[module]

    def _relabel(self) -> None:
        """Make the classes that exist, and their methods, say where they now live."""
        for descriptor, cls in self.catalog.made():
            old = cls.__module__
            cls.__module__ = self.name_for(file_of(descriptor).package)
            for member in vars(cls).values():
                if hasattr(member, "__code__") and member.__module__ == old:
                    member.__module__ = cls.__module__

    def _check_free(self, name: str, package: str, may_shadow: bool) -> None:
        """Refuse a name that belongs to other types, or to a module with code that is not itself installing them."""
        existing = sys.modules.get(name)
        lazy_names = vars(existing).get("__getattr__") if existing else None
        if isinstance(lazy_names, _LazyNames):
            other = lazy_names.owner()
            if other is None or lazy_names.package != package or _protos(other.catalog) != _protos(self.catalog):
                raise SchemaError(f"the module {name} already holds other types: choose another name")
            return
        if existing is None:
            spec = None if may_shadow else _spec_of(name)
        elif any(frames_in(existing)):
            return
        else:
            spec = existing.__spec__
        if spec is not None and spec.origin:
            reason = f"there is a module {name} already: choose another name, or call install(__name__) inside it"
            raise SchemaError(reason)

    def _check_none_hidden(self, name: str, package: str, modules: Mapping[str, str]) -> None:
        """Refuse to leave a type, an extension or a sub-package behind a name that its module imports."""
        existing = sys.modules.get(name)
        if existing is None:
            return
        space = vars(existing)
        prefix = f"{package}." if package else ""
        inside = [module.rpartition(".")[2] for module in modules.values() if module.rpartition(".")[0] == name]
        for imported in imported_among({*self.catalog.package(package), *inside}, existing):
            if imported not in space or not self._is_installed_value(existing, imported, package):
                raise SchemaError(
                    f"the module {name} imports the name {imported}, which would hide the schema's {prefix}{imported}: "
                    f"import it under another name, as with `import ... as _{imported}`"
                )

    def _is_installed_value(self, module: ModuleType, name: str, package: str) -> bool:
        """Say whether a module's name has what an earlier `install` gave it, or what this one would."""
        space = vars(module)
        value, earlier = space[name], space.get("__getattr__")
        if isinstance(earlier, _LazyNames) and name in earlier.cached:
            return True
        if isinstance(value, ModuleType):
            return value is sys.modules.get(f"{module.__name__}.{name}")
        member = self.catalog.package(package).get(name)
        return member is not None and value is _value_of(member, self.catalog)


def catalog_in(module: ModuleType | None) -> Catalog | None:
    """Return the schema that is installed in a module."""
    lazy_names = getattr(module, "__getattr__", None)
    owner = lazy_names.owner() if isinstance(lazy_names, _LazyNames) else None
    return None if owner is None else owner.catalog


def _value_of(member: PackageMember, catalog: Catalog) -> object:
    descriptor, is_or_builder = member
    if hasattr(descriptor, "is_extension"):
        return descriptor
    cls = catalog.class_of(descriptor)
    return cls.OrBuilder if is_or_builder else cls


def _protos(catalog: Catalog) -> dict[str, object]:
    return {name: file.proto for name, file in catalog.files.items()}


def _module_being_imported(name: str) -> str | None:
    """Return the module of this name, or else a package above it, if that one's statements are among the callers."""
    while name:
        if name in sys.modules and top_level_frame(sys.modules[name]):
            return name
        name = name.rpartition(".")[0]
    return None


def _spec_of(name: str) -> ModuleSpec | None:
    import importlib.util

    try:
        return importlib.util.find_spec(name)
    except ModuleNotFoundError:
        return None


def _imported_or_new(name: str) -> ModuleType:
    if name in sys.modules:
        return sys.modules[name]
    if _spec_of(name) is not None:
        return import_module(name)
    outer, _, last = name.rpartition(".")
    parent = _imported_or_new(outer) if outer else None
    module = sys.modules[name] = _new_module(name)
    if parent is not None:
        setattr(parent, last, module)
    return module
