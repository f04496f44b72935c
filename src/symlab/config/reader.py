"""YAML as people type it.

Scalars stay text, and each setting parses its own: YAML's guesses would make `1e-3` a string and `010` eight.
"""

from pathlib import Path
from typing import Any

import yaml

from ..errors import SettingsError

MAX_BYTES = 128 * 1024
MAX_VALUES = 200_000
"""Counted after aliases are expanded."""
MAX_DEPTH = 20


class _Converter:
    def __init__(self, path: Path) -> None:
        self.path, self.values = path, 0

    def refuse(self, node: yaml.Node, problem: str) -> SettingsError:
        return SettingsError(f"{self.path}, line {node.start_mark.line + 1}: {problem}")

    def convert(self, node: yaml.Node, depth: int = 0) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise self.refuse(node, f"the limit is {MAX_VALUES:,} values, {MAX_DEPTH} levels deep. Use fewer aliases.")
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value.lower() in ("", "~", "null") else node.value.strip()
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(child, depth + 1) for child in node.value]
        own: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.refuse(key, "a key must be a plain name.")
            if key.value.strip() in own:
                raise self.refuse(key, f"the key '{key.value}' appears twice. Keep one.")
            own[key.value.strip()] = self.convert(child, depth + 1)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise self.refuse(node, "`<<` takes the alias of a mapping.")
            own = base | own
        return own


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. `symlab init` writes a config file.") from None
    if len(content) > MAX_BYTES:
        raise SettingsError(f"{path} is larger than the limit of {MAX_BYTES // 1024} KB. Split it into several files.")
    try:
        node = yaml.compose(content.replace("\N{NO-BREAK SPACE}".encode(), b" "), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        hint = " Use spaces, not tabs." if "\\t" in str(error.problem) else ""
        raise SettingsError(f"{path}, line {line}: not valid YAML: {error.problem}.{hint}") from None
    except yaml.reader.ReaderError as error:
        raise SettingsError(
            f"{path} is not UTF-8 text ({error.reason} at {error.position}). Save it as UTF-8."
        ) from None
    except RecursionError:
        raise SettingsError(f"{path} is nested more than {MAX_DEPTH} levels deep.") from None
    return _Converter(path).convert(node) if node else None
