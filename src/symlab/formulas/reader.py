"""Reads a formula into a tree, with `ast` and a list of the nodes that are allowed."""

import ast
import re
from difflib import get_close_matches

from .functions import FUNCTIONS, MAX_DEGREE, Tree
from .tokens import FormulaError, Token, tokens_of

MAX_DEPTH = 60
MAX_NUMBER = 1e300

_SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
_SYNONYMS = {"ln": "log", "arctan": "atan", "sgn": "sign", "maximum": "max", "minimum": "min"}
_WIDTH = 8
"""Each token takes this many columns of the text that `ast` reads, so a column says which token a node begins at."""


def _unindexed(name: str) -> str:
    return re.sub(r"^(z|h|he)_(?=\d+$)", r"\1", name)


def function_named(name: str) -> str | None:
    """The function that a name stands for, in any case."""
    # H_n is the physicists' polynomial to some, and He_n to others.
    known = _SYNONYMS.get(name.lower(), _unindexed(name.lower()))
    return known if known in FUNCTIONS and not re.fullmatch(r"H_?\d+", name) else None


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokens_of(text)

    def refuse(self, column: int, remedy: str) -> FormulaError:
        index = column // _WIDTH
        place = self.tokens[index].place if 0 <= index < len(self.tokens) else len(self.text)
        return FormulaError.at(self.text, place, remedy)

    def read(self) -> Tree:
        # Python sees no name or number of the user's, so `lambda` is a name like any other, and 010 is ten.
        words = ("x" if token.kind != "symbol" else token.text.replace("^", "**") for token in self.tokens)
        try:
            return self.tree(ast.parse("".join(word.ljust(_WIDTH) for word in words), mode="eval").body, 0)
        except SyntaxError as error:
            raise self.refuse((error.offset or 0) - 1, "a value or an operator is missing or out of place.") from None
        except (RecursionError, MemoryError):
            raise self.too_deep(0) from None

    def too_deep(self, column: int) -> FormulaError:
        return self.refuse(column, f"the limit is {MAX_DEPTH} operations within one another. Write it in Python.")

    def token(self, node: ast.expr) -> Token:
        return self.tokens[node.col_offset // _WIDTH]

    def leaf(self, node: ast.Name) -> Tree:
        kind, word, _ = self.token(node)
        if kind == "name":
            if function_named(word):
                raise self.refuse(
                    node.col_offset, f"{word} is a function. Give it its argument, as in {word}(z) or {word}(u)."
                )
            return _unindexed(word)
        value, is_zero = float(word), not re.search("[1-9]", word.lower().partition("e")[0])
        if not is_zero and not 1 / MAX_NUMBER <= value <= MAX_NUMBER:
            raise self.refuse(node.col_offset, f"choose a number from {1 / MAX_NUMBER:g} to {MAX_NUMBER:g}, or 0.")
        return value

    def call(self, node: ast.Call, arguments: list[Tree]) -> Tree:
        word = self.token(node.func).text
        if not (name := function_named(word)):
            named = [name for name in FUNCTIONS if not re.fullmatch(r"he?\d+", name)]
            close = get_close_matches(word.lower(), named, n=1, cutoff=0.75)
            known = f"The functions are {', '.join(named)}, h1 to h{MAX_DEGREE}, and he1 to he{MAX_DEGREE}."
            hint = f"Did you mean {close[0]}?" if close else f"For a product, write {word}*(...). {known}"
            raise self.refuse(node.col_offset, f"there is no function {word}. {hint}")
        if len(arguments) != (wanted := len(FUNCTIONS[name].slopes)):
            count = "one argument" if wanted == 1 else "two arguments"
            raise self.refuse(node.col_offset, f"{name} takes {count}, and has {len(arguments)}.")
        return (name, *arguments)

    def tree(self, node: ast.expr, depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise self.too_deep(node.col_offset)

        def trees(*nodes: ast.expr) -> list[Tree]:
            return [self.tree(each, depth + 1) for each in nodes]

        match node:
            case ast.Name():
                return self.leaf(node)
            case ast.UnaryOp(ast.UAdd(), operand):
                return trees(operand)[0]
            case ast.UnaryOp(ast.USub(), operand):
                return ("neg", *trees(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _SYMBOLS:
                return (_SYMBOLS[type(operator)], *trees(left, right))
            case ast.Compare(left, [operator], [right]):
                return (_SYMBOLS[type(operator)], *trees(left, right))
            case ast.Compare():
                raise self.refuse(node.col_offset, "compare two values at a time, as in (0 < z) * (z < 1).")
            case ast.IfExp(condition, then, otherwise):
                return ("if", *trees(condition, then, otherwise))
            case ast.Call(ast.Name(), arguments, []):
                return self.call(node, trees(*arguments))
        raise self.refuse(node.col_offset, "a formula holds numbers, names, + - * / ^, comparisons and functions.")


def read(text: str) -> Tree:
    return _Reader(text).read()
