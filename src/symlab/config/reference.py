"""The keys of a block of settings as rows of a table: name, default and meaning."""

from collections.abc import Collection, Iterator

from pydantic import BaseModel

HEADER = ["key", "default", "meaning"]


def _default(value: object) -> str:
    if value in (None, "", [], {}) or isinstance(value, BaseModel):
        return ""
    return f"`{value:g}`" if type(value) is float else f"`{value}`".replace("'", "").lower()


def _declared(section: type[BaseModel], without: Collection[str], prefix: str) -> Iterator[tuple[str, str, str]]:
    for name, field in section.model_fields.items():
        inner = field.annotation
        if name in without:
            continue
        if not field.description and isinstance(inner, type) and issubclass(inner, BaseModel):
            yield from _declared(inner, (), f"{prefix}{name}.")
        else:
            yield prefix + name, "" if field.is_required() else _default(field.default), field.description or ""


def key_rows(section: type[BaseModel], without: Collection[str] = (), prefix: str = "") -> list[list[str]]:
    """A key inside a block is written `block.key`, and its flat spelling follows in brackets."""
    flat = {".".join(place): f" (`{key}`)" for key, place in getattr(section, "FLAT", {}).items()}
    return [[f"`{name}`{flat.get(name, '')}", *rest] for name, *rest in _declared(section, without, prefix)]
