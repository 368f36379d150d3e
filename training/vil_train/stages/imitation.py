"""The imitation loss: cross-entropy against the expert, plus auxiliary and progress terms."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vil_train.distributed import as_tensor
from vil_train.environments.base import NO_LABEL
from vil_train.networks.policy import AUXILIARY_OUTPUT_SIZES, PolicyNetwork
from vil_train.recipe import RolloutSettings
from vil_train.stages.rollouts import Rollout, RolloutStep
from vil_train.stages.stage import Metrics


class ImitationLoss:
    def __init__(self, network: PolicyNetwork, settings: RolloutSettings) -> None:
        modules = (network.vln_bert, network.hints, network.object_reader)
        self.trained_modules: list[nn.Module] = [module for module in modules if module is not None]
        self._auxiliary_head = network.hints
        self._weights = {
            "navigation": 1,
            "hints": settings.hint_weight,
            "progress": settings.progress_weight,
        }

    def __call__(self, rollout: Rollout) -> tuple[Tensor, Metrics]:
        """Return the weighted loss of `rollout`, averaged over its decisions, and the metrics."""
        terms: dict[str, list[Tensor]] = defaultdict(list)
        total_agreement, decision_count = 0.0, 0
        for step in rollout.steps:
            expert, predicted = step.expert_probabilities, step.log_probabilities
            terms["navigation"].append(-(expert * predicted).sum())
            terms["hints"].append(self._compute_auxiliary_loss(step) * len(expert))
            if step.output.progress is not None:
                progress_error = step.output.progress - as_tensor(step.progress_targets)
                terms["progress"].append(progress_error.square().sum())
            total_agreement += expert.gather(1, predicted.argmax(1, keepdim=True)).sum().item()
            decision_count += len(expert)
        losses = {key: torch.stack(values).sum() / decision_count for key, values in terms.items()}
        metrics = {key: loss.item() for key, loss in losses.items()}
        metrics |= {"agreement": total_agreement / decision_count, "arrived": rollout.success_rate}
        weighted = [self._weights[key] * loss for key, loss in losses.items()]
        return torch.stack(weighted).sum(), metrics

    def _compute_auxiliary_loss(self, step: RolloutStep) -> Tensor:
        if self._auxiliary_head is None or not step.auxiliary_targets:
            return step.output.states.new_zeros(())
        targets = as_tensor(np.concatenate(step.auxiliary_targets))
        outputs = self._auxiliary_head(step.output.states[step.is_present]).float()
        distance, goal_room_logit, *class_logits = outputs.split(list(AUXILIARY_OUTPUT_SIZES), 1)
        loss = 2 * F.smooth_l1_loss(distance[:, 0], targets[:, 0], beta=0.3)
        loss += 2 * F.binary_cross_entropy_with_logits(goal_room_logit[:, 0], targets[:, 1])
        for logits, labels in zip(class_logits, targets.T[2:].long(), strict=True):
            total = F.cross_entropy(logits, labels, ignore_index=NO_LABEL, reduction="sum")
            loss += 0.5 * total / len(labels)
        return loss
