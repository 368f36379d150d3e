"""View Invariant Learning: imitation on pairs of a standard and a varied view of each pose."""

from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from vil_nav.perception.panorama import VIEW_COUNT
from vil_train.environments.base import EpisodeSampler, TrainingEpisode
from vil_train.networks.policy import PolicyNetwork
from vil_train.recipe import VilSettings
from vil_train.stages.imitation import ImitationLoss
from vil_train.stages.observations import TensorBatch, ViewLoader
from vil_train.stages.rollouts import RolloutCollector
from vil_train.stages.stage import Metrics, MicroBatch, Stage


def compute_contrastive_loss(
    standard: Tensor, varied: Tensor, temperature: float, shift: int
) -> Tensor:
    """InfoNCE on projections [B, 12, F]. Item i's other scene is item i - `shift`."""
    anchor = F.normalize(standard, dim=-1)
    opposite_view, other_scene = anchor.roll(VIEW_COUNT // 2, dims=1), anchor.roll(shift, dims=0)
    candidates = torch.stack([F.normalize(varied, dim=-1), opposite_view, other_scene])
    return -((anchor * candidates).sum(-1) / temperature).log_softmax(dim=0)[0].mean()


def compute_distillation_loss(teacher_logits: Tensor, student_logits: Tensor) -> Tensor:
    """KL(teacher || student), summed over the heatmap and averaged over the batch."""
    teacher = teacher_logits.flatten(1).log_softmax(-1)
    student = student_logits.flatten(1).log_softmax(-1)
    return F.kl_div(student, teacher, reduction="batchmean", log_target=True)


class ViewPair(NamedTuple):
    standard_rgb: Tensor
    standard_depth: Tensor
    varied_rgb: Tensor
    varied_depth: Tensor


class PairedViewSelector:
    """Samples the camera by `settings.p1` and the predictor by `p2`, and records both views."""

    def __init__(
        self, network: PolicyNetwork, settings: VilSettings, view_loader: ViewLoader
    ) -> None:
        self._network, self._settings, self._view_loader = network, settings, view_loader
        self._pairs: dict[tuple[TrainingEpisode, int | None], ViewPair] = {}

    def select_views(
        self, episodes: list[TrainingEpisode], rng: Random
    ) -> tuple[TensorBatch, Tensor]:
        settings, network = self._settings, self._network
        standard = self._view_loader.load_views(episodes, protocol_index=0)
        varied = self._view_loader.load_views(episodes, protocol_index=1)
        pairs = map(ViewPair, standard["rgb"], standard["depth"], varied["rgb"], varied["depth"])
        for episode, pair in zip(episodes, pairs, strict=True):
            # With `loss_steps: last`, each pair replaces the episode's previous one.
            step = len(episode.map.poses) if settings.loss_steps == "all" else None
            self._pairs[episode, step] = pair
        views = varied if rng.random() < settings.p1 else standard
        with torch.no_grad():
            if (rng.random() < settings.p2) == (settings.p2_selects == "teacher"):
                return views, network.waypoint_predictor_teacher(standard["depth"])
            return views, network.waypoint_predictor_student(varied["depth"])

    def pop_pairs(self) -> ViewPair:
        """Remove the recorded pairs, and return them stacked into one batch."""
        pairs, self._pairs = self._pairs, {}
        return ViewPair(*map(torch.stack, zip(*pairs.values(), strict=True)))


class VilStage(Stage):
    """`collector` must get its observations through `view_selector`."""

    def __init__(
        self,
        network: PolicyNetwork,
        settings: VilSettings,
        collector: RolloutCollector,
        imitation_loss: ImitationLoss,
        sampler: EpisodeSampler,
        view_selector: PairedViewSelector,
    ) -> None:
        self._network, self._settings = network, settings
        self._collector, self._imitation_loss = collector, imitation_loss
        self._sampler, self._view_selector = sampler, view_selector
        self.trained_modules = [
            *imitation_loss.trained_modules,
            *(network.rgb_prediction, network.depth_prediction),
            *(network.rgb_projection, network.depth_projection),
            network.waypoint_predictor_student.visual_fc_depth,
        ]

    def compute_loss(self, batch: MicroBatch) -> tuple[Tensor, Metrics]:
        settings, network = self._settings, self._network
        rollout = self._collector.collect_rollout(self._sampler.sample_episodes(batch), batch)
        imitation, metrics = self._imitation_loss(rollout)
        pairs = self._view_selector.pop_pairs()
        contrastive = compute_contrastive_loss(
            network.compute_projections(pairs.standard_rgb, pairs.standard_depth),
            network.compute_projections(pairs.varied_rgb, pairs.varied_depth),
            settings.temperature,
            shift=1 if settings.other_scene == "previous" else -1,
        )
        distillation = compute_distillation_loss(
            network.waypoint_predictor_teacher(pairs.standard_depth),
            network.waypoint_predictor_student(pairs.varied_depth),
        )
        total = imitation + settings.contrastive_weight * contrastive
        total = total + settings.distillation_weight * distillation
        metrics |= {"contrastive": contrastive.item(), "distillation": distillation.item()}
        return total, metrics

    def close(self) -> None:
        self._sampler.close()
