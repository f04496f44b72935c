studies:
  extra_units:
    {link: erf, orbits: 2, features: orthonormal, teacher_scale: 1, d: 100, noise: 0.01,
     width: [2, 3, 4, 6], output_scale: 1, weights: free, start_overlap: 1, start_scale: 1 if j <= 2 else 0,
     loss: squared, step_size: 0.05 / d, max_samples: 900 * d,
     seeds: 10, error_curve: true, curve_every: 20 * d, analyses: ["extra_units.py:extra_units"]}
  trained_readout:
    {link: erf, d: 100, noise: 0.1,
     width: [1, 2, 4, 8], output_scale: 1, weights: free, start_overlap: 1, readout_start: 1 / width,
     loss: squared, step_size: 0.5 / d, readout_rate: 1, max_samples: 900 * d,
     seeds: 10, error_curve: true, curve_every: 20 * d, analyses: ["extra_units.py:trained_readout"]}
