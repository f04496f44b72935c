"""The handle of some frozen code, which settings, runs and cubes hold in its place."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from .trust import is_trusted, trusted


@dataclass(frozen=True, order=True)
class Frozen:
    """The name and the digest of some frozen code. Its fields are its JSON form, and hold none of the code."""

    name: str
    digest: str
    parts: dict[str, str] = field(default_factory=dict, compare=False)
    """A digest of each file, function and variable, and each package's version. They say what an edit changed."""
    version: int | None = field(default=None, compare=False)
    """The `version=` of symlab's decorator."""

    @classmethod
    def from_json(cls, form: Any) -> Self | None:
        match form:
            case {"name": str(name), "digest": str(digest)} if re.fullmatch("[0-9a-f]{16}", digest):
                return cls(name, digest, form.get("parts", {}), form.get("version"))
        return None

    @property
    def identity(self) -> str:
        """What a run's hash has of this code."""
        return self.digest if self.version is None else f"{self.name} version {self.version}"

    @property
    def is_trusted(self) -> bool:
        """Whether running it was asked for here: this process froze it, or is a job of a sweep."""
        return is_trusted(self.digest)

    def load(self) -> Any:
        """The function, class or object, made from the frozen text. A process makes it once."""
        return trusted(self.name, self.digest).value

    def zipped(self) -> bytes:
        """The content of its file in the store."""
        return trusted(self.name, self.digest).archive.zipped()

    def changes_since(self, earlier: "Frozen") -> list[str]:
        """The files, functions, variables and packages that differ."""
        changed = sorted({label for label, _ in self.parts.items() ^ earlier.parts.items()})
        return (changed or [f"`{self.name}`"]) if self.digest != earlier.digest else []


def code_in(data: Any) -> set[Frozen]:
    """The code that some JSON names at any depth, such as a study's definition, a cube's settings or a run."""
    if frozen := Frozen.from_json(data):
        return {frozen}
    entries = data.values() if isinstance(data, dict) else data if isinstance(data, list | tuple) else []
    return set().union(*map(code_in, entries))
