"""Scores from elsewhere. The paper's are only set beside ours; REFERENCE_SOS and REFERENCE_RUNS also decide verdicts.

The paper's cells are second-hand, from summaries that quote its table; a cell that none quotes is absent. Its
Bernoulli-Rademacher rows were drawn by a sampler that gives `br+`.

The reference values are not the paper's. They come from a separate NumPy prototype of the same specification, which was
written for this project before the package and is not distributed. So those verdicts check one implementation against
another. REFERENCE_SOS holds means over 20 trials of 500 samples, and REFERENCE_RUNS one training each.
"""

SIZE = {"n": 100, "d": 5, "sparsity": 0.25, "train": 5000, "validation": 500, "test": 500, "batch": 100}
"""The settings at which the synthetic scores hold."""

PAPER = {
    ("ar", "random"): {"sos1": 0.610, "mlp": 0.241, "svh_diag": 0.493, "svh": 0.938},
    ("ar", "diagonal"): {"svh_diag": 0.589, "svh": 0.465},
    ("ar", "identity"): {"sos1": 0.606, "mlp": 0.196, "svh": 0.190},
    ("bg", "diagonal"): {"svh_diag": 0.914, "svh": 0.463},
    ("bg", "identity"): {"sos1": 0.962, "mlp": 0.196, "svh_diag": 0.908, "svh": 0.342},
    ("cbg", "random"): {"sos1": 0.412, "mlp": 0.239, "svh_diag": 0.372, "svh": 0.935},
    ("cbg", "diagonal"): {"svh_diag": 0.550, "svh": 0.460},
    ("cbg", "identity"): {"sos1": 0.412, "mlp": 0.198, "svh": 0.197},
    ("br+", "random"): {"sos1": 0.526, "mlp": 0.923, "svh_diag": 0.437, "svh": 0.957},
    ("br+", "diagonal"): {"sos1": 0.334, "mlp": 0.864, "svh_diag": 0.588, "svh": 0.903},
    ("br+", "identity"): {"sos1": 0.524, "mlp": 0.845, "svh_diag": 0.317, "svh": 0.889},
}

REFERENCE_SOS = {
    "ar": {"random": 0.613, "diagonal": 0.441, "identity": 0.616},
    "bg": {"random": 0.963, "diagonal": 0.951, "identity": 0.962},
    "cbg": {"random": 0.409, "diagonal": 0.288, "identity": 0.413},
    "br": {"random": 0.525, "diagonal": 0.347, "identity": 0.529},
    "br+": {"random": 0.527, "diagonal": 0.351, "identity": 0.531},
}

REFERENCE_RUNS = {
    ("ar", "random", "svh"): 0.939,
    ("bg", "identity", "svh_diag"): 0.905,
    ("br+", "identity", "mlp"): 0.827,
}

REFERENCE_DIGITS = {
    "sos1": {"subspace": 0.881, "gaussian": 0.756, "bernoulli": 0.020, "block": 0.074},
    "ones": {"subspace": 0.875, "gaussian": 0.786, "bernoulli": 0.743, "block": 0.350},
    "ceiling": {"subspace": 1.000, "gaussian": 0.913, "bernoulli": 0.779, "block": 0.965},
}
"""On 1000 MNIST digits, at 28 x 28 and d = 20."""
