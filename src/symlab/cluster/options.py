"""Joins a profile, `symlab run`'s flags and the options after `--`. Snakemake lets one replace another's whole list."""

import argparse
import io
import logging
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import bundle
from ..config.values import suggestion
from ..errors import SymlabError
from ..terminal import err

log = logging.getLogger("symlab")

_LISTS = ("default-resources", "set-resources", "resources")
_RENAMED_RULES = {"train_runs": ("train_students", "run_experiment"), "generate_inputs": ("generate_data",)}


@dataclass(frozen=True)
class Options:
    arguments: list[str]  # for Snakemake
    is_local: bool  # whether this machine trains


def profile_location(name: str) -> str:
    """A folder of the user's, a shipped profile, or a name for Snakemake to look up."""
    if Path(name).exists():
        return str(Path(name).absolute())
    return str(bundle.PROFILES / name) if name == "slurm" else name


def _read_profile(location: str) -> dict[str, Any]:
    from snakemake.cli import get_profile_dir  # It is slow to import.
    from snakemake.profiles import ProfileConfigFileParser

    if not (found := get_profile_dir(location)):
        raise SymlabError(f"There is no profile '{location}'. Give `slurm`, or a folder that holds a profile.yaml.")
    if set("[*?") & set(str(found[1])):
        raise SymlabError(f"{found[1]}: Snakemake ignores a profile with [, * or ? in its path. Copy it elsewhere.")
    try:
        with found[1].open(encoding="utf-8") as file:
            return dict(ProfileConfigFileParser().parse(file))
    except Exception as error:  # YAML, its templates and Snakemake each have errors of their own.
        raise SymlabError(f"{found[1]}: {error}") from None


def _rule_names() -> set[str]:
    sources = (path.read_text(encoding="utf-8") for path in bundle.PROFILES.parent.glob("rules/*.smk"))
    return {*_RENAMED_RULES, *re.findall(r"^rule (\w+):", "".join(sources), re.MULTILINE)}


def _joined(entries: Sequence[str]) -> list[str]:
    """The last entry for each name, among entries NAME=VALUE or RULE:NAME=VALUE."""
    values = {}
    for entry in entries:
        name, equals, value = str(entry).partition("=")
        if not equals:
            raise SymlabError(f"The resource '{entry}' has no value. Write it as NAME=VALUE.")
        rule, _, resource = name.strip().partition(":")
        if resource and rule not in (known := _rule_names()):
            log.warning("--set-resources: symlab has no rule '%s', so it is ignored. %s", rule, suggestion(rule, known))
        names = [f"{new}:{resource}" for new in _RENAMED_RULES.get(rule, ())] or [name.strip()]
        values.update(dict.fromkeys(names, value.strip()))
    return [f"{name}={value}" for name, value in values.items()]


def _check_slurm() -> None:
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise SymlabError("The slurm profile needs Snakemake's plugin. In symlab's checkout: pip install '.[slurm]'")
    if not shutil.which("sbatch"):
        raise SymlabError("The slurm profile needs `sbatch`, which is not on PATH. Run this on a login node.")


def _check_with_snakemake(arguments: list[str]) -> None:
    from snakemake.cli import parse_args

    try:
        with redirect_stderr(io.StringIO()) as said:
            _, parsed = parse_args(arguments)
    except (SystemExit, Exception) as error:
        words = said.getvalue().rpartition("error: ")[2].strip() if isinstance(error, SystemExit) else error
        raise SymlabError(f"Snakemake refuses the profile or the options after --: {words}") from None
    for option in ("config", "configfile", "snakefile", "directory"):
        if getattr(parsed, option):
            raise SymlabError(f"`symlab run` sets Snakemake's --{option} itself. Use its own --config and --results.")
    if parsed.dryrun or parsed.touch:
        raise SymlabError("With -n or --touch, Snakemake would compute nothing. Use `symlab run --dry-run`.")


def join_options(
    profile: str | None, account: str | None, partition: str | None, extra: Sequence[str], cores: int, *, submits: bool
) -> Options:
    """Later ones win, name by name: the profile, the options after `--`, the flags."""
    parser = argparse.ArgumentParser("symlab run --", add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[profile] if profile else [])
    parser.add_argument("--executor", "-e")
    for name in _LISTS:
        parser.add_argument(f"--{name}", f"--{name.removesuffix('ources')}", dest=name, nargs="*", action="extend")
    typed, arguments = parser.parse_known_args(extra)
    if not typed.profile and (inherited := os.environ.get("SNAKEMAKE_PROFILE", "none")) not in ("none", ""):
        err.print(f"Using the profile {inherited}, from $SNAKEMAKE_PROFILE. To run here, add --profile none.")
        typed.profile = [inherited]
    locations = [profile_location(name) for name in typed.profile if name != "none"]
    settings = {key: value for location in locations for key, value in _read_profile(location).items()}
    executor = typed.executor or settings.get("executor", "local")
    if executor == "local" and (account or partition):
        raise SymlabError("--account and --partition need a cluster. Add --profile slurm.")
    if executor == "slurm" and submits:
        _check_slurm()

    # Quoted, since Snakemake evaluates a resource as Python where it can.
    queue = [f"slurm_{key}={name!r}" for key, name in (("account", account), ("partition", partition)) if name]
    # With an executor, Snakemake's --cores does not bound the jobs that stay on this machine.
    flags = {"default-resources": queue, "resources": [f"login_cores={cores}"]}
    for name in _LISTS:
        stored = settings.get(name, [])
        entries = [*([stored] if isinstance(stored, str) else stored), *(vars(typed)[name] or []), *flags.get(name, [])]
        if entries:
            arguments += [f"--{name}", *_joined(entries)]
    arguments += [f"--profile={location}" for location in locations or ["none"]]
    arguments.append(f"--executor={executor}")
    if locations or extra:
        _check_with_snakemake(arguments)
    return Options(arguments, executor == "local")
