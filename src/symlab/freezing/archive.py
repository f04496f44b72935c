"""Frozen code as data: its texts and values, their digests, and the zip file that holds them."""

import ast
import hashlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from .trees import needed_by, tree_digest, without_main


def checksum(content: Any) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else json.dumps(content).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    """The text of one module, or of one definition from a notebook or a script."""

    file: str  # where the user wrote it. Only tracebacks use this.
    text: str
    is_package: bool = False
    is_indented: bool = False
    only: str | None = None  # the one name that is wanted of a module. What that does not need is left out.

    def tree(self) -> ast.Module:
        """What is hashed, and what is run."""
        if self.is_indented:
            return ast.Module(ast.parse(f"if 1:{self.text}", self.file).body[0].body, [])  # type: ignore[attr-defined]
        whole = ast.parse(self.text, self.file)
        return needed_by(self.only, whole) if self.only else without_main(whole)


@dataclass
class Archive:
    """A value is written as JSON, in the form that `capture` writes and `rebuilding` reads."""

    entry: Any = None  # the value that was frozen
    modules: dict[str, Source] = field(default_factory=dict)
    definitions: list[Source] = field(default_factory=list)
    shared: list[Any] = field(default_factory=list)  # values that others refer to by their place
    packages: dict[str, str] = field(default_factory=dict)  # installed versions, by module
    arrays: dict[str, bytes] = field(default_factory=dict)  # in NumPy's format, by checksum
    notes: dict[str, str] = field(default_factory=dict)  # a digest of each definition and variable, by its label

    def parts(self) -> dict[str, str]:
        """What to compare in order to say which file, function, variable or package an edit changed."""
        parts = self.notes | {f"the package {module}": version for module, version in self.packages.items()}
        for name, source in self.modules.items():
            file = name.replace(".", "/") + ("/__init__.py" if source.is_package else ".py")
            parts[file] = tree_digest(source.tree())
        return dict(sorted(parts.items()))

    def digest(self) -> str:
        """The name of the file that holds the frozen function does not count, nor does its folder."""
        main = next((name for name, source in self.modules.items() if source.only), None)
        entry = self.entry[2:] if main else self.entry
        modules = sorted(["" if name == main else name, tree_digest(one.tree())] for name, one in self.modules.items())
        definitions = [tree_digest(source.tree()) for source in self.definitions]
        arrays = sorted([name, checksum(content)] for name, content in self.arrays.items())
        return checksum([entry, modules, definitions, self.shared, sorted(self.packages.items()), arrays])

    def zipped(self) -> bytes:
        """One archive always gives the same bytes."""
        contents: dict[str, Any] = asdict(self) | {"arrays": list(self.arrays)}
        files: dict[str, str | bytes] = {}
        for kind, sources in (
            ("modules", contents["modules"].items()),
            ("definitions", enumerate(contents["definitions"])),
        ):
            files |= {f"{kind}/{name}.py": source.pop("text") for name, source in sources}
        files |= {f"arrays/{name}.npy": content for name, content in self.arrays.items()}
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
            for name, content in {"contents.json": json.dumps(contents), **files}.items():
                file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def unzipped(cls, content: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(content)) as file:
            contents = json.loads(file.read("contents.json"))

            def source(path: str, fields: dict[str, Any]) -> Source:
                return Source(text=file.read(f"{path}.py").decode(), **fields)

            return cls(
                contents["entry"],
                {name: source(f"modules/{name}", fields) for name, fields in contents["modules"].items()},
                [source(f"definitions/{place}", fields) for place, fields in enumerate(contents["definitions"])],
                contents["shared"],
                contents["packages"],
                {name: file.read(f"arrays/{name}.npy") for name in contents["arrays"]},
                contents["notes"],
            )


def read_archive(path: Path, digest: str) -> Archive | None:
    """The archive in a file, if the file is there and has that digest. Nothing in it is run."""
    try:
        archive = Archive.unzipped(path.read_bytes())
        return archive if archive.digest() == digest else None
    except Exception:  # Damage shows as an error of zipfile, zlib, json or ast, or as a missing key.
        return None
