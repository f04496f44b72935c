studies:
  spectrum:
    {link: z, features: j^(-1/4), covariance: j^(-3/2), d: 100, noise: 0.3,
     weights: free, start_scale: 0,
     loss: squared, batch: 4, step_size: 0.1, schedule: linear, momentum: 0.9, weight_decay: 0.003,
     max_samples: 1000 * batch,
     seeds: 200, error_curve: true, curve_every: 50 * batch, analyses: ["spectrum.py:spectrum"]}
