import numpy as np
import pytest
from scipy.integrate import solve_ivp

import symlab
from symlab.model.problem import Problem


def test_one_direction_against_its_closed_form():
    start = np.array([0.1, np.sqrt(0.99)])
    run = symlab.simulate(d=2, r=1, p=4, engine="flow", teacher=[1, 0], start=start, rate=4e-9)

    def antiderivative(m):  # of 1 / (4 m^3 (1 - m^2))
        return (np.log(m**2 / (1 - m**2)) - 1 / m**2) / 8

    assert run.recovery_samples * 1e-9 == pytest.approx(antiderivative(0.5) - antiderivative(0.1), rel=1e-7)
    assert not run.exact


@pytest.mark.parametrize(("d", "r"), [(60, 5), (60, 6)])
def test_against_the_gradient_flow_in_space(d, r):
    problem = Problem.draw(d, r, 3)
    orbit = np.array([np.roll(problem.teacher, k * d // r) for k in range(r)])

    def velocity(_, w):
        gradient = (3 * (orbit @ w) ** 2 + 4 * 0.25 * (orbit @ w) ** 3) @ orbit
        return gradient - (gradient @ w) * w

    path = solve_ivp(
        velocity, (0, 100), problem.starts[0], events=lambda _, w: (orbit @ w).max() - 0.5, rtol=1e-10, atol=1e-12
    )
    for procedure, slowdown in (("tied", 1), ("untied", r)):
        run = symlab.simulate(d=d, r=r, link="h3+0.5h4", seed=3, engine="flow", procedure=procedure, rate=1e-6)
        assert run.recovery_samples * 1e-6 * d**-1.5 / slowdown == pytest.approx(path.t_events[0][0], rel=1e-6)


@pytest.mark.parametrize("procedure", ["tied", "untied"])
def test_sgd_approaches_the_flow_as_its_steps_shrink(procedure):
    shared = {"d": 36, "r": 6, "p": 3, "procedure": procedure, "rate": 2e-4}
    sgd, flow = (
        np.array([symlab.simulate(**shared, engine=engine, seed=seed).recovery_samples for seed in range(3)])
        for engine in ("reduced", "flow")
    )
    assert np.median(sgd / flow) == pytest.approx(1, abs=0.04)


def test_sample_counts_go_past_int64():
    run = symlab.simulate(d=10_000, r=100, p=6, engine="flow", procedure="untied")
    assert 2.0**63 < run.recovery_samples < np.inf
