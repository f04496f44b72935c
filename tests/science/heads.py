import torch


class Head(torch.nn.Module):
    def forward(self, u, lengths):
        return u.tanh().sum((1, 2))
