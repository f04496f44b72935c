"""Equivariant tensor functions, and the recovery of a sparse vector from a subspace (arXiv 2406.01552).

The study rests on accounts of the authors' code and on reviews, and shares no code with the paper. Its settings come
from:

- The paper: every estimator but `ones`; the schemes, covariances and corruptions; every size and rate; and early
  stopping.
- Our choice: `ones` and `br`; one trial of each learned estimator, not five, and at most 100 epochs; a new covariance
  and start in each trial; and digits at 14 x 14, with noise 0.1 and a 6 x 6 block.

The paper's Bernoulli-Rademacher sampler takes the support and the sign from one draw, so every entry comes out
positive, as in `br+`.

A `random` covariance is M^T M + 1e-5 I for a Gaussian M, and a `diagonal` one is uniform on [0.5, 1.5]. On digits,
`gaussian` adds noise to each copy of the image, `bernoulli` redraws 30% of its pixels, and `block` paints over a
square. Data sets are in `results/inputs/sparse_vector/`, with `basis`, `vector` and `covariance`.

The cube's groups are:

- `synthetic` over scheme, covariance, estimator and seed, and `digits` over side, corruption, estimator and seed:
  `score`; `gain`, over `sos1` on the same samples; their standard errors, `score_error` and `gain_error`; `ceiling`;
  and the variables of a training, which docs/store.md lists.
- `synthetic_fit` and `digits_fit`, without seed: means. Their intervals are Student's over seeds, or with one seed,
  over its test samples alone.
- `equivariance`, over group and order: `terms`, the largest `error`, and the least `control_error` under another group.
"""
