"""Running a study's analyses on its cube."""

import pkgutil
from collections.abc import Iterator
from typing import Any

from ..errors import SettingsError
from ..estimates.analysis import EVERY_GROUP, Analysis, Findings
from ..estimates.runs import Runs
from ..freezing import Frozen, blamed_on_user
from ..kinds import Study
from ..store.cubes import Cube
from . import predictions


def loaded(reference: str | Frozen) -> list[Analysis]:
    """What a study's reference names: an analysis, a plain function, or several."""
    found: Any = reference.load() if isinstance(reference, Frozen) else pkgutil.resolve_name(reference)
    every = found if isinstance(found, list | tuple) else [found]
    return [each if isinstance(each, Analysis) else Analysis(each) for each in every]


def analyses_of(study: Study) -> list[Analysis]:
    return [analysis for reference in study.analysis_references() for analysis in loaded(reference)]


def groups_for(analysis: Analysis, study: Study) -> list[str]:
    """The groups of runs that an analysis takes. One that names none takes the study's only group."""
    groups = study.groups_of_runs
    if analysis.group == EVERY_GROUP or (not analysis.group and len(groups) == 1):
        return groups
    return [analysis.group] if analysis.group in groups else []


def check(name: str, study: Study) -> None:
    """Refuse a study that does not meet the needs of its analyses."""
    names, own = [*study.groups_of_runs, "rate_search"], [x for x in study.analyses or () if isinstance(x, Frozen)]
    for reference in study.analysis_references():
        with blamed_on_user():
            analyses = loaded(reference)
            for analysis in analyses:
                why = analysis.unmet_need(study)
                if reference in own and not groups_for(analysis, study):
                    why = (
                        f"must name its runs, as @symlab.analysis(group=...), among: {', '.join(study.groups_of_runs)}"
                    )
                if analysis.__name__ in names and reference in own:
                    why = "has the name of another group of the cube, where it would store its estimates"
                if why:
                    remedy = "Change that, or take it out of `analyses`."
                    raise SettingsError(f"{name}: the analysis `{analysis.__name__}` {why}. {remedy}")
                names.append(analysis.__name__)
    try:
        predictions.check(study, [each for each in names if each])
    except SettingsError as error:
        raise SettingsError(f"{name}.{error}") from None


def runs_for(analysis: Analysis, study: Study, cube: Cube) -> Iterator[tuple[str, Runs]]:
    return ((group, Runs(cube[group], study=study, groups=cube)) for group in groups_for(analysis, study))


def analyse(study: Study, cube: Cube) -> Findings:
    study, findings = study.as_collected(cube[""].attrs), Findings()
    stored_from: Cube = {}
    findings.groups[""] = study.upgraded(cube[""])
    of_group = {name: Runs((cube | findings.groups)[name], study=study) for name in study.groups_of_runs}
    for analysis in analyses_of(study):
        for group in groups_for(analysis, study):
            (runs := of_group[group]).groups.update(cube | findings.groups)
            if analysis.group not in ("", EVERY_GROUP) and runs.is_unfinished:
                findings.add("", f"The experiment {group} is not analysed: some of its runs are pending or failed.")
                continue
            name = f"{group}_{analysis.__name__}" if group and analysis.group == EVERY_GROUP else analysis.__name__
            with blamed_on_user():
                for finding in analysis.findings(runs):
                    findings.add(name, finding)
            if name in findings.groups and name not in of_group:
                stored_from[name] = runs.cube
    for name, source in stored_from.items():  # Each group names the settings that its runs share, as the runs do.
        own = findings.groups[name]
        shared = {
            key: x
            for key, x in source.coords.variables.items()
            if not x.ndim and key not in {*own.variables, *own.dims}
        }
        findings.groups[name] = own.assign_coords(shared)
    if study.predictions and not any(runs.is_unfinished for runs in of_group.values()):
        (runs := next(iter(of_group.values()))).groups.update(findings.groups)
        for verdicts in predictions.verdicts(study, runs):
            findings.add("", verdicts)
    return findings
