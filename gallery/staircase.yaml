studies:
  staircase:
    {link: z1 + z1*z2, features: orthonormal, d: 1000,
     activation: relu(u + 0.5), width: 8, weights: free,
     optimiser: "giant_step.py:GiantStep", step_size: 1, batch: 4 * d, max_samples: 5 * batch,
     seeds: 40, gram: true, curve_every: batch, analyses: ["staircase.py:staircase"]}
  no_stair:
    {link: z1*z2, features: orthonormal, d: 64,
     activation: relu(u + 0.5), width: 8, weights: free, start_overlap: 1 / sqrt(d) if i == 1 else 0,
     optimiser: "giant_step.py:GiantStep", step_size: 1, let: {alpha: [1, 2, 4, 8, 16]},
     batch: alpha * d^2, max_samples: batch,
     seeds: 20, keep_overlaps: true, analyses: ["staircase.py:no_stair"]}
