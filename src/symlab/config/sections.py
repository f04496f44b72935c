"""The base of every block of settings: unknown keys are refused, and each refusal has the key, value and remedy."""

from collections.abc import Collection
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from ..errors import SettingsError
from ..freezing import users_line
from .values import BadValueError, Parser, plain, shown, suggestion


class _Parsed:
    def __init__(self, parse: Parser) -> None:
        self.parse = parse


def setting(default: Any, parse: Parser, meaning: str) -> Any:
    """Declare a key's default, its parser and its entry in the reference, all in one place."""
    declared = Field(default, description=meaning)
    declared.metadata.append(_Parsed(parse))
    return declared


def parser_of(declared: Any) -> Parser:
    """The parser that `setting` gave a field. Any other field takes a value as it is."""
    return next((entry.parse for entry in declared.metadata if isinstance(entry, _Parsed)), lambda value: value)


def key_of(typed: Any) -> str:
    return str(typed).strip().lower().replace("-", "_")


def clean_keys(data: Any, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise BadValueError(data, "write `key: value` lines under it, indented.")
    clean = {}
    for typed, value in data.items():
        key = key_of(typed)
        outer, dot, inner = key.partition(".")
        if dot and outer in known:
            raise ValueError(f"write '{typed}' as `{outer}: {{{inner}: {shown(value)}}}`.")
        if key not in known:
            raise ValueError(f"unknown key '{typed}' (value {shown(value)}). {suggestion(key, known)}")
        if key in clean:
            raise ValueError(f"the key '{key}' appears twice. Keep one.")
        clean[key] = value
    return clean


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        return clean_keys(data, cls.known_keys())

    @field_validator("*", mode="before")
    @classmethod
    def _parse(cls, value: Any, info: ValidationInfo) -> Any:
        declared = cls.model_fields[str(info.field_name)]
        if value is None and declared.default is None:
            return None
        is_declared = any(isinstance(entry, _Parsed) for entry in declared.metadata)
        return parser_of(declared)(plain(value)) if is_declared else value

    @classmethod
    def parse(cls, data: Any, where: str = "") -> Self:
        """Validate, or raise a SettingsError with a line for each problem. `where` is the path of this block."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise SettingsError("\n".join(_explain(problem, where) for problem in error.errors())) from None


def _explain(problem: Any, where: str) -> str:
    key = ".".join(filter(None, [where, *map(str, problem["loc"])]))
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, BadValueError):
        return f"{key} = {shown(cause.value)}: {cause}" if key else f"Found {shown(cause.value)}: {cause}"
    message = (users_line(cause) or str(cause)) if cause else f"{problem['msg']}, not {shown(problem['input'])}."
    return f"{key}: {message}" if key else message
