"""The Muon optimiser, and the assignment of parameters to Muon or AdamW."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from vil_train.recipe import StageSettings

_MUON_MIN_DIMENSION = 64
_MUON_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_MIN_NORM = 1e-7


def _orthogonalise_matrix(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Move the singular values of `matrix` towards 1, by Newton-Schulz iteration in `dtype`."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    is_tall = matrix.shape[0] > matrix.shape[1]
    result = matrix.to(dtype, copy=True)
    result = result.T if is_tall else result
    result.div_(result.norm().clamp(min=_MIN_NORM))
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.addmm(result, polynomial, result, beta=linear)
    return result.T if is_tall else result


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, but in fp32 on a CPU.

    torch's version always uses bfloat16, which most CPUs emulate about 20 times more slowly.
    Both store the same state for each parameter.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float = 0.1) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    update = self._compute_update(parameter, parameter.grad)
                    # This scale gives the update the RMS of an AdamW update.
                    scale = 0.2 * math.sqrt(max(parameter.shape))
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.add_(update, alpha=-group["lr"] * scale)
        return loss

    def _compute_update(self, parameter: Tensor, gradient: Tensor) -> Tensor:
        """Advance the momentum of `parameter`, and return the orthogonalised Nesterov update."""
        state = self.state[parameter]
        if "momentum_buffer" not in state:
            state["momentum_buffer"] = torch.zeros_like(gradient)
        momentum = state["momentum_buffer"].lerp_(gradient, 1 - _MUON_MOMENTUM)
        dtype = torch.float32 if parameter.is_cpu else torch.bfloat16
        return _orthogonalise_matrix(gradient.lerp(momentum, _MUON_MOMENTUM), dtype)


def create_optimizers(
    modules: Iterable[nn.Module], settings: StageSettings
) -> list[torch.optim.Optimizer]:
    """Muon gets the hidden matrices of `modules`, where it needs about half of AdamW's samples."""
    muon_parameters, adamw_parameters = [], []
    for layer in (layer for module in modules for layer in module.modules()):
        for parameter in layer.parameters(recurse=False):
            is_hidden_matrix = (
                parameter.ndim == 2
                and not isinstance(layer, nn.Embedding)
                and min(parameter.shape) >= _MUON_MIN_DIMENSION
            )
            if settings.optimizer == "muon" and is_hidden_matrix:
                muon_parameters.append(parameter)
            else:
                adamw_parameters.append(parameter)
    learning_rate, weight_decay = settings.learning_rate, settings.weight_decay
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(adamw_parameters, learning_rate, weight_decay=weight_decay, fused=True)
    ]
    if muon_parameters:
        optimizers.append(Muon(muon_parameters, learning_rate, weight_decay))
    return optimizers
