"""Muon (Jordan et al., 2024) for the inner filters, and Adam for the rest."""

import torch


class Muon(torch.optim.Optimizer):
    """Moves each filter bank along its orthogonalised momentum, by steps of Adam's size."""

    def __init__(self, parameters, weight_decay):
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weights in group["params"]:
                gradient = weights.grad.reshape(len(weights), -1)
                momentum = self.state[weights].setdefault("momentum", torch.zeros_like(gradient))
                momentum.lerp_(gradient, 0.08)
                change = _orthogonalize(gradient.lerp(momentum, 0.92)).reshape(weights.shape)
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(change, alpha=group["lr"] * 0.2 * max(gradient.shape) ** 0.5)


def _orthogonalize(matrix):
    """Newton-Schulz steps that bring all singular values near to one."""
    matrix = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix.float()


def make_optimizers(network):
    inner = [p for p in network.parameters() if p.ndim > 1 and len(p) > 8]
    rest = [p for p in network.parameters() if not (p.ndim > 1 and len(p) > 8)]
    return [Muon(inner, 0.05), torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]
