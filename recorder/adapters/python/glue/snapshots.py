"""Lists the objects that an operation's code can reach, each under a path such as pool.idle[0]."""

import sys

from . import native
from .values import (
    PROGRAM,
    RUNTIME,
    SCALARS,
    Function,
    container_type,
    describe,
    fields_of,
    is_enumerant,
    is_one_of,
    is_runtimes,
    items_of,
    module_of,
    name_of,
    variables_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

DEEPEST = 8
MOST_OBJECTS = 20_000
# Of the runtime's objects, only these hold the program's state.
OPEN_MODULES = ("asyncio.locks", "asyncio.queues", "asyncio.streams", "queue", "types", "trio")
# These differ after any cancellation.
SCHEDULING = ("CancelScope", "TaskState", "Nursery")

roots: "dict[str, object]" = {}
namespaces: "list[dict[str, Any]]" = []
# An object keeps the path that it had in the first snapshot, and is kept so that its id is too.
first_paths: "dict[int, tuple[str, object]]" = {}


def choose_roots() -> None:
    frame: Any = sys._getframe()
    while frame is not None:
        origin = native.origin_of_code(frame.f_code)
        if origin == PROGRAM and not any(frame.f_globals is known for known in namespaces):
            namespaces.append(frame.f_globals)
        # What lies above the task is the test runner's.
        if (
            origin != RUNTIME
            and frame.f_code.co_flags & 0x01
            and (origin == PROGRAM or not namespaces)
        ):
            for name, value in variables_of(frame).items():
                if not is_one_of(value, SCALARS[:-1]):
                    roots.setdefault(name_of(type(value)) if name == "self" else name, value)
        frame = frame.f_back


def summarise(value: "Any") -> str:
    if kind := container_type(value):
        count = (dict if issubclass(kind, dict) else kind).__len__(value)
        return f"{count} item{'' if count == 1 else 's'}"
    if is_one_of(value, SCALARS) or is_enumerant(value):
        return describe(value, quoted=True)[1]
    return f"<{name_of(type(value))}>"


def children_of(path: str, value: "Any") -> "Iterator[tuple[str, object]]":
    if container_type(value):
        for position, (key, item) in enumerate(items_of(value)):
            label = describe(key, quoted=True)[1] if is_one_of(key, SCALARS) else position
            yield f"{path}[{label}]", item
            if not is_one_of(key, SCALARS):
                yield f"{path}.keys[{position}]", key
    elif type(value) is Function and native.origin_of_code(value.__code__) == PROGRAM:
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            try:  # noqa: SIM105
                yield name, cell.cell_contents
            except ValueError:
                pass  # not yet assigned
    elif (
        not issubclass(type(value), type)
        and not is_enumerant(value)
        and name_of(type(value)) not in SCHEDULING
        and (not is_runtimes(value) or module_of(type(value)) in OPEN_MODULES)
    ):
        yield from ((f"{path}.{name}", item) for name, item in fields_of(value).items())


def take(snapshot: int) -> None:
    if snapshot == 0:
        choose_roots()
    level = list(roots.items())
    for namespace in namespaces:
        level += [pair for pair in items_of(namespace, 1000) if not pair[0].startswith(("__", "@"))]
    seen: set[int] = set()
    paths: set[str] = set()
    for _ in range(DEEPEST):
        following: list[tuple[str, object]] = []
        for path, value in level:
            if path in paths or len(paths) >= MOST_OBJECTS:
                continue
            paths.add(path)
            is_shared = is_one_of(value, SCALARS) or type(value) is tuple
            if not is_shared and id(value) in seen and container_type(value):
                continue  # its changes are told under one path
            native.state(snapshot, path, summarise(value))
            if is_shared or id(value) not in seen:
                seen.add(id(value))
                if snapshot == 0 and not is_shared:
                    first_paths[id(value)] = (path, value)
                following += children_of(first_paths.get(id(value), (path,))[0], value)
        level = following
