"""Looks into the program's objects without running any of its code.

So there is no isinstance, getattr, repr, len or == on anything but an exact built-in type.
"""

import sys
from _collections import OrderedDict, defaultdict, deque  # type: ignore[import-not-found]

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CellType as Cell
    from types import CoroutineType as Coroutine
    from types import FrameType
    from types import FunctionType as Function
    from typing import Any
else:

    async def sample():
        pass

    Function = type(sample)
    Cell = type((lambda held: lambda: held)(None).__closure__[0])
    Coroutine = type(unstarted := sample())
    unstarted.close()

__all__ = ["Cell", "Coroutine", "Function"]

PROGRAM, LIBRARY, RUNTIME = range(3)
MOST_ITEMS = 64
WIDEST = 60
OPTIMIZED = 0x01

SCALARS = (type(None), bool, int, float, str, bytes, bytearray)
CONTAINERS: "tuple[Any, ...]" = (OrderedDict, defaultdict, dict, list, tuple, set, frozenset, deque)
SLOT_TYPES = (type(vars(type)["__name__"]), type(vars(Function)["__globals__"]))

name_of = vars(type)["__name__"].__get__
qualified_name_of = vars(type)["__qualname__"].__get__
bases_of = vars(type)["__mro__"].__get__
members_of = vars(type)["__dict__"].__get__


def is_one_of(value: object, types: "tuple[type, ...]") -> bool:
    return any(type(value) is each for each in types)


def container_type(value: object) -> "Any":
    return next((each for each in CONTAINERS if issubclass(type(value), each)), None)


def module_of(cls: type) -> str:
    module = vars(type)["__module__"].__get__(cls)
    return module if type(module) is str else ""


def is_runtimes(value: object) -> bool:
    package = module_of(type(value)).partition(".")[0]
    return package in sys.stdlib_module_names or package in ("trio", "uvloop") or "<" in package


def items_of(value: object, most: int = MOST_ITEMS) -> "list[tuple[Any, Any]]":
    """The first of a container's keys or positions, with their items."""
    if (kind := container_type(value)) is None:
        return []
    pairs = dict.items(value) if issubclass(kind, dict) else enumerate(kind.__iter__(value))  # type: ignore[arg-type]
    return [pair for _, pair in zip(range(most), pairs, strict=False)]


def fields_of(value: object) -> "dict[str, Any]":
    fields = {}
    for base in bases_of(type(value))[:-1]:
        for name, slot in members_of(base).items():
            if name == "__dict__" and is_one_of(slot, SLOT_TYPES):
                pairs = items_of(slot.__get__(value), 4 * MOST_ITEMS)
                fields.update({key: item for key, item in pairs if type(key) is str})
            elif type(slot) is SLOT_TYPES[1] and not name.startswith("__"):
                try:  # noqa: SIM105
                    fields[name] = slot.__get__(value)
                except AttributeError:
                    pass  # not set
    return fields


def variables_of(frame: "FrameType") -> "dict[str, Any]":
    live = frame.f_locals
    variables = dict(live)
    if type(live) is dict and frame.f_code.co_flags & OPTIMIZED:
        live.clear()  # before 3.13 this is a copy that the frame keeps, with all that it refers to
    return variables


def has_member(value: object, name: str) -> bool:
    return any(name in members_of(base) for base in bases_of(type(value))[:-1])


def is_enumerant(value: object) -> bool:
    return has_member(value, "_value2member_map_")


def compared_fields_of(value: object) -> "dict[str, Any]":
    """Those that its __eq__ names, or else all."""
    fields = fields_of(value)
    members = (members_of(base) for base in bases_of(type(value)))
    equals = next(each["__eq__"] for each in members if "__eq__" in each)
    named = equals.__code__.co_names if type(equals) is Function else ()
    return {key: item for key, item in fields.items() if key in named} or fields


def render(value: "Any", quoted: bool = True, depth: int = 3) -> str:
    name = name_of(type(value))
    if is_one_of(value, (str, bytes, bytearray)):
        return repr(value[:4096]) if quoted else f"<{name} of {len(value)}>"
    if is_one_of(value, SCALARS):
        return repr(value) if type(value) is not int or value.bit_length() < 4096 else "<int>"
    if depth > 0 and (kind := container_type(value)):
        keyed = issubclass(kind, dict)
        parts = [
            (render(key, quoted, depth - 1) + ": " if keyed else "")
            + render(item, quoted, depth - 1)
            for key, item in items_of(value)
        ]
        unordered = kind in (set, frozenset)
        brackets = "{}" if keyed or unordered else "()" if kind is tuple else "[]"
        return brackets[0] + ", ".join(sorted(parts) if unordered else parts) + brackets[1]
    if is_enumerant(value):
        return f"{name}.{fields_of(value).get('_name_')}"
    # Its fields are its value, as a dataclass's are.
    if depth > 0 and has_member(value, "__eq__") and not is_runtimes(value):
        fields = compared_fields_of(value).items()
        parts = [f"{key}={render(item, quoted, depth - 1)}" for key, item in fields]
        return f"{name}({', '.join(parts)})"
    return f"<{name}>"


def shorten(text: str) -> str:
    return text if len(text) <= WIDEST else text[:WIDEST] + "..."


def describe(value: object, quoted: bool) -> "tuple[int, str]":
    """A fingerprint, and text for people. Strings may be secrets, so few are quoted."""
    if value is None:
        return 0, "None"
    whole = render(value)
    shown = whole if quoted and native.may_quote() else render(value, quoted=False)
    return native.fingerprint(whole), shorten(shown)
