# Any setting of a recovery study may be a list, and then becomes a dimension of the study's cube.
# docs/configuration.md lists every key. `symlab run STUDY --dry-run` shows a study's cost.

default: quick

groups:
  paper:
    [figure1, figure1_seeds, figure2, phases, exponents, damped, quadratic, identity, coverage, coverage_large,
     escape, selection, starts]
  # These take many seeds, and only decide verdicts.
  verdicts: [mixed_links, rank, tuned_rate, tuned_power, tuned_sizes, selection_large]
  beyond:
    [traps, groups, activations, self_overlaps, reuse, filters, adam, batches, learning_curves, wrong_symmetry]
  frontier:
    [leap_error, leap_error_dihedral, leap_error_relu, large, large_links, high_rank, high_rank_large,
     partial, squared, strong, mixed_quadratic]
  equal_size: [equal_small, equal_large, equal_conv]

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
    description: Figure 1 with more seeds where they are cheap, and with the flow as a control variate.
    p: 4
    delta: 1/2
    procedure: [tied, untied]
    grids:
      - {d: [36, 64, 100, 144], seeds: 100}
      - {d: 256, seeds: 30}
      - {d: [400, 576], seeds: 10}
    curves: false
    analyses: [scaling, control_variate]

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
    analyses: [scaling, control_variate, powers]

  mixed_links:
    <<: *exponents
    description: Mixed links should have the powers of their leading terms, which `exponents` measures.
    procedure: tied
    grids:
      - {link: h3+h4, d: [64, 125, 216, 512], seeds: 10000 to 10599}
      - {link: h3+h4, d: 1000, seeds: 10000 to 10299}
      - {link: h4+h6, d: [64, 125], seeds: 10000 to 10799}
      - {link: h4+h6, d: 216, seeds: 10000 to 10299}
      - {link: h4+h6, d: 343, seeds: 10000 to 10149}
      - {link: h4+h6, d: 512, seeds: 10000 to 10099}
    analyses: [scaling, powers]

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
    grids:
      - {r: 4, seeds: 10000 to 10399} # the noisiest, and the cheapest
      - {r: [8, 16], seeds: 10000 to 10059}
    procedure: [tied, untied]
    curves: false
    analyses: rank

  tuned_rate: &tuned
    description: The paper's step sizes build the factor r in. Does it hold with each procedure at its own best rate?
    p: 3
    d: 256 # large enough that a weight thrown about at random never reaches rho by chance
    r: [2, 4, 8, 16]
    rate: best
    search_seeds: 128
    procedure: [tied, untied]
    seeds: 10000 to 10999
    budget_factor: 10
    curves: false
    analyses: factor

  tuned_power:
    <<: *tuned
    description: Does it hold at the best rates as d grows, and with which powers of d?
    r: null
    delta: 1/3
    grids:
      - {p: 3, d: [216, 512, 1728], seeds: 10000 to 10599}
      - {p: 4, d: [125, 343, 729], seeds: 10000 to 10399}
    search_seeds: 64
    analyses: [scaling, factor]

  tuned_sizes:
    <<: *tuned
    description: At the best rates and a fixed r, does the power of d settle at p - 1?
    r: 8
    grids:
      - {d: [128, 256, 512, 1024, 2048], seeds: 20000 to 20399}
      - {d: [4096, 8192], seeds: 20000 to 20199}
    search_seeds: 32
    analyses: settled
    predictions:
      - {that: From d = 1024 on the power is 2, estimate: settled.larger, at_least: 1.9, at_most: 2.1}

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

  coverage: &coverage
    description: Twelve weights on one sample stream, where the orbit is nearly orthogonal (Corollary 3.5).
    p: 3
    d: 1024
    r: 4
    rate: 1 # exact SGD at this size needs more than the paper's 0.1
    width: 12 # 2 r log r
    recovery: every_weight
    procedure: [augmented, untied]
    seeds: 60
    budget_factor: 10
    curves: false
    analyses: coverage

  coverage_large:
    <<: *coverage
    description: Coverage at r = d^(1/5) by leaps, which are approximate.
    p: 4
    d: [1024, 7776, 32768]
    r: null
    delta: 1/5
    rate: 0.1
    leaps: 1000
    width: 34
    seeds: 80
    budget_factor: 50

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

  selection_large:
    description: The same by leaps, which are approximate, out to sizes at which the bound on the competitors is below 1.
    p: 3
    d: [1000, 8000, 64000, 216000]
    delta: 1/3
    damping: 2
    leaps: 10000
    procedure: tied
    seeds: 10000 to 10399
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

  # Beyond the paper's model. Each prediction and each number of seeds was fixed before its runs.

  traps:
    description: Under which groups does the flow end at the mean of the teacher's orbit?
    engine: flow
    group:
      - &C4 {name: C_4, generators: [[1, 2, 3, 0]]}
      - &D4 {name: D_4, generators: [[1, 2, 3, 0], [0, 3, 2, 1]]}
      - &A4 {name: A_4, generators: [[1, 2, 0, 3], [1, 0, 3, 2]]}
      - &S4 {name: S_4, generators: [[1, 2, 3, 0], [1, 0, 2, 3]]}
      - &F20 {name: F_20, generators: [[1, 2, 3, 4, 0], [0, 2, 4, 1, 3]]}
      - &S5 {name: S_5, generators: [[1, 2, 3, 4, 0], [1, 0, 2, 3, 4]]}
      - {name: p4_9, generators: [&shift [3, 4, 5, 6, 7, 8, 0, 1, 2], &turn [0, 3, 6, 2, 5, 8, 1, 4, 7]]}
      - {name: p4m_9, generators: [*shift, *turn, [0, 3, 6, 1, 4, 7, 2, 5, 8]]}
    p: [3, 4]
    d: 360
    rho: 0.9
    procedure: tied
    seeds: 10000 to 10059
    budget_factor: 1000
    curves: false
    analyses: traps
    predictions:
      - that: Many flows are trapped where (p - 1) mu < 1
        estimate: traps.trapped
        at: {group: [A_4, S_4, F_20, S_5, p4_9, p4m_9], p: 3}
        at_least: 0.25
      - {that: Some are at p = 4 too, estimate: traps.trapped, at: {group: [F_20, S_5], p: 4}, at_least: 0.05}
      - {that: None is where (p - 1) mu > 1, estimate: traps.trapped, at: {group: [C_4, D_4]}, at_most: 0.1}

  groups:
    <<: &fair {procedure: [tied, untied], search_seeds: 24, budget_factor: 10, curves: false, analyses: factor}
    description: What does tying gain under other groups, at a threshold below their traps?
    group: [*C4, *D4, *A4, *S4, *F20, *S5]
    grids:
      - {p: 3, d: [480, 960]}
      - {p: 4, d: [240, 480]}
    rho: 0.3
    rate: best
    seeds: 10000 to 10099
    analyses: groups
    predictions:
      - {that: The cyclic control gains its order, estimate: groups.over_r, at: {group: C_4}, at_least: 0.67, at_most: 1.5}
      - {that: A large group gains under half its order, estimate: groups.over_r, at: {group: S_5}, at_most: 0.5}
      - {that: Yet it gains, estimate: groups.gain, at: {group: S_5}, at_least: 3}

  activations:
    <<: *fair
    description: Do ReLU and tanh students gain less than r, and is their linear term the cause?
    r: 8
    d: 256
    recovery: directional
    step_size: best
    seeds: 10000 to 10149
    grids:
      # The controls have no linear term: abs is twice ReLU less u, and 0.6057 is the mean slope of tanh.
      - {link: h3, activation: [h3, tanh]}
      - {link: h3, activation: 0.6057*u - tanh(u), max_samples: 1e7}
      - {link: h4, activation: [h4, relu, abs]}
    predictions:
      - {that: A linear term loses part of the gain, estimate: factor.over_r, at: {activation: [relu, tanh]}, at_most: 0.75}
      - that: Without one the gain is r
        estimate: factor.over_r
        at: {activation: [h3, h4, abs, 0.6057*u - tanh(u)]}
        at_least: 0.67
        at_most: 1.5

  self_overlaps:
    description: A linear term pushes a tied weight towards its own copies.
    grids:
      - {link: h4, activation: [relu, abs]}
      - {link: h3, activation: tanh}
    r: 8
    d: 1600
    procedure: tied
    rate: 0.8
    rate_power: 1
    recovery: never
    max_samples: 20000
    self_overlap: true
    curve_every: 500
    seeds: 10000 to 10019
    analyses: self_overlaps
    predictions:
      - {that: The runs follow the equation, estimate: self_overlaps.gap, at_least: -0.1, at_most: 0.1}

  reuse:
    <<: *fair
    description: A second step on each sample lowers the power of d. Does the factor r survive it?
    p: 3
    activation: tanh
    r: 2
    repeats: [1, 2]
    recovery: subspace # a repeated sample pulls as h_2 does, towards either sign
    rate: best
    rate_power: 1
    d: [256, 512, 1024]
    seeds: 10000 to 10149
    analyses: [factor, reuse]
    predictions:
      - {that: The second step saves samples, estimate: reuse.saving, at: {d: 1024}, at_least: 2}
      - {that: The gain is still r, estimate: factor.over_r, at: {repeats: 2}, at_least: 0.67, at_most: 1.5}

  filters:
    <<: *fair
    description: Does the factor r hold for localised features, and for several orbits?
    p: 3
    d: 256
    r: 8
    support: [1, 3, all]
    orbits: [1, 2, 4]
    rate: best
    seeds: 10000 to 10149
    predictions:
      - &gain_is_r {that: The gain is r, estimate: factor.over_r, at_least: 0.67, at_most: 1.5}

  adam:
    <<: *fair
    description: Does the factor r survive Adam? SGD at the same sizes is the control.
    p: 3
    d: 192
    r: [2, 4, 8]
    max_samples: 1e6
    seeds: 10000 to 10099
    optimiser: [sgd, adam]
    step_size: best
    recovery: directional
    predictions: [*gain_is_r]

  batches:
    <<: *fair
    description: Does the factor r survive batches of order d? Single samples are the control.
    p: 3
    d: [160, 640]
    seeds: 10000 to 10099
    r: 8
    batch: [1, d / 4, d]
    rate: best
    predictions: [*gain_is_r]

  learning_curves: &learning
    description: With 24 neurons each, which student learns best, and how much of its error is asymmetric?
    link: abs
    activation: relu
    d: 64
    r: 8
    neurons: 24
    noise: 0.1
    loss: squared
    weights: free
    readout_rate: 0.1
    rate: best
    search_seeds: 10
    recovery: never
    max_samples: 1e5
    error_curve: true
    asymmetry: true
    asymmetric_share: true
    curve_every: 5000
    seeds: 10000 to 10039
    analyses: invariance
    predictions:
      - {that: The untied student ends far above the tied one, estimate: invariance.over_tied, at: {procedure: untied}, at_least: 2}
      - {that: Augmenting does not beat tying, estimate: invariance.over_tied, at: {procedure: augmented}, at_least: 0.9}
      - that: Much of the untied student's error is asymmetric
        estimate: invariance.final_asymmetric_share
        at: {procedure: untied}
        at_least: 0.3

  wrong_symmetry:
    <<: *learning
    description: With 12 neurons each, what does the wrong group cost, and when does an imperfect teacher undo the right one?
    d: 96
    r: 4
    procedure: tied
    neurons: 12
    asymmetry: false
    asymmetric_share: null
    curve_every: 50000
    grids:
      - {student_r: [1, 2, 4, 12]}
      - {student_r: [1, 4], imperfection: [0.03, 0.1, 0.2, 0.4]}
    analyses: wrong_symmetry
    predictions:
      - {that: A smaller group costs, estimate: wrong_symmetry.over_right_group, at: {student_r: [1, 2]}, at_least: 1.2}
      - that: A larger group ends at its floor
        estimate: wrong_symmetry.over_floor
        at: {student_r: 12, imperfection: 0}
        at_least: 0.9
        at_most: 1.2

  # The paper's open questions, and larger sizes.

  leap_error:
    description: Leaps against exact SGD from the same starts, at rates so small that a leap is 100 samples or more.
    d: 64
    r: 8
    procedure: [tied, untied]
    seeds: 150
    budget_factor: 15
    grids:
      - &p2 {p: 2, rate: 2.5e-5, leaps: [0, 100, 1000, 10000]}
      - &p3 {p: 3, rate: 7e-4, leaps: [0, 100, 1000, 10000], seeds: 600}
      - &p4 {p: 4, rate: 8e-3, leaps: [0, 100, 1000, 10000], seeds: 2000} # the noisiest
      - {<<: *p3, procedure: tied, seeds: 2000}
      # The flow's time from each start tells the spread of the noise from that of the starts.
      - {<<: *p2, leaps: 0, engine: flow, procedure: tied}
      - {<<: *p3, leaps: 0, engine: flow, procedure: tied, seeds: 2000}
      - {<<: *p4, leaps: 0, engine: flow, procedure: tied}
    curves: false
    analyses: leap_error

  leap_error_dihedral: &general_leaps
    description: Leaps against exact SGD for a tied dihedral student.
    group: dihedral
    r: 6
    d: 48
    p: 3
    procedure: tied
    rate: 0.002
    leaps: [0, 100, 1000, 10000]
    seeds: 300
    budget_factor: 8
    curves: false
    analyses: leap_error

  leap_error_relu:
    <<: *general_leaps
    description: Leaps against exact SGD for an untied student of two ReLU weights.
    group: cyclic
    r: 2
    p: 4
    activation: relu
    width: 2
    procedure: untied
    rate: 0.1

  large:
    description: Figure 1 out to d = 1,000,000 by leaps, which are approximate, beside the exact runs where they overlap.
    p: 4
    delta: 1/2
    procedure: [tied, untied]
    grids:
      - {leaps: 10000, d: [36, 64, 100, 144, 256, 400, 576, 1600, 4096, 10000], seeds: 200}
      - {leaps: 10000, d: [40000, 160000], seeds: 80}
      - {leaps: 10000, d: [409600, 1000000], seeds: 40}
      - {d: [36, 64, 100, 144], seeds: 100}
      - {d: 256, seeds: 30}
      - {d: [400, 576], seeds: 10}
    curves: false
    analyses: [scaling, powers, local_slope]

  large_links:
    description: Links of degree 3, 5 and 6 out to d = 1,000,000 by leaps, which are approximate.
    p: [3, 5, 6]
    delta: 1/3
    leaps: 10000
    procedure: [tied, untied]
    grids:
      - {d: [1000, 4096, 8000], seeds: 100}
      - {d: [27000, 64000, 216000], seeds: 50}
      - {d: [512000, 1000000], seeds: 30}
    curves: false
    analyses: [scaling, powers, selection, local_slope]

  high_rank:
    description: Ranks from sqrt(d) to d/4 by exact SGD, at the paper's rate and at each procedure's best.
    p: 3
    d: 256
    r: [16, 32, 64]
    rate: [0.1, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16]
    procedure: [tied, untied]
    seeds: 80
    budget_factor: 20
    curves: false
    analyses: [tuned_rate, high_rank]

  high_rank_large:
    description: Ranks from sqrt(d) to d/4 by leaps, at the paper's rate and at one so small that noise hardly matters.
    p: 4
    d: 4096
    r: [64, 256, 1024]
    leaps: 10000
    seeds: 80
    grids:
      - {rate: 0.1, procedure: [tied, untied]}
      - {rate: 0.0001, procedure: tied}
    curves: false
    analyses: high_rank

  partial:
    description: Augmentation with q random shifts of each sample, at the paper's rate and at each q's best.
    p: 3
    d: 256
    r: 16
    shifts: [1, 2, 4, 8, 16]
    rate: [0.1, 1, 1.4, 2, 2.8, 4, 5.6, 8]
    procedure: augmented
    seeds: 60
    budget_factor: 10
    curves: false
    analyses: partial

  squared:
    description: The squared loss by literal SGD, with one weight, and with eight that interact through the residual.
    engine: ambient
    compiled: true
    p: 3
    d: [36, 64, 100, 144]
    delta: 1/2
    loss: [correlation, squared]
    width: [1, 8]
    seeds: 40
    budget_factor: 20
    curves: false
    analyses: [scaling, squared]

  strong:
    description: Thresholds up to 0.99 from one run, with and without noise of the labels' own size on the labels.
    p: 4
    d: [36, 64, 100]
    delta: 1/2
    rho: [0.5, 0.7, 0.9, 0.95, 0.99]
    noise: [0, 1]
    procedure: [tied, untied]
    prediction_error: true
    seeds: 30
    budget_factor: 10
    curves: false
    analyses: strong

  mixed_quadratic:
    description: The link h_2 + h_4, whose quadratic term finds the subspace and whose quartic term picks a direction.
    link: h2+h4
    delta: 1/2
    rate: 0.02 # below the paper's, since for p = 2 the noise does not fade as d grows
    recovery: both
    procedure: [tied, untied]
    seeds: 30
    grids:
      - {d: [64, 256, 1024]}
      - {d: 4096, procedure: tied}
    curves: false
    analyses: two_notions

  # Companion studies. docs/companions.md describes them.

  landscape:
    description: Spurious minima of an S_3-equivariant ReLU network, and escape by relaxing the constraint.
    kind: landscape
    seeds: 40
    width: {seeds: 200}

  hardness:
    description: Invariant targets that invariant networks fail to learn, each beside an easy control.
    kind: hardness
    seeds: 5
    fresh: {seeds: 3}
    optimisers: {seeds: 2}

  polynomials:
    description: Sparse invariant polynomials, learnt without gradients and by a network, from the same data.
    kind: hardness
    experiments: polynomials
    seeds: 5

  sparse_vector:
    description: Equivariant estimators of a sparse vector in a subspace, beside sum-of-squares.
    kind: sparse_vector

  weight_space:
    description: Networks that read other networks' weights, with and without their symmetries.
    kind: weight_space
    seeds: 5
    rescaling: {architectures: dense}
    classification: {seeds: 3}

  weight_space_conv:
    description: The prediction of accuracy under rescaling, on a zoo of convolutional networks.
    kind: weight_space
    experiments: rescaling
    seeds: 5
    rescaling: {architectures: conv}

  editing:
    description: Editing a sine network's weights so that it draws its digit thicker.
    kind: weight_space
    experiments: [symmetry, editing]
    seeds: 4
    editing: {starts: independent}

  # Channels are chosen so that each model's number of parameters is within 5% of MAGEP's.
  equal_small: &equal
    description: MAGEP, Monomial-NFN and HNP on dense ReLU networks, each with about 150,000 parameters.
    kind: weight_space
    experiments: rescaling
    seeds: 5
    rescaling: {architectures: dense, scales: 1}
    prediction: &three
      models: [magep, monomial, hnp]
      magep_channels: [2, 2, 2]
      monomial_channels: [9, 9, 9]
      hnp_channels: [5, 5, 5]

  equal_large:
    <<: *equal
    description: The same with about 1.1 million parameters each.
    prediction: {<<: *three, magep_channels: [8, 8, 8], monomial_channels: [31, 31, 31], hnp_channels: [16, 16, 16]}

  equal_conv:
    <<: *equal
    description: The same on convolutional networks, with about 170,000 parameters each.
    rescaling: {architectures: conv, scales: 1}
    prediction: {<<: *three, magep_channels: [8, 8, 8], monomial_channels: [16, 16, 16], hnp_channels: [8, 8, 8]}
