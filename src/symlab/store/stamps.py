"""Whether a derived file is current: a stamp holds the key that it was made from, and its checksum."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from .files import file_checksum, read_json, write_json
from .results import Results


@dataclass(frozen=True)
class _Content:
    key: str | None
    files: dict[str, str]
    captions: dict[str, str] = field(default_factory=dict)  # of figures, by name
    cube: str | None = None  # the key of the cube that they show


class Stamp:
    """The receipt of one stage of one study. It holds no time and no absolute path, so results can be moved."""

    def __init__(self, results: Results, study: str, stage: str) -> None:
        self.root, self.path = results.root, results.derived(study) / f"{stage}.json"
        places = {"collect": results.derived(study), "fit": results.cube(study), "plot": results.figures(study)}
        place, content = places.get(stage, results.report), read_json(self.path, _Content)
        # One that speaks of other files than its stage writes was copied here from elsewhere.
        own = content and all(
            ".." not in Path(name).parts and (self.root / name).is_relative_to(place) for name in content.files
        )
        self.content: _Content = content if own else _Content(None, {})
        self.damaged = not own and self.path.exists()

    @property
    def key(self) -> str | None:
        return self.content.key

    @property
    def files(self) -> list[Path]:
        return [self.root / name for name in self.content.files]

    def altered_files(self) -> list[Path]:
        files = self.content.files.items()
        return [self.root / name for name, checksum in files if file_checksum(self.root / name) != checksum]

    def is_current(self, key: str) -> bool:
        return self.key == key and not self.altered_files()

    def write(
        self, key: str, files: list[Path], captions: dict[str, str] | None = None, cube: str | None = None
    ) -> None:
        checksums = {path.relative_to(self.root).as_posix(): file_checksum(path) or "" for path in files}
        self.content = _Content(key, checksums, captions or {}, cube)
        write_json(self.path, asdict(self.content))
