"""Whether a derived file is current: a stamp holds the key that it was made from, and its checksum."""

from pathlib import Path
from typing import Any

from .files import file_checksum, read_json, write_json
from .results import Results


class Stamp:
    """The receipt of one stage of one study. It holds no time and no absolute path, so results can be moved."""

    def __init__(self, results: Results, study: str, stage: str) -> None:
        self.root, self.path = results.root, results.derived(study) / f"{stage}.json"
        self.content: dict[str, Any] = read_json(self.path) or {"key": None, "files": {}}

    @property
    def key(self) -> str | None:
        return self.content["key"]

    def altered_files(self) -> list[Path]:
        files = self.content["files"].items()
        return [self.root / name for name, checksum in files if file_checksum(self.root / name) != checksum]

    def is_current(self, key: str) -> bool:
        return self.key == key and not self.altered_files()

    def write(self, key: str, files: list[Path], **notes: Any) -> None:
        checksums = {path.relative_to(self.root).as_posix(): file_checksum(path) for path in files}
        self.content = {"key": key, "files": checksums, **notes}
        write_json(self.path, self.content)
