"""What an analysis hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from ..experiments.study import is_complete
from .tables import Number, Table
from .verdicts import BOUND, FLOOR, Rule


def estimate(group: xr.Dataset, name: str, form: str = ".2f") -> Number:
    """`name` with its interval. In a sentence, it reads as in a table."""
    value, low, high = (float(group[name + end]) for end in ("", "_low", "_high"))
    return Number(value, form, low, high)


@dataclass(frozen=True)
class Claim:
    """A row of the table of verdicts."""

    source: str  # where the paper makes it
    order: int  # its place in the table
    statement: str
    prediction: str
    measured: str
    engine: str
    verdict: str

    @classmethod
    def judged(
        cls, rule: Rule, prediction: float, group: xr.Dataset, name: str, form: str = ".3g", **wording: Any
    ) -> "Claim":
        """Hold `name` against a prediction. An estimate without `name_low` and `name_high` has no sampling error."""
        bounds = {name + end: group.get(name + end, group[name]) for end in ("_low", "_high")}
        verdict = rule.verdict(prediction, *map(float, bounds.values()))
        measured = str(estimate(group.assign(bounds), name, form))
        return cls(prediction=rule.stated(prediction), measured=measured, verdict=verdict, **wording)

    @classmethod
    def at_most(cls, bound: float, value: float, form: str, **wording: Any) -> "Claim":
        """Hold a value against a tolerance that allows for sampling error already."""
        return cls.judged(BOUND, bound, xr.Dataset({"value": value}), "value", form, **wording)


def control_claims(
    checked: str, errors: xr.DataArray, controls: str, control_errors: xr.DataArray, **wording: Any
) -> list[Claim]:
    """That a symmetry holds up to rounding, and that the same check fails where it should."""
    extremes = xr.Dataset({"worst": errors.max(skipna=False), "least": control_errors.min(skipna=False)})
    wording |= {"engine": "float64, at random points"}
    return [
        Claim.judged(
            BOUND, 1e-10, extremes, "worst", ".1e", statement=f"Largest relative error of {checked}", **wording
        ),
        Claim.judged(
            FLOOR, 0.01, extremes, "least", ".2g", statement=f"Smallest error of a control: {controls}", **wording
        ),
    ]


def training_tally(name: str, group: xr.Dataset, most_epochs: int | None = None) -> list[str]:
    """A sentence that counts the trainings that went wrong. One that fills several cells counts once."""
    if "epochs_run" not in group:
        return []
    columns = [key for key in ("run_hash", "epochs_run", "diverged", "overflowed") if key in group]
    runs = group[columns].to_dataframe().dropna().drop_duplicates("run_hash")
    counts = [f"{runs.diverged.sum():.0f} diverged"]
    if most_epochs:
        counts.append(f"{(runs.epochs_run == most_epochs).sum()} ran to the limit of {most_epochs} epochs")
    if "overflowed" in runs:
        counts.append(f"{(runs.overflowed > 0).sum()} overflowed on a test network")
    return [f"Trainings in {name}: {len(runs)}, of which {' and '.join(counts)}."]


@dataclass
class Findings:
    groups: dict[str, xr.Dataset] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    answer: str = ""  # to the study's question, in a few sentences. The report opens with these

    @classmethod
    def of_experiments(
        cls, study: Any, cube: dict[str, xr.Dataset], analyses: dict[str, Callable[[Any, xr.Dataset], "Findings"]]
    ) -> "Findings":
        """Analyse each experiment whose runs are all there."""
        findings = cls()
        for name, analyse in analyses.items():
            unfinished = cls(
                sentences=[f"The experiment {name} is not analysed: some of its runs are pending or failed."]
            )
            findings.extend(analyse(study, cube[name]) if is_complete(cube[name]) else unfinished)
        return findings

    def __add__(self, other: "Findings") -> "Findings":
        total = Findings()
        total.extend(self)
        total.extend(other)
        return total

    def extend(self, other: "Findings") -> None:
        self.groups.update(other.groups)
        self.tables += other.tables
        self.claims += other.claims
        self.answer = f"{self.answer} {other.answer}".strip()
        self.sentences += [sentence[0].upper() + sentence[1:] for sentence in other.sentences]
