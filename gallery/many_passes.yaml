studies:
  many_passes:
    {link: z, d: 200, noise: 0.5, data: [50, 100, 150, 200, 250, 300, 400],
     weights: free, let: {start: [0, 2]}, start_scale: start,
     loss: squared, step_size: 0.5 / d, max_samples: 100 * d,
     seeds: 20, error_curve: true, train_error: true, curve_every: 10 * d,
     analyses: ["many_passes.py:many_passes"]}
