"""Settings that nest in blocks, where some keys may also be written flat, at the top."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

from pydantic import model_validator

from ..errors import SettingsError
from .sections import Section, clean_keys, setting

Place = tuple[str, str]
"""A block's name, and a key in it."""


def block(section: type[Section]) -> Any:
    """A setting that holds others. The reference lists those in its place."""
    return setting(section(), lambda value: {} if value is None else value, "")


def flat(name: str, keys: str, prefix: str = "") -> dict[str, Place]:
    """Flat spellings for some keys of one block."""
    return {prefix + key: (name, key) for key in keys.split()}


class Nested(Section):
    FLAT: ClassVar[dict[str, Place]] = {}
    """The flat spellings. A cube's attribute `settings` uses them."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *cls.FLAT]

    @classmethod
    def _blocks(cls) -> dict[str, type[Section]]:
        """The settings declared by `block`, which alone gives no description."""
        fields = cls.model_fields.items()
        return {
            name: type(field.default)
            for name, field in fields
            if isinstance(field.default, Section) and not field.description
        }

    @classmethod
    def _refuse_misplaced(cls, name: str, keys: Iterable[str]) -> None:
        for key in (key for key in keys if key not in cls._blocks()[name].model_fields):
            homes = ["at the top of the study"] if key in cls.model_fields else []
            homes += [f"under '{other}'" for other, section in cls._blocks().items() if key in section.model_fields]
            if homes:
                raise ValueError(f"'{name}' has no key '{key}'. That belongs {', or '.join(homes)}.")

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        nested = clean_keys(data, cls.known_keys())
        for name in cls._blocks():
            if isinstance(keys := nested.get(name), dict):
                cls._refuse_misplaced(name, keys)
        for spelling in [spelling for spelling in nested if spelling in cls.FLAT]:
            (name, key), value = cls.FLAT[spelling], nested.pop(spelling)
            section, given = cls._blocks()[name], nested.get(name) or {}
            inner = dict(given) if isinstance(given, section) else clean_keys(given, section.model_fields)
            if key in inner:
                raise ValueError(f"'{spelling}' is the same key as '{key}' under '{name}'. Keep one.")
            nested[name] = inner | {key: value}
        return nested

    @classmethod
    def parse(cls, data: Any, where: str = "") -> Self:
        try:
            return super().parse(data, where)
        except SettingsError as error:  # Name each key as it was typed.
            message = str(error)
            for spelling in cls.FLAT.keys() & (data if isinstance(data, dict) else ()):
                for end in (" = ", ".", ":"):
                    message = message.replace(".".join(cls.FLAT[spelling]) + end, spelling + end)
            raise SettingsError(message) from None

    @classmethod
    def flattened(cls, nested: dict[str, Any]) -> dict[str, Any]:
        moved = {flat: nested[name].pop(key) for flat, (name, key) in cls.FLAT.items() if key in nested.get(name, ())}
        return {key: value for key, value in nested.items() if value != {}} | moved
