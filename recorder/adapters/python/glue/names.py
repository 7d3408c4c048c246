"""The names that a function goes by, which contracts are matched against."""

import gc
import sys

from . import native
from .values import RUNTIME, Function, bases_of, members_of, module_of, name_of, qualified_name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

# The name of each function that was declared in code. The code is kept, so that its id is too.
declared: "dict[int, tuple[str, CodeType]]" = {}
numbers: "dict[tuple[int, int], tuple[int, type]]" = {}


def may_be_named(frame: "FrameType") -> bool:
    code = frame.f_code
    if id(code) in declared:
        return True
    is_function = not code.co_name.startswith("<") and code.co_filename != "<halfdone>"
    return is_function and native.may_be_named(code.co_name)


def qualified_name(code: "CodeType") -> str:
    if sys.version_info >= (3, 11):
        return code.co_qualname
    if id(code) in declared:
        return declared[id(code)][0]
    made = (each for each in gc.get_referrers(code) if type(each) is Function)
    return next((each.__qualname__ for each in made), code.co_name)


def public_name(module: str) -> str:
    """A script goes by the name of its file."""
    file = getattr(sys.modules.get(module), "__file__", None) if module == "__main__" else None
    return file.rpartition("/")[2].removesuffix(".py").replace(" ", "_") if file else module


def exporters(module: str, name: str) -> "list[str]":
    """The module, and the packages above it that offer its class or function too."""

    def find(package: str) -> object:
        found = sys.modules.get(package)
        return vars(found).get(name.partition(".")[0]) if type(found) is type(sys) else None

    found = [public_name(module), module]
    package, defined = module, find(module)
    while defined is not None and (package := package.rpartition(".")[0]):
        if find(package) is defined:
            found.append(package)
    return found


def names_of(code: "CodeType", module: object, owner: type) -> str:
    """`owner` is the class that it is called through, if it is a method."""
    own = qualified_name(code)
    homes = [(module if type(module) is str else "?", own)]
    heirs: list[tuple[str, str]] = []
    for base in bases_of(owner):
        name = f"{qualified_name_of(base)}.{code.co_name}"
        if code.co_name in members_of(base):
            homes += heirs if name == own else []
            break
        heirs.append((module_of(base), name))
    # Leading packages may be left out, but a short name should not match the runtime by chance.
    is_runtimes = native.origin_of_code(code) == RUNTIME
    names = []
    for home, name in homes:
        for package in exporters(home, name):
            parts = package.split(".")
            for skip in range(1 if is_runtimes else len(parts) + 1):
                names.append(".".join([*parts[skip:], name]))
    names += [name.replace("<locals>.", "") for name in names]
    return " ".join(names if is_runtimes else [*names, own.rpartition("<locals>.")[2]])


def number_of(frame: "FrameType", owner: type) -> int:
    key = (id(frame.f_code), id(owner))
    if key not in numbers:
        names = names_of(frame.f_code, frame.f_globals.get("__name__"), owner)
        numbers[key] = (native.function(names), owner)
    return numbers[key][0]


def name_for_contract(function: "Any") -> str:
    """From now on its calls are looked at."""
    if type(function) is str:
        return function
    function = getattr(function, "__func__", function)
    while type(function) is Function and "__wrapped__" in vars(function):
        function = vars(function)["__wrapped__"]
    if type(function) is not Function:
        raise TypeError(f"a contract needs a Python function, not a {name_of(type(function))}")
    code = function.__code__
    declared[id(code)] = (function.__qualname__, code)
    return f"{public_name(function.__globals__['__name__'])}.{qualified_name(code)}"
