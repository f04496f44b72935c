"""Tables and verdicts of a weight-space study."""

import itertools

import xarray as xr

from ...estimates.findings import Findings, control_claims, estimate, training_tally
from ...estimates.means import mean_over_seeds
from ...estimates.tables import Number, Table
from ...store.cubes import Cube
from .settings import CHECKS, CONTROLS, WeightSpaceStudy

_CHANGE = (
    "Change is the most that the strongest transformation moves the outputs of any of a row's models, "
    "relative to their spread over the test networks."
)


def _means(study: WeightSpaceStudy, **samples: xr.DataArray) -> xr.Dataset:
    fit = xr.Dataset()
    for name, values in samples.items():
        fit.update(mean_over_seeds(name, values, xr.ones_like(values, bool), study.fit.confidence))
        if name != "lead":  # With few seeds, Student's interval can pass what a score can be.
            least, most = -1 if "tau" in name else 0, None if "error" in name else 1
            fit.update(fit[[f"{name}_low", f"{name}_high"]].clip(least, most))
    return fit


def _with_lead(study: WeightSpaceStudy, scores: xr.DataArray, name: str, **others: xr.DataArray) -> xr.Dataset:
    """`lead` is how much better MAGEP's score is. Models share a seed's split and copies, so it is paired."""
    better = -scores if name == "error" else scores
    lead = {"lead": better.sel(model="magep", drop=True) - better} if "magep" in scores.model else {}
    return _means(study, **{name: scores}, **lead, **others)


def _standing(where: str, fit: xr.Dataset) -> list[str]:
    """Who is ahead. A gap counts only if its interval leaves out zero."""
    if "lead" not in fit or fit.lead_low.isnull().all() or fit.sizes["model"] == 1:
        return []
    rivals: dict[str, list[str]] = {"ahead of": [], "behind": [], "not told apart from": []}
    for model in (model for model in fit.model.values if model != "magep"):
        line = fit.sel(model=model)
        side = "ahead of" if line.lead_low > 0 else "behind" if line.lead_high < 0 else "not told apart from"
        rivals[side].append(f"{model} ({estimate(line, 'lead', '+.3f')})")
    return [
        f"{where}, MAGEP is " + "; ".join(f"{side} {', '.join(names)}" for side, names in rivals.items() if names) + "."
    ]


def _size(group: xr.Dataset, at: dict[str, str]) -> Number:
    return Number(float(group.parameters.sel(at).max()), ".0f")


def _prediction(study: WeightSpaceStudy, group: xr.Dataset) -> Findings:
    name, axis, zoo = ("rescaling", "scale", "ReLU") if "scale" in group.dims else ("signs", "copies", "tanh")
    levels, fit = group[axis].values, _with_lead(study, group.tau, "tau", tested_tau=group.tested_tau)
    rows, sentences = [], []
    for architecture, model in itertools.product(group.architecture.values, group.model.values):
        at = {"architecture": architecture, "model": model}
        taus = (estimate(fit.sel(at | {axis: level}), "tau", ".3f") for level in levels)
        rows.append([architecture, model, _size(group, at), *taus, Number(float(group.change.sel(at).max()), ".0e")])
    for architecture, level in itertools.product(group.architecture.values, dict.fromkeys(levels[[0, -1]])):
        copies = f"at scale {level}" if axis == "scale" else f"with {level} copies"
        sentences += _standing(
            f"In the {architecture} {zoo} zoo {copies}", fit.sel({"architecture": architecture, axis: level})
        )
    title = f"Kendall's tau on {zoo} networks, by the copies' {'scale' if axis == 'scale' else 'signs'}"
    title += f" (seeds: {group.sizes['seed']})"
    table = Table(name, title, ["zoo", "model", "parameters", *map(str, levels), "change"], rows, _CHANGE)
    return Findings({f"{name}_fit": fit}, [table], sentences=sentences + training_tally(name, group))


def _on_sines(study: WeightSpaceStudy, group: xr.Dataset) -> Findings:
    if "error" in group:
        name, score = "editing", "error"
        title = f"squared error of edited sine networks, against {float(group.error_unedited.mean()):.3f} unedited"
    else:
        name, score, title = "classification", "accuracy", "test accuracy on sine networks, where chance is 0.1"
    others = {key: group[key] for key in (f"{score}_moved", f"{score}_unedited") if key in group}
    fit, rows = _with_lead(study, group[score], score, **others), []
    for start, model in itertools.product(group.start.values, group.model.values):
        at = {"start": start, "model": model}
        scores = (estimate(fit.sel(at), key, ".3f") for key in (score, f"{score}_moved"))
        rows.append([start, model, _size(group, at), *scores, Number(float(group.change.sel(at).max()), ".0e")])
    sentences = [
        text
        for start in group.start.values
        for text in _standing(f"In {name} with {start} starts", fit.sel(start=start))
    ]
    header = ["start", "model", "parameters", "as fitted", "permuted and flipped", "change"]
    table = Table(name, f"{title} (seeds: {group.sizes['seed']})", header, rows, _CHANGE)
    return Findings({f"{name}_fit": fit}, [table], sentences=sentences + training_tally(name, group))


def _symmetry(_study: WeightSpaceStudy, group: xr.Dataset) -> Findings:
    checks, controls = ([name for name in names if name in group.check.values] for names in (CHECKS, CONTROLS))
    claims = control_claims(
        f"{len(checks)} checks of layers and networks, with scales up to 10,000 and with signs",
        group.largest_error.sel(check=checks),
        ", ".join(name.replace("_", " ") for name in controls),
        group.smallest_error.sel(check=controls),
        source="Weight space",
        order=130,
    )
    return Findings(claims=claims)


def analyse(study: WeightSpaceStudy, cube: Cube) -> Findings:
    analyses = {
        "symmetry": _symmetry,
        "rescaling": _prediction,
        "signs": _prediction,
        "classification": _on_sines,
        "editing": _on_sines,
    }
    return Findings.of_experiments(study, cube, {name: analyses[name] for name in study.experiments})
