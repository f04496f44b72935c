"""The config file as a whole: its studies, and the names that select them."""

import re
import sys
import unicodedata
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from .config.reader import read_yaml
from .config.sections import Section, setting
from .config.values import BadValueError, as_list, listed, number, suggestion, text
from .errors import SettingsError
from .kinds import Study, kind_named, parse_study
from .paths import relative_to

DEFAULT_CONFIG = Path("config.yaml")
_STUDY_NAME = re.compile(r"\w[\w.-]{0,63}")


def study_name(typed: str) -> str:
    """A name that is safe as part of a path."""
    name = unicodedata.normalize("NFC", typed)
    if not _STUDY_NAME.fullmatch(name):
        raise SettingsError(
            f"'{typed}' cannot name a study. Use up to 64 letters, digits, '_', '-' and '.', and start with a letter."
        )
    return name


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        raise BadValueError(value, "write one or more `name:` entries under it, indented.")
    names = {study_name(name): entry for name, entry in value.items()}
    if len({name.casefold() for name in names}) < len(value):
        raise ValueError("two names differ only in letter case, which some file systems ignore. Rename one.")
    return names


def _groups(value: Any) -> dict[str, list[str]]:
    return {name: [text(member) for member in as_list(members)] for name, members in _mapping(value).items()}


class Jobs(Section):
    batch_seconds: float = setting(
        30.0,
        number(0, 1e6),
        "Short runs share a job, up to this much predicted CPU time. Left out, a small study is cut finer.",
    )
    checkpoint_seconds: float = setting(60.0, number(0, 1e6), "A long run saves its state this often.")
    max_minutes: float = setting(
        240.0, number(1, 1e6), "The longest time to ask of a queue. A longer run carries on in further jobs."
    )

    def job_seconds(self, study_seconds: float) -> float:
        """The predicted CPU time to aim for in each job. Starting one costs about a second."""
        finer = min(self.batch_seconds, max(study_seconds / 4, 3))
        return self.batch_seconds if "batch_seconds" in self.model_fields_set else finer


class Project(Section):
    studies: dict[str, Any] = setting({}, _mapping, "The studies, by name.")
    groups: dict[str, list[str]] = setting({}, _groups, "Names that stand for several studies.")
    default: list[str] = setting(
        [], listed(text), "What `symlab run` runs when given no STUDY and no `--config`. Left out: every study."
    )
    jobs: Jobs = setting(Jobs(), lambda value: value, "How work is cut into jobs.")

    @classmethod
    def load(cls, path: Path | None) -> "Project":
        """Read and validate a config file. One that is named has no default selection: all its studies run."""
        project = cls.of(read_yaml(path or DEFAULT_CONFIG), path or DEFAULT_CONFIG)
        return project.model_copy(update={"default": []}) if path else project

    @classmethod
    def of(cls, data: Any, path: Path = DEFAULT_CONFIG) -> "Project":
        """Validate the content of a config file."""
        if not isinstance(data, dict) or not data:
            raise SettingsError(f"{path} defines no study. Start it with `studies:`.")
        project = cls.parse(data)
        if not project.studies:
            raise SettingsError(f"{path} defines no study. Add one under `studies:`.")
        with relative_to(path.parent):
            studies = {name: parse_study(entry, f"studies.{name}") for name, entry in project.studies.items()}
        for group, members in project.groups.items():
            if group in studies:
                raise SettingsError(f"groups.{group}: a study has this name too. Rename one.")
            for member in members:
                if member not in studies:
                    raise SettingsError(f"groups.{group}: there is no study '{member}'. {suggestion(member, studies)}")
        return project.model_copy(update={"studies": studies})

    def select(self, names: list[str]) -> dict[str, Study]:
        """The studies that some names, of studies or of groups, stand for. No name means the default."""
        chosen = {}
        for name in map(study_name, names or self.default or self.studies):
            if name not in self.studies and name not in self.groups:
                raise SettingsError(f"There is no study '{name}'. {suggestion(name, [*self.studies, *self.groups])}")
            chosen.update({member: self.studies[member] for member in self.groups.get(name, [name])})
        return chosen


def project_source(config: dict[str, Any], files: list[Path]) -> Callable[[], Project]:
    """How to read the studies: from the last of some config files, from Snakemake's `config`, or from config.yaml.

    A file is read afresh, since Snakemake's own reading merges files, and lets duplicate keys pass.
    """
    if files or "studies" not in config:
        return lambda: Project.load(files[-1] if files else None)
    return lambda: Project.of({key: value for key, value in config.items() if key in Project.model_fields})


def warn_of_near_misses(config: dict[str, Any]) -> None:
    """A user's Snakefile may have keys of its own, so none is refused."""
    ours = {*Project.model_fields, "studies_file", "study", "results"}
    for key in map(str, set(config) - ours):
        if key in kind_named("recovery").study.model_fields or get_close_matches(key, ours, cutoff=0.85):
            print(f"warning: symlab ignores the key '{key}'. It reads {', '.join(sorted(ours))}.", file=sys.stderr)
