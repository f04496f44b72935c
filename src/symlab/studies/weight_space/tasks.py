"""What the functional networks learn: an input network's test accuracy, the digit that it draws, or how to edit it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.stats import kendalltau
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss

from symlab.experiments.training import scalar_arrays, stream
from symlab.nn.weight_space.space import Symmetry, Weights

from .zoos import render

Model = Callable[[Any], Tensor]
Labelled = tuple[Weights, Tensor]


def _splits(networks: Weights, labels: Tensor, shares: tuple[float, float], seed: int) -> list[Labelled]:
    """Training, validation and test. `shares` are the first two's."""
    order = torch.tensor(stream("split", seed).permutation(len(labels))).to(labels.device)
    ends = np.round(np.cumsum(shares) * len(labels)).astype(int).tolist()
    return [(networks[rows], labels[rows]) for rows in order.tensor_split(ends)]


def _outputs(model: Model, networks: Weights) -> Tensor:
    return torch.cat([model(networks[start : start + 64]) for start in range(0, len(networks), 64)])


def tau(predictions: Tensor, targets: Tensor) -> float:
    """Kendall's tau-b. A prediction that overflowed counts as a logit of 0, and constant predictions as a tau of 0."""
    return float(np.nan_to_num(kendalltau(predictions.nan_to_num(0).cpu().numpy(), targets.cpu().numpy()).statistic))


def _change(before: Tensor, after: Tensor) -> float:
    """How far the group moves the outputs, relative to their spread over the networks."""
    return float((after - before).norm() / (before - before.mean(0)).norm())


class AccuracyPrediction:
    """Half the zoo is the test set; the rest splits 80 to 20. Each split gains one transformed copy of each network.

    Training and validation copies are drawn at one `level`, a scale or "flipped" or "permuted". The model is tested at
    each of `levels`, along `test_<axis>`.
    """

    def __init__(
        self, networks: Weights, accuracies: Tensor, seed: int, axis: str, level: Any, levels: list[Any]
    ) -> None:
        self.seed, self.axis, self.levels = seed, axis, levels
        self.originals = _splits(networks, accuracies.float(), (0.4, 0.1), seed)
        self.train, self.validation = (
            (Weights.joined([u, self._copies(split, level)]), y.repeat(2))
            for split, (u, y) in enumerate(self.originals[:2])
        )
        self.examples = len(self.train[1])

    def _copies(self, split: int, level: Any) -> Weights:
        networks = self.originals[split][0]
        group = {"signs": level == "flipped"} if isinstance(level, str) else {"scale": level}
        return Symmetry.random(networks, stream("copies", self.seed, split), **group)(networks)

    def loss(self, model: Model, picks: Tensor) -> Tensor:
        networks, accuracies = self.train
        return binary_cross_entropy_with_logits(model(networks[picks])[:, 0], accuracies[picks])

    def validate(self, model: Model) -> float:
        return tau(_outputs(model, self.validation[0])[:, 0], self.validation[1])

    def test(self, model: Model) -> dict:
        networks, accuracies = self.originals[2]
        logits = _outputs(model, networks)[:, 0]
        copies = [_outputs(model, self._copies(2, level))[:, 0] for level in self.levels]
        taus = [tau(torch.cat([logits, moved]), accuracies.repeat(2)) for moved in copies]
        return {"tested_tau": ((f"test_{self.axis}",), np.array(taus))} | scalar_arrays(
            tau_originals=tau(logits, accuracies),
            change=_change(logits, copies[-1]),
            overflowed=(~torch.cat([logits, *copies]).isfinite()).sum(),
        )


class _OnSines:
    """Splits as the published 45,000, 5000 and 10,000 do."""

    def __init__(self, networks: Weights, labels: Tensor, seed: int) -> None:
        self.seed = seed
        self.train, self.validation, self.test_set = _splits(networks, labels, (9 / 12, 1 / 12), seed)
        self.examples = len(self.train[1])

    def _as_fitted_and_moved(self, model: Model) -> tuple[Tensor, Tensor]:
        """The outputs on the test networks, and on copies of them that are permuted and flipped."""
        networks = self.test_set[0]
        moved = Symmetry.random(networks, stream("probe", self.seed), signs=True)(networks)
        return _outputs(model, networks), _outputs(model, moved)


class Classification(_OnSines):
    def loss(self, model: Model, picks: Tensor) -> Tensor:
        return cross_entropy(model(self.train[0][picks]), self.train[1][picks])

    @staticmethod
    def _accuracy(logits: Tensor, labels: Tensor) -> float:
        return float(((logits.argmax(1) == labels) & logits.isfinite().all(1)).cpu().double().mean())

    def validate(self, model: Model) -> float:
        return self._accuracy(_outputs(model, self.validation[0]), self.validation[1])

    def test(self, model: Model) -> dict:
        (logits, moved), labels = self._as_fitted_and_moved(model), self.test_set[1]
        return scalar_arrays(
            accuracy=self._accuracy(logits, labels),
            accuracy_moved=self._accuracy(moved, labels),
            change=_change(logits, moved),
            overflowed=(~logits.isfinite().all(1)).sum(),
        )


class Editing(_OnSines):
    """The model returns networks. Their pixels at some `points` should be those of the `images`."""

    def __init__(self, networks: Weights, images: Tensor, seed: int, points: Tensor) -> None:
        super().__init__(networks, images, seed)
        self.points = points

    def _drawing(self, model: Callable[[Weights], Any]) -> Model:
        return lambda networks: render(model(networks), self.points)

    def loss(self, model: Model, picks: Tensor) -> Tensor:
        return mse_loss(self._drawing(model)(self.train[0][picks]), self.train[1][picks])

    def validate(self, model: Model) -> float:
        return -float(mse_loss(_outputs(self._drawing(model), self.validation[0]), self.validation[1]))

    def test(self, model: Model) -> dict:
        (drawn, moved), (networks, images) = self._as_fitted_and_moved(self._drawing(model)), self.test_set
        return scalar_arrays(
            error=mse_loss(drawn, images),
            error_moved=mse_loss(moved, images),
            error_unedited=mse_loss(_outputs(self._drawing(lambda same: same), networks), images),
            change=_change(drawn, moved),
        )
