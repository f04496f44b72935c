"""Invariant targets that invariant networks fail to learn (arXiv 2401.01869).

The study rests on the paper's abstract and public reviews, and reproduces no published number. Its settings come from:

- The paper: the parity of out-degree counts on Erdos-Renyi graphs, shift-averaged hard ReLU functions, and the claim
  that training fails on them, with other optimisers too.
- Inference: the planar function is the standard one of Diakonikolas, Kane, Kontonis and Zarifis (2020). The algorithm
  is that of Andoni, Panigrahy, Valiant and Zhang (2014), on independent invariants.
- Our choice: edge probability 1/2 with self-loops; how the degree set is drawn; the students; the controls; the
  polynomials' group, which flips the sign of each input; a query's threshold of four standard errors; and every size,
  rate and step count.

The targets and their controls are:

- for a GNN on random directed graphs, the `parity` of the number of nodes whose out-degree is in a set, and that
  `count` itself;
- for a CNN on Gaussian vectors, `planar`, a shift-averaged ReLU function of a plane with no moments below degree
  k = 10, and the same at k = 2;
- for an MLP on the squares of n uniform inputs, `polynomials`, a sum of 3 products of the centred squares of 3 or 4
  inputs, and the same with 1 input in each product.

The algorithm `queries` correlates the squared residual with polynomials of the inputs, which reveals one product at a
time. What a seed *needs* is the smallest training set with which it succeeds. A larger set can fail again, since the
network has only 6000 steps: at degree 4 and n = 80, every seed learns from 128,000 samples, and none from 512,000.

Errors are estimated on 2000 held-out samples.

Labels are standardised. Outside `polynomials`, batches have 32 samples.

The cube's groups are:

- `fixed`, over target and seed.
- `fresh_gnn` over n and seed, and `fresh_cnn` over n, k and seed.
- `optimisers`, over target, optimiser, rate and seed.
- `polynomials`, over learner, degree, n, samples and seed.
- `polynomials_fit`, over learner, degree and n: the median samples `needed`, their `power` of n, the seeds'
  `successes`, and `relapses`, the seeds that fail again with more samples.

Each experiment has `train_mse` and `test_mse` every 100 steps, `final_test_mse`, `best_test_mse`, the drawn `subset` or
`plane`, `label_mean` and `label_std`. `learnt_step` is the first step with a test error below 0.5, or +inf. `status` is
`learnt`, `censored` or `diverged`. On fresh samples, `train_mse` is the mean over the last 100 batches. `polynomials`
has no curves, and its `queries` are `recovered` if they find exactly the target's products.
"""
