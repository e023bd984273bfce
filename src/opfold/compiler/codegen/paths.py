"""Where paths may lie in a type's JSON data: for a setting, and for a type that the author's own code parses."""

from __future__ import annotations

import sys

from opfold.compiler.model import (
    Custom,
    Items,
    Limited,
    Mapping,
    Record,
    RecursiveRef,
    Scalar,
    Tuple,
    Type,
    Union,
    json_classes,
    walk,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.convert.places import Place

_PATH_FORMATS = ("path", "file-path", "directory-path")  # in pydantic's schemas


def _is_of(node: Custom, name: str) -> bool:
    pathlib, cls = sys.modules.get("pathlib"), node.cls and node.cls.value
    return pathlib is not None and isinstance(cls, type) and issubclass(cls, getattr(pathlib, name))


def _is_pure_path(node: Type) -> bool:
    return isinstance(node, Custom) and _is_of(node, "PurePath") and not _is_of(node, "Path")


def may_make_paths(node: Type) -> bool:
    """Whether code other than ours may turn what the caller sent for this very type into a `Path`."""
    if not isinstance(node, Custom) or _is_pure_path(node):
        return False
    return node.published is not None or node.schema is not None or _is_of(node, "Path")


def leaves_parsing(node: Type) -> bool:
    """Whether some part of this type is parsed only by the pydantic model around it."""
    parts = walk(node, fields=False)
    return any(isinstance(each, Custom) and each.convert is None and may_make_paths(each) for each in parts)


def path_places(node: Type) -> tuple[Place, ...]:
    """The shape of the JSON data that its parser is given, the whole first. Empty if that holds no path."""
    if _is_pure_path(node):
        return ()
    if isinstance(node, Custom) and node.published is None:
        return (("path", None),) if (node.schema or {}).get("format") in _PATH_FORMATS else ()
    nodes = [node]

    def index(part: Type) -> int:
        if part not in nodes:
            nodes.append(part)
        return nodes.index(part)

    def place(part: Type) -> Place:
        match part:
            case Scalar(kind="path"):
                return "path", None
            case Limited():
                return place(part.base)
            case RecursiveRef():
                return place(part.holder[0])
            case Custom() if not _is_pure_path(part):
                return place(part.published or part.wire)
            case Items():
                return "items", index(part.item)
            case Tuple():
                return "tuple", tuple(map(index, part.items))
            case Mapping():
                return "mapping", (index(part.key), index(part.value))
            case Record():
                return "record", {
                    key: index(each.type) for each in part.arguments for key in (each.key, *each.other_keys)
                }
            case Union():  # where several members fit, only the parser knows which it is
                fits = {cls: [each for each in part.members if cls in json_classes(each)] for cls in (str, list, dict)}
                return "union", {cls.__name__: index(found[0]) for cls, found in fits.items() if len(found) == 1}
        return "data", None

    places = tuple(map(place, nodes))  # `nodes` grows meanwhile
    return places if ("path", None) in places else ()
