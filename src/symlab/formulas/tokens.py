"""Cuts a formula into tokens, and settles or refuses what Python's grammar would read otherwise than it was meant."""

import re
from typing import NamedTuple

MAX_LENGTH = 1000

_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_RAISED = str.maketrans(_SUPERSCRIPTS, "-0123456789")
# One character for one, so that each token keeps its place.
_LOOKALIKES = str.maketrans(
    {
        **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-"),
        **dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}\N{DOT OPERATOR}\N{ASTERISK OPERATOR}", "*"),
        "\N{DIVISION SIGN}": "/",
        **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True)),
    }
)
_SPELLINGS = {"**": "^", "≤": "<=", "≥": ">=", "≠": "!=", "π": "pi"}
NAME = r"[A-Za-z\u0391-\u03c9][A-Za-z\u0391-\u03c90-9_]*"
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<name>{NAME})|(?P<raised>⁻?[{_SUPERSCRIPTS[1:]}]+)"
    r"|(?P<symbol>\*\*|//|[<>=!]=|[-+*/^(),<>≤≥≠])|(?P<other>\S)"
)
_INSTEAD = {
    "|": "write abs(u) for |u|.",
    "√": "write sqrt(d) for a root.",
    "=": "write only the right-hand side. To compare two values, write ==.",
    "//": "write floor(a / b).",
    **dict.fromkeys("[]{}", "use round brackets. The features are z1, z2 and so on."),
    ".": "call a function by its bare name, as in exp(z).",
}


class FormulaError(ValueError):
    """A formula that is refused. The message has the place and the remedy."""

    @classmethod
    def at(cls, text: str, place: int, remedy: str) -> "FormulaError":
        where = f"at character {place + 1}, '{text[place : place + 12]}'" if place < len(text) else "at its end"
        return cls(f"{where}: {remedy}")


class Token(NamedTuple):
    kind: str  # number, name or symbol
    text: str
    place: int


def _scanned(text: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(text.translate(_LOOKALIKES)):
        kind, word, place = str(found.lastgroup), _SPELLINGS.get(found[0], found[0]), found.start()
        if kind == "other" or word == "//":
            raise FormulaError.at(text, place, _INSTEAD.get(word, f"a formula cannot hold '{word}'. Remove it."))
        if kind == "raised":
            exponent = _scanned(f"^({word.translate(_RAISED)})")
            tokens += [token._replace(place=place) for token in exponent]
        else:
            tokens.append(Token("symbol" if word in ("if", "else") else kind, word, place))
    return tokens


def _check_brackets(text: str, tokens: list[Token]) -> None:
    # YAML cuts [max(u, 0), u] at each comma, which leaves brackets unmatched.
    quote = " Inside YAML's [...] or {...}, put a formula that has a comma in quotes."
    opened = []
    for token in tokens:
        if token.text == "(":
            opened.append(token.place)
        elif token.text == ")":
            if not opened:
                raise FormulaError.at(text, token.place, f"this bracket closes none.{quote}")
            opened.pop()
        elif token.text == "," and not opened:
            raise FormulaError.at(
                text, token.place, "a stray comma. Use a point for decimals, and [0.1, 0.2] for a list."
            )
    if opened:
        raise FormulaError.at(text, opened[-1], f"this bracket is never closed.{quote}")


def _operator_before(tokens: list[Token], index: int) -> str:
    """The symbol before a token, past any signs."""
    while index and tokens[index - 1].text in ("+", "-"):
        index -= 1
    return tokens[index - 1].text if index else ""


def _check_exponent(text: str, tokens: list[Token], index: int) -> None:
    """z^2/2 is half a square, but whoever writes d^1/2 or j^-3/2 may mean a fraction in the exponent."""
    number, following = tokens[index], tokens[index + 1 : index + 3]
    divided = len(following) == 2 and following[0].text == "/" and following[1].kind == "number"
    if divided and _operator_before(tokens, index) == "^" and (number.text == "1" or tokens[index - 1].text == "-"):
        raise FormulaError.at(text, number.place, "this can be read in two ways. Write a^(-1/2) or (a^-1)/2.")


def tokens_of(text: str) -> list[Token]:
    """The tokens of a formula, with the `*` that 2z leaves out."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"the limit is {MAX_LENGTH} characters. Write a longer function in Python.")
    scanned, tokens = _scanned(text), []
    _check_brackets(text, scanned)
    for index, (token, following) in enumerate(zip(scanned, [*scanned[1:], None], strict=False)):
        tokens.append(token)
        if token.kind == "number":
            _check_exponent(text, scanned, index)
        ends_value = token.kind != "symbol" or token.text == ")"
        if not ends_value or not following or (following.kind == "symbol" and following.text != "("):
            continue
        if token.kind == "name" and following.text == "(":
            continue
        # 2e-z might be a slip for 2e-3, or for 2*e^-z.
        if token.kind != "number" or following.kind == "number" or following.text.lower() == "e":
            remedy = "an operator is missing. Write a*b for a product, and f(z) for a function."
            raise FormulaError.at(text, following.place, remedy)
        if _operator_before(scanned, index) in ("/", "^"):
            remedy = "this can be read in two ways. Use * and brackets, as in (1/2)*z or 1/(2*z)."
            raise FormulaError.at(text, token.place, remedy)
        tokens.append(Token("symbol", "*", following.place))
    return tokens
