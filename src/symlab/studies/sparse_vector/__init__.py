"""Equivariant tensor functions, and the recovery of a sparse vector from a subspace (arXiv 2406.01552).

The study rests on accounts of the authors' code and on reviews, and shares no code with the paper. Its settings come
from:

- The paper: every estimator but `ones`; the schemes, covariances and corruptions; every size and rate; and early
  stopping.
- Our choice: `ones` and `br`; one trial of each learned estimator, not five, and at most 100 epochs; a new covariance
  and start in each trial; and digits at 14 x 14, with noise 0.1 and a 6 x 6 block.

An estimator sees a random orthonormal basis S of the subspace, with rows a_i. It builds a symmetric d x d matrix h, and
returns S times h's top eigenvector. All but `mlp` are equivariant, so the choice of basis cannot matter to them.

- `sos1`, sum-of-squares, has h = sum of (|a_i|^2 - d/n) a_i a_i^T. `sos2` differs by a multiple of I.
- `svh`, SparseVectorHunter, has h = sum of q_ij (a_i a_j^T + a_j a_i^T)/2 + q_0 I, with q an MLP of all <a_i, a_j>.
- `svh_diag` has h = sum of q_i a_i a_i^T + q_0 I, with q an MLP of all |a_i|^2.
- `mlp` takes h from an MLP of the entries of S, and `ones` projects the vector of ones onto the subspace.

A *scheme* says how the planted vector v is drawn before it is scaled. With the `sparsity` eps, v has:

- under `ar`, a Gaussian direction, kept only if the sum of v_i^4 is at least 1/(eps n);
- under `bg`, Gaussian entries with chance eps, and zeros otherwise;
- under `cbg`, Gaussian entries of two sizes, which just meet the bound of `ar` on average;
- under `br`, entries of +1 or -1 with chance eps, and zeros otherwise. `br+` has +1 alone.

When v is an image of a digit, `subspace` hides it among Gaussian vectors. The other corruptions span d noisy copies of
it, so v lies outside the span, and no score can pass the `ceiling` |S^T v|^2.

The paper's Bernoulli-Rademacher sampler takes the support and the sign from one draw, so every entry comes out
positive, as in `br+`.

A `random` covariance is M^T M + 1e-5 I for a Gaussian M, and a `diagonal` one is uniform on [0.5, 1.5]. On digits,
`gaussian` adds noise to each copy of the image, `bernoulli` redraws 30% of its pixels, and `block` paints over a
square. Data sets are in `results/inputs/sparse_vector/`, with `basis`, `vector` and `covariance`.

The cube's groups are:

- `synthetic` over scheme, covariance, estimator and seed, and `digits` over side, corruption, estimator and seed:
  `score`; `gain`, over `sos1` on the same samples; their standard errors, `score_error` and `gain_error`; `ceiling`;
  and the variables of a training, which `EpochTraining` lists.
- `synthetic_fit` and `digits_fit`, without seed: means. Their intervals are Student's over seeds, or with one seed,
  over its test samples alone.
- `equivariance`, over group and order: `terms`, the largest `error`, and the least `control_error` under another group.
"""
