studies:
  drops:
    {link: h2, orbits: 64, strengths: 1 / i, features: orthonormal, teacher_scale: 1, d: 128,
     activation: (u^2 - n^2) / sqrt(2), width: 100, output_scale: 1, weights: free, start_scale: 1e-6,
     loss: squared, batch: 256, step_size: 0.01, max_samples: 8000 * batch,
     seeds: 3, error_curve: true, curve_every: 100 * batch, analyses: ["drops.py:drops"]}
