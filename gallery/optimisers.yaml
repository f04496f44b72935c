studies:
  optimisers:
    {link: z, d: 200, covariance: 1 if j <= d / 2 else 1 / 4, noise: 0.5,
     weights: free, start_overlap: 1,
     grids: [{optimiser: [sign, adam], loss: squared}, {optimiser: sgd, loss: abs(y - f)}],
     step_size: [0.0005, 0.001, 0.002], max_samples: 60000,
     seeds: 8, error_curve: true, curve_every: 1500, analyses: ["optimisers.py:optimisers"]}
