"""The ODE engine: the expected change of a run's inner products in one step. docs/ode.md derives it."""
