"""The search for a rate cuts its budgets, and that changes only its cost. Run with -rP to see the cost."""

import math
import random
from functools import cache

import numpy as np
import pytest

from symlab.engines.recorder import check_of
from symlab.kinds import parse_study
from symlab.recovery import cube, rounds, search
from symlab.recovery.variables import within_budget
from symlab.upkeep.verification import recompute

NAMED = {"p": 3, "d": 128, "r": 4, "procedure": "tied", "rate": "best"}
OPEN = {"d": 20, "link": "z", "loss": "squared", "target_error": 0.1, "max_samples": 1e5, "step_size": "best"}
SETTINGS = {
    "even": NAMED | {"search_seeds": 4},
    "odd": NAMED | {"search_seeds": 3},
    "batches": NAMED | {"search_seeds": 4, "batch": 512},
    "chance": NAMED | {"search_seeds": 4, "d": 36},
    "short": NAMED | {"search_seeds": 4, "max_samples": 3000},
    "no theory": OPEN | {"search_seeds": 4, "schedule": "cosine"},
}
STUDIES = {name: parse_study(settings) for name, settings in SETTINGS.items()}


def world(study, number):
    """Times that fall as 1 / rate and then rise, with a best rate and a scale of their own, and much scatter."""
    (asked,), key = study.asked_combinations, study.searched
    best, least = 2 ** np.random.default_rng(number).uniform([-3, -9], [5, 0]) * [asked.values[key], asked.budget]

    def outcome_of(run):
        rate, batch = run.settings[key], asked.settings.batch
        scatter = np.random.default_rng([number, run.settings["seed"], round(1e9 * rate)]).lognormal(0, 0.7)
        time = batch * math.ceil(least * (best / rate + (rate / best) ** 3 / 3) * scatter / batch)
        return rounds.Outcome(np.array([time if check_of(time) <= run.budget else math.inf]), time / run.budget)

    return outcome_of


def uncut(study, outcome_of):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search.Search, "_needed", lambda *_: math.inf)
        return rounds.replay(study, outcome_of)[0]


def agrees_with_uncut(study, number):
    outcome_of = world(study, number)
    return rounds.replay(study, outcome_of)[0]._replace(budgets=()) == uncut(study, outcome_of)._replace(budgets=())


@pytest.mark.parametrize("name", STUDIES)
def test_a_cut_search_tries_chooses_and_brackets_as_an_uncut_one(name):
    assert all(agrees_with_uncut(STUDIES[name], number) for number in range(20))


@pytest.mark.parametrize(
    "wrong",
    [lambda best, times: best, lambda best, times: check_of(best)],
    ids=["no time for the check", "no time for the upper middle seed"],
)
def test_a_deeper_cut_would_change_the_choice(monkeypatch, wrong):
    monkeypatch.setattr(search, "deciding_budget", wrong)
    assert not all(agrees_with_uncut(STUDIES["even"], number) for number in range(100))


def test_a_slower_neighbour_that_recovers_by_chance_is_still_no_bracket(monkeypatch):
    monkeypatch.setattr(search, "is_luck", lambda run, samples, rho: run.rate > 4 and samples > 3000)

    def outcome_of(run):
        time = 1000 if run.settings["rate"] == 4 else 4000
        return rounds.Outcome(np.array([time if check_of(time) <= run.budget else math.inf]))

    (choice,) = rounds.replay(STUDIES["odd"], outcome_of)
    assert (choice.rate, choice.bracketed) == (4, False)


def test_a_search_by_the_final_error_cuts_no_budget():
    study = parse_study(OPEN | {"target_error": None, "error_curve": True, "search_seeds": 3})
    (choice,) = rounds.replay(study, lambda run: rounds.Outcome(np.array([abs(run.settings["step_size"] - 0.05)])))
    assert choice.bracketed and set(choice.budgets) == {1e5}


@pytest.mark.parametrize("number", range(4))
def test_the_order_in_which_runs_end_changes_nothing(number):
    """The store starts with some runs that went to the end, and the search is replayed after each few that it gains."""
    study, order = STUDIES["even"], random.Random(number)
    outcome_of = world(study, number)
    whole = study.choosing([uncut(study, outcome_of)]).runs()
    reached = {run.hash: run.budget for run in order.sample(whole, len(whole) // 3)}

    def stored(run):
        return outcome_of(run) if reached.get(run.hash, 0) >= run.budget else None

    while (choices := rounds.replay(study, stored))[0].searching:
        missing = [run for run in study.choosing(choices).runs() if stored(run) is None]
        reached |= {run.hash: run.budget for run in order.sample(missing, min(3, len(missing)))}
    assert choices == rounds.replay(study, outcome_of)


def test_the_search_trains_a_few_times_the_samples_of_the_measurement_and_its_cube_says_where_it_cut():
    study, used = parse_study(NAMED | {"seeds": 32, "curves": False}), {}

    @cache
    def record_of(rate, seed, budget):
        return recompute(*study.runs_of(study.at_rate(study.combinations[0], rate)._replace(budget=budget), [seed]))

    def record(run):
        found = record_of(run.settings["rate"], run.settings["seed"], run.budget)
        used[run.hash] = max(used.get(run.hash, 0), found.attrs["progress"])
        return found

    def outcome_of(run):
        return rounds.Outcome(within_budget(record(run).arrays, run.budget)["recovery_samples"])

    chosen = study.choosing(rounds.replay(study, outcome_of))
    searched, groups = sum(used.values()), cube.assemble(chosen, record)
    ratio = searched / float(groups[""].samples_used.sum())
    print(f"The search trains {ratio:.1f} times the samples of the measurement.")
    assert ratio <= 8 and chosen.choices[0].bracketed

    tried = groups["rate_search"].squeeze()
    times, best = tried.recovery_samples, tried.recovery_samples.median("search_seed").min()
    assert (tried.budget == chosen.choices[0].budgets).all() and (tried.budget >= check_of(best)).all()
    assert (check_of(times) <= tried.budget).equals(np.isfinite(times)) and np.isinf(times).any()
