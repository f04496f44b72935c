"""Whether a derived file is current: a stamp holds the key that it was made from, and its checksum."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .files import file_checksum, read_json, write_json
from .results import Results


@dataclass(frozen=True)
class _Content:
    key: str | None
    files: dict[str, str]
    captions: dict[str, str] = field(default_factory=dict)  # of figures, by name
    cube: str | None = None  # the key of the cube that they show
    version: str | None = None  # the folder that a fit made the cube's link point to


class Stamp:
    """The record of one stage of one study. It holds no time and no absolute path, so results can be moved."""

    def __init__(self, results: Results, study: str, stage: str) -> None:
        self.root, self.path, self.link = results.root, results.derived(study) / f"{stage}.json", results.cube(study)
        places = {"collect": results.derived(study), "fit": self.link, "plot": results.figures(study)}
        place, content = places.get(stage, results.report), read_json(self.path, _Content)
        # One that speaks of other files than its stage writes was copied here from elsewhere.
        own = content and all(
            ".." not in Path(n).parts and (self.root / n).is_relative_to(place) for n in content.files
        )
        self.content: _Content = content if own else _Content(None, {})
        self.damaged = not own and self.path.exists()

    @classmethod
    def of_report(cls, results: Results) -> "Stamp":
        return cls(results, ".all", "report")  # No study can have this name.

    @property
    def key(self) -> str | None:
        return self.content.key

    @property
    def files(self) -> list[Path]:
        return [self.root / name for name in self.content.files]

    @property
    def cube_folder(self) -> Path:
        """Where a fit's cube is. Snakemake takes the link away for an instant, and a copy may have followed it."""
        copied = self.link.is_dir() and not self.link.is_symlink()
        return (
            self.path.with_name(Path(self.content.version).name) if self.content.version and not copied else self.link
        )

    def altered_files(self) -> list[Path]:
        folder = self.cube_folder
        places = (
            folder / path.relative_to(self.link) if path.is_relative_to(self.link) else path for path in self.files
        )
        checked = zip(self.files, places, self.content.files.values(), strict=True)
        return [path for path, place, checksum in checked if file_checksum(place) != checksum]

    def is_current(self, key: str) -> bool:
        return self.key == key and not self.altered_files()

    def write(self, key: str, files: list[Path], **notes: Any) -> None:
        checksums = {path.relative_to(self.root).as_posix(): file_checksum(path) or "" for path in files}
        self.content = _Content(key, checksums, **notes)
        write_json(self.path, asdict(self.content))
