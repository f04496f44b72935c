"""Spurious minima of an equivariant network, and escape by relaxing its constraint (arXiv 2506.02269).

The study rests on the paper's abstract, three of its figures and its public reviews. Its settings come from:

- The paper: S_3 on three of five inputs and three of six neurons, a constant second layer, and the wall's slope
  sqrt(2).
- Matching its figures: ReLU, no biases, Gaussian inputs and the squared loss; the teacher, read from a colour map and
  scaled to the published plateau; the rate 0.1 in relaxation; and the scale of the equivariance error.
- Our choice: the grid, steps and optimisers of the basins; the nudges; random teachers, S_n and width; and the probes
  of the hypotheses.

The loss and its gradient are exact, in closed form. Hessians are central differences. Experiments other than `basins`
and `relaxation` use SciPy's minimisers. The *raw* basis has the shared weights themselves as its coordinates.

The cube's groups are:

- `critical_points`, over point: `loss`, `weights`, `spectrum` (constrained and free), its least eigenvalue within the
  shared subspace and outside it (`lowest_inside`, `lowest_outside`), and `negatives_outside`.
- `hypotheses`, over probes: `wall_gradient`, `gradient_jump`, and the least radial slope at three radii.
- `basins`, over optimiser, basis, theta1 and theta2: `start_loss`, `final_loss`, `crossed` and `ever_crossed`.
- `relaxation`, over nudge, seed and step: `loss`, `eq_err`, `min_eig`, and the last `weights` with their `order`.
- `random_teachers` over seed, `symmetric_groups` over n, and `width` over blocks and seed: the minimum that was found.
"""
