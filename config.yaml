# Any setting may be a list, and then becomes a dimension of the study's cube.
# docs/configuration.md lists every key. `symlab run STUDY --dry-run` shows a study's cost.

default: quick

groups:
  paper:
    [figure1, figure1_seeds, figure2, phases, exponents, mixed_links, damped, quadratic, rank, tuned_rate,
     identity, coverage, escape, selection, starts]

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
    analyses: [scaling, published]

  figure1_seeds:
    description: Figure 1 with more seeds where they are cheap, since ten leave its exponents uncertain by 0.1.
    p: 4
    delta: 1/2
    procedure: [tied, untied]
    grids:
      - {d: [36, 64, 100, 144], seeds: 100}
      - {d: 256, seeds: 30}
      - {d: [400, 576], seeds: 10}
    curves: false
    analyses: [scaling, published]

  figure2:
    description: Figure 2 of the paper, by population flow.
    engine: flow
    p: 4
    d: 2025
    r: 45
    procedure: tied
    seeds: 200
    analyses: race

  phases:
    description: The two phases of Figure 3 in SGD runs, and each run against the flow from its own start.
    engine: [reduced, flow]
    p: 4
    delta: 1/2
    procedure: [tied, untied]
    grids:
      - {d: [144, 256], seeds: 30}
      - {d: [400, 576], seeds: 10}
    analyses: phases

  exponents: &exponents
    description: The powers of d for p = 3 and 4, at a delta inside the range that Theorem 3.2 covers.
    delta: 1/3
    procedure: [tied, untied]
    grids:
      - {p: 3, d: [64, 125, 216, 512], seeds: 100}
      - {p: 3, d: 1000, seeds: 50}
      - {p: 4, d: [64, 125], seeds: 200}
      - {p: 4, d: 216, seeds: 100}
      - {p: 4, d: 343, seeds: 60}
    curves: false
    analyses: [scaling, powers]

  mixed_links:
    <<: *exponents
    description: Mixed links beside their pure leading terms. Higher terms should change only constants and logarithms.
    procedure: tied
    grids:
      - {link: [h3, h3+h4], d: [64, 125, 216, 512], seeds: 100}
      - {link: [h3, h3+h4], d: 1000, seeds: 50}
      - {link: [h4, h4+h6], d: [64, 125], seeds: 200}
      - {link: [h4, h4+h6], d: 216, seeds: 100}
      - {link: [h4, h4+h6], d: 343, seeds: 60}

  damped:
    description: The powers of d at a step size damped by 1 / log d, as the theorems assume.
    p: 3
    d: [64, 125, 216, 512]
    delta: 1/3
    damping: 1
    procedure: [tied, untied]
    seeds: 60
    curves: false
    analyses: [scaling, powers]

  quadratic:
    description: Subspace recovery with the link h_2 (Theorem 3.7).
    p: 2
    procedure: [tied, untied]
    seeds: 20
    grids:
      - {delta: 1/3, d: [64, 512, 4096, 13824]}
      - {delta: 1/2, d: [64, 256, 1024, 4096]}
      - {delta: 1/2, d: 16384, seeds: 10}
    curves: false
    analyses: [powers, quadratic]

  rank:
    description: The number of shifts swept at fixed d, to tell the power of r from the power of d.
    p: 3
    d: [256, 512, 1024]
    r: [4, 8, 16]
    procedure: [tied, untied]
    seeds: 50
    curves: false
    analyses: rank

  tuned_rate:
    description: >-
      The paper's step sizes build the factor r in. Here each procedure takes its own best rate instead, from a sweep
      that goes on until recovery breaks down.
    p: 3
    d: 256 # large enough that a weight thrown about at random never reaches rho by chance
    r: [2, 4, 8, 16]
    rate: [0.5, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16, 32]
    procedure: [tied, untied]
    seeds: 80
    max_samples: 1e6
    curves: false
    analyses: tuned_rate

  identity:
    description: Augmented against tied by literal SGD, with one weight and with three (Section 8.1).
    engine: ambient
    p: 3
    d: 36
    r: 6
    width: [1, 3]
    procedure: [tied, augmented]
    seeds: 10
    analyses: identity

  coverage:
    description: Forty weights on one sample stream, trained until each has recovered a direction (Corollary 3.5).
    engine: ambient
    compiled: true
    p: 4
    delta: 1/2
    width: 40 # 2 r log r at r = 9
    recovery: every_weight
    procedure: [augmented, untied]
    grids:
      - {d: [25, 36, 64], seeds: 100}
      - {d: 81, seeds: 30}
    curves: false
    analyses: coverage

  escape:
    <<: *exponents
    description: Escape times in the units of Theorem 5.4, from the runs of `exponents`.
    analyses: escape

  selection:
    description: Whether the largest overlap at the start is the one recovered (Section 7), with and without damping.
    p: 3
    d: [64, 216, 512]
    delta: 1/3
    damping: [0, 2]
    procedure: tied
    seeds: 100
    curves: false
    analyses: selection

  starts:
    description: The largest overlap at the start, and its lead (Appendix A). It needs no training, hence one sample.
    p: 4
    d: [64, 216, 1000, 4096, 13824]
    delta: 1/3
    procedure: tied
    seeds: 400
    max_samples: 1
    curves: false
    analyses: starts
