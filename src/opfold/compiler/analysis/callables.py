"""The signatures of what is not a plain function: partials, bound methods and callable objects."""

from opfold.compiler.analysis import Mistake, loaded, unresolved
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.compiler.analysis.signature import ParameterKind, Signature

_KINDS: "tuple[ParameterKind, ...]" = ("positional_only", "either", "star", "keyword_only", "double_star")


def without_bound(signature: "Signature", partial: "Any") -> "Signature":
    """What a partial binds is the author's, and may be a secret. Callers neither see it nor replace it."""
    placeholder = loaded("functools", "Placeholder")
    given, keywords = list(partial.args), set(partial.keywords)
    left = []
    is_past_keyword = False  # after one that is bound by keyword, nothing can be passed by position
    for each in signature.parameters:
        if each.kind in ("positional_only", "either") and given:
            if given.pop(0) is placeholder:
                left.append(each.replace(kind="positional_only"))
        elif each.kind in ("either", "keyword_only") and each.name in keywords:
            keywords.remove(each.name)
            is_past_keyword |= each.kind == "either"
        elif each.kind == "star":
            given.clear()
            if not is_past_keyword:
                left.append(each)
        else:
            if each.kind == "double_star":
                keywords.clear()
            left.append(each.replace(kind="keyword_only") if is_past_keyword and each.kind == "either" else each)
    if given or keywords:
        extra = min(keywords) if keywords else "more arguments"
        raise Mistake("unsupported-signature", f"binds {extra}, which its function cannot take", "Correct the partial.")
    function = None if partial.args else signature.function
    return signature.replace(parameters=tuple(left), function=function, bound=(*signature.bound, *partial.keywords))


def inspected(target: "Any") -> "tuple[list[tuple[str, ParameterKind, Any, Any]], Any, Any, Any]":
    """Each parameter's name, kind, annotation and default; the result; the function, and that inside any wrappers."""
    import inspect

    try:
        signature = inspect.signature(target)
    except NameError as error:
        raise unresolved(f"its annotations cannot be evaluated: {error}") from None
    except (TypeError, ValueError) as error:
        raise Mistake("unsupported-signature", f"has no signature: {error}", "Wrap it in a function.") from None

    def given(value: "Any") -> "Any":
        return ABSENT if value is signature.empty else value

    if not inspect.isroutine(target) and not isinstance(target, type) and not hasattr(target, "__wrapped__"):
        target = target.__call__
    parameters = [
        (name, _KINDS[each.kind], given(each.annotation), given(each.default))
        for name, each in signature.parameters.items()
    ]
    return parameters, given(signature.return_annotation), target, inspect.unwrap(target)
