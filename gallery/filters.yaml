studies:
  filters:
    {link: erf, r: 4, support: 2, teacher_scale: 1, let: {D: 500}, d: 4 * D,
     grids: [{procedure: tied, width: 1}, {procedure: untied, width: 4}],
     student_support: 2, output_scale: 1, weights: free,
     loss: squared, step_size: 1 / (2 * D), max_samples: 10 * D * width,
     engine: [ode, reduced], seeds: 10, error_curve: true, curve_every: D * width / 2,
     analyses: ["filters.py:filters"]}
