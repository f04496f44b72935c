"""Holding an estimate against a claim: a verdict for each series that meets its premises, and a reason for the rest."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import xarray as xr

from ..terminal import duration
from .cells import FEW_SEEDS, UNRECOVERED, Cells
from .labels import At, named, part, slices
from .needs import Premise
from .tables import Number, Table


@dataclass(frozen=True)
class Claim:
    """What a paper says, and what that assumes."""

    statement: str
    source: str = ""  # where the paper makes it
    premises: Sequence[Premise] = ()
    needs: str = "three sizes, with finite medians above zero"  # what an estimate takes, for when there is none
    order: int = 1000  # its place in the table of verdicts
    engine: str = ""  # what computed the estimate, if not the runs' own engine
    rests_on_seeds: bool = True  # whether more seeds would narrow its interval
    counts_as: str = ""  # if it is no test of a paper, the heading under which it is counted apart


@dataclass(frozen=True)
class Verdict:
    """A row of the table of verdicts."""

    source: str
    order: int
    statement: str
    prediction: str
    measured: str
    engine: str
    verdict: str
    counts_as: str = ""


@dataclass(frozen=True, repr=False)
class Verdicts:
    rows: list[Verdict] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)  # why some series have no verdict, or an inconclusive one

    @property
    def words(self) -> list[str]:
        """For each series: consistent, inconclusive or inconsistent."""
        return [row.verdict for row in self.rows]

    def item(self) -> str:
        """The verdict, if there is just one."""
        (word,) = self.words
        return word

    def table(self) -> Table:
        header = ["verdict", "statement", "prediction", "measured", "engine"]
        cells = [[getattr(row, column) for column in header] for row in self.rows]
        return Table("verdicts", "verdicts", header, cells, " ".join(self.sentences))

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


class Rule(NamedTuple):
    """A band around a prediction."""

    kind: str  # equals, at_least, at_most or covers
    within: float

    def band(self, prediction: float) -> tuple[float, float]:
        floor = -math.inf if self.kind == "at_most" else prediction - self.within
        return floor, math.inf if self.kind == "at_least" else prediction + self.within

    def stated(self, prediction: float) -> str:
        side = {"at_most": "at most ", "at_least": "at least "}.get(self.kind, "")
        return "-" if math.isnan(prediction) else f"{side}{prediction:.3g}"

    def verdict(self, prediction: float, low: float, high: float) -> str:
        """
        >>> [Rule("equals", 0.1).verdict(3, *ends) for ends in [(2.92, 3.05), (2.95, 3.2), (3.2, 3.3), (math.nan,) * 2]]
        ['consistent', 'inconclusive', 'inconsistent', 'inconclusive']
        """
        floor, ceiling = self.band(prediction)
        if high < floor or low > ceiling:
            return "inconsistent"
        holds = low <= ceiling and floor <= high if self.kind == "covers" else floor <= low and high <= ceiling
        return "consistent" if holds and not math.isnan(prediction) else "inconclusive"

    def seeds_factor(self, prediction: float, value: float, low: float, high: float) -> float:
        """How many times the seeds would clear the band's edges, if the estimate stayed where it is.

        >>> round(Rule("equals", 0.1).seeds_factor(0, 0.05, -0.05, 0.15), 6)
        4.0
        """
        edges = (edge for edge in self.band(prediction) if low <= edge <= high)
        shares = (((high if edge > value else low) - value) / (edge - value or 1e-12) for edge in edges)
        return max((share * share for share in shares), default=math.inf)


def _among_others(values: xr.DataArray, at: At, form: str) -> str:
    """A verdict on one chosen cell says how the others stand."""
    if not at.keys() & set(values.dims) or (count := int(values.count())) < 2:
        return ""
    return f"; one of {count} cells, which range from {float(values.min()):{form}} to {float(values.max()):{form}}"


@dataclass(frozen=True)
class Trial:
    claim: Claim
    rule: Rule
    runs: Cells | None
    resampled: bool
    form: str

    def _why_no_interval(self, own: Cells, value: float, low: float) -> str:
        if own.is_unfinished:
            return "runs are pending or failed"
        if not math.isnan(value):
            if math.isnan(low):
                return "one seed gives no interval"
            few = self.resampled and self.claim.rests_on_seeds and own.has_few_seeds
            return f"under {FEW_SEEDS} seeds give no reliable interval" if few else ""
        unrecovered = own.cube.status.isin(UNRECOVERED).sum({"seed"} & set(own.asked.dims))
        if (own.used & (2 * unrecovered >= own.seeds)).any():
            return f"an estimate needs {self.claim.needs}; at some setting, half or more of the runs did not recover"
        return f"an estimate needs {self.claim.needs}"

    def _price(self, own: Cells, numbers: list[float]) -> str:
        """What deciding a claim would take."""
        if not (factor := self.rule.seeds_factor(*numbers)) < 1e4:
            return "its interval is unbounded, or the estimate lies on the band's edge"
        price = f"{math.ceil(10 * factor) / 10:.1f} times the seeds"
        if "cpu_seconds" in own.cube:
            spent = own.cube[["run_hash", "cpu_seconds"]].to_dataframe().drop_duplicates("run_hash").cpu_seconds.sum()
            price += f", or {duration(factor * spent)} of CPU time"
        return f"if the estimate holds, deciding it takes {price}"

    def _verdict(self, cell: xr.Dataset, own: Cells | None, setting: str) -> tuple[Verdict, str]:
        """A series' verdict, and why it is inconclusive if it is."""
        claim, numbers = self.claim, [float(cell[name]) for name in ("prediction", "value", "value_low", "value_high")]
        prediction, value, low, high = numbers
        word, why = self.rule.verdict(prediction, low, high), ""
        if own and (why := self._why_no_interval(own, value, low)):
            word = "inconclusive"
        elif own and word == "inconclusive" and claim.rests_on_seeds:
            why = self._price(own, numbers)
        statement = f"{claim.statement} ({setting})" if setting else claim.statement
        measured, engine = str(Number(value, self.form, low, high)), claim.engine or (own.method if own else "")
        stated = self.rule.stated(prediction)
        return Verdict(claim.source, claim.order, statement, stated, measured, engine, word, claim.counts_as), why

    def of(self, estimates: xr.Dataset, concerned: xr.DataArray, fixed: At) -> Verdicts:
        rows, excuses, runs = [], defaultdict(list), self.runs
        for series in slices(estimates.value, *fixed):
            at = series | fixed
            if not part(concerned, at).all() or (runs and not part(runs.used, at).any()):
                continue
            if runs and (why := runs.objection(self.claim.premises, at)):
                excuses["No verdict", why].append(named(at))
                continue
            setting = named(at) + _among_others(estimates.value.sel(series), fixed, self.form)
            row, why = self._verdict(part(estimates, at), runs and runs.sel(**at), setting)
            rows.append(row)
            if why:
                excuses["Inconclusive", why].append(named(at))
        sentences, subject = [], ", ".join(filter(None, [self.claim.source, f'"{self.claim.statement}"']))
        for (outcome, why), places in excuses.items():
            listed = f" ({'; '.join(places)})" if any(places) else ""
            sentences.append(f"{outcome} on {subject}{listed}: {why}.")
        return Verdicts(rows, sentences)
