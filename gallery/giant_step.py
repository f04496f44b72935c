"""An optimiser of one's own."""

import torch


class GiantStep(torch.optim.Optimizer):
    """Sets each weight to the direction of minus its gradient."""

    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weights in group["params"]:
                weights.copy_(-weights.grad / weights.grad.norm(dim=-1, keepdim=True))
