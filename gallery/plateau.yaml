studies:
  plateau:
    {link: erf, orbits: 3, features: orthonormal, teacher_scale: 1, d: 300,
     width: 3, output_scale: 1, weights: free, start_scale: 0.01,
     loss: squared, let: {eta: [0.02, 0.5]}, step_size: eta / d, max_samples: 400 * d / eta,
     engine: [ode, reduced], seeds: 5, error_curve: true, gram: true, curve_every: 2 * d / eta,
     analyses: ["plateau.py:plateau"]}
  largest_step:
    {link: erf, orbits: 3, features: orthonormal, teacher_scale: 1, d: 3000,
     width: 3, output_scale: 1, weights: free, start_overlap: 0.99999999,
     loss: squared, let: {eta: [1.55, 1.6, 1.65, 1.7]}, step_size: eta / d, max_samples: 60 * d,
     engine: [ode, reduced], seeds: 5, error_curve: true, curve_every: 30 * d,
     analyses: ["plateau.py:largest_step"]}
