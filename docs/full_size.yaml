# The companion studies with the papers' model sizes and schedules. They need a GPU or a cluster.
studies:
  sparse_vector_full:
    kind: sparse_vector
    device: cuda
    seeds: 5
    synthetic: {epochs: 500}
    digits: {svh_sides: [14, 28]}

  weight_space_full:
    kind: weight_space
    device: cuda
    mnist: mnist # a folder with all 60,000 training digits
    prediction:
      conv_width: 16
      networks: 15000
      magep_channels: [20, 20, 20]
      invariants: 20
      monomial_channels: [16, 16, 5]
      head: {magep: 500, monomial: 200, np: 1000, statnn: 1000, flat: 1000}
      epochs: 50
      batch: 8
    rescaling: {architectures: conv}
    signs: {architectures: conv}
    classification:
      models: [magep, magep_cosines] # the paper's has the cosines
      starts: independent
      networks: 60000
      side: 28
      steps: 200
      frequencies: 128
      channels: [128, 128, 128, 128]
      invariants: 128
      head: 1000
      epochs: 142 # 200,000 steps
      rate: 1e-4
      warmup: 10000
      dropout: 0.1
