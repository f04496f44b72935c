"""Networks whose inputs are networks, equivariant to rescaling and sign flips (arXiv 2410.04213, 2409.11697).

The study rests on accounts of the authors' code and on reviews, and shares no code with the papers. Their taus on
CIFAR-10 networks are 0.89 to 0.94, and their accuracies on 45,000 MNIST networks are 78% (MAGEP), 68% (Monomial) and
70% (NP), all second-hand. Our zoos differ, so our numbers cannot be held against those. The settings come from:

- The papers: the layers and their initialisation, the copies, the splits, the losses, and selection by validation.
- Our choice: the zoos; every size and rate; the copy at scale 1, which gives every scale as many steps; training Psi
  and psi, the matrices inside MAGEP's products; sines without cosines, also for `monomial` and `np`; and what follows.

The models are:

- `magep`: polynomials in the weights, namely products of consecutive matrices, and traces. It is invariant to
  permutations with rescaling or flips. `magep_cosines` takes cosines of the weights as well as sines, and is invariant
  only to permutations.
- `monomial`: linear maps, then the direction of each entry's channels. It has the symmetry of `magep`.
- `np`: linear maps with row, column and block means, and `statnn`: seven statistics of each block. Both are invariant
  to permutations. `hnp` is `np` with parameters of their own for each input and output neuron.
- `flat`: all the weights as one vector, with no symmetry.

The experiments are:

- `symmetry` checks each layer's symmetry at random points, beside controls that must fail.
- `rescaling` predicts the test accuracy of ReLU classifiers of digits. Each network gains a permuted copy, whose
  neurons are rescaled by factors uniform on [1, `scale`].
- `signs` does the same for tanh classifiers, with copies that are permuted, or also flipped.
- `classification` tells the digit from a sine network 2-32-32-1 that was fitted to it, and `editing` changes that
  network's weights so that it draws the digit thicker.

A dense classifier is 16-16-16-10, on 16 principal components. A convolutional one has three 3 x 3 layers of 8 maps.
Each draws its own rate, initial scale, weight decay, share of the data and number of steps, and is scored on 600
digits. Zoos are in `results/inputs/weight_space/`, 250 networks to a file, with their hyperparameters and `accuracy`,
or their `label` and `psnr`.

Each block is divided by one constant from the training set, at the input and before each MAGEP layer. The rule for
MAGEP's constants was picked from three, on a separate zoo. Every model ends in asinh, batch normalisation and an MLP.

An invariant model has the same loss and gradient on every copy. So `magep` and `monomial` are trained once for each
seed, at scale 1, and tested at every scale, unless `retrain_invariant` is true. Training in float32 amplifies rounding:
the same MAGEP run on two processors can differ by 0.01 in tau.

`editing` returns U + s F(U), where U is the input's weights, F is a model's equivariant layers, and each block's s is
learned from 0.01. The target is the digit after a 3 x 3 dilation at 28 x 28.

The cube's groups are below. The first four also have the variables of a training, which `EpochTraining` lists. `change`
is how far the strongest transformation moves the outputs, relative to their spread over the test networks.

- `rescaling`, over architecture, model, scale and seed: `tau`; `tested_tau`, at each `test_scale`; `tau_originals`,
  without copies; `change`; and `overflowed`, a count of predictions.
- `signs`, over architecture, model, copies and seed: the same, with `test_copies`.
- `classification`, over start, model and seed: `accuracy`; `accuracy_moved`, on permuted and flipped networks;
  `change`; and `overflowed`.
- `editing`, over start, model and seed: `error`, `error_moved`, `error_unedited` and `change`.
- Those four with `_fit`, without seed: means, and MAGEP's paired `lead`, with intervals.
- `symmetry`, over check: `largest_error` and `smallest_error`.
"""
