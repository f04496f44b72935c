# Any setting may be a list, and then becomes a dimension of the study's cube.
# docs/configuration.md lists every key. `symlab run STUDY --dry-run` shows a study's cost.

default: quick

groups:
  paper: [figure1]

studies:
  # Studies share their runs, so `figure1` reuses all of these.
  quick: &figure1
    description: Figure 1 of the paper, cut to d <= 144.
    kind: recovery
    p: 4
    d: [36, 64, 100, 144]
    delta: 1/2 # r = sqrt(d)
    procedure: [tied, augmented, untied]
    seeds: 10
    rate: 0.1 # eta = rate * d^(-p/2)
    rho: 0.5
    engine: reduced

  figure1:
    <<: *figure1
    description: Figure 1 of the paper, at its full size.
    d: [36, 64, 100, 144, 256, 400, 576]
