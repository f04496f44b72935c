"""A tree as text: the canonical label that reads back as the same tree."""

from .functions import FUNCTIONS, Tree

_IF, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(7)
_BINDING = {"if": _IF, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "neg": _SIGN, "^": _POWER}


def _binding(tree: Tree) -> int:
    if isinstance(tree, tuple):
        return _ATOM if tree[0] in FUNCTIONS else _BINDING.get(tree[0], _COMPARISON)
    return _SIGN if isinstance(tree, float) and tree < 0 else _ATOM


def _within(tree: Tree, binding: int) -> str:
    return label(tree) if _binding(tree) >= binding else f"({label(tree)})"


def label(tree: Tree) -> str:
    match tree:
        case str():
            return tree
        case float():
            return repr(tree).removesuffix(".0")
        case ("if", condition, then, otherwise):
            return f"{_within(then, _COMPARISON)} if {_within(condition, _COMPARISON)} else {label(otherwise)}"
        case ("neg", operand):
            return f"-{_within(operand, _POWER)}"
        case ("^", base, 1.0):  # Without the brackets, a^1/2 would be refused.
            return f"{_within(base, _ATOM)}^(1)"
        case ("^", base, exponent):
            return f"{_within(base, _ATOM)}^{_within(exponent, _ATOM)}"
    name, *arguments = tree
    if name in FUNCTIONS:
        return f"{name}({', '.join(map(label, arguments))})"
    binding = _binding(tree)
    left, right = _within(arguments[0], max(binding, _SUM)), _within(arguments[1], binding + 1)
    return f"{left}{name}{right}" if binding == _PRODUCT else f"{left} {name} {right}"
