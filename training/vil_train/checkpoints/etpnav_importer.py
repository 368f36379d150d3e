"""Imports published ETPNav and BEVBert checkpoints, with or without VIL, as the `full` size."""

import math
import re
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor

from vil_nav.errors import BundleError
from vil_nav.inference.manifest import compute_file_sha256
from vil_nav.perception.panorama import SensorSpec
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.checkpoints.safe_loading import load_tensors
from vil_train.networks.config import XLM_VOCABULARY, NetworkConfig, build_published_config
from vil_train.networks.policy import PolicyNetwork

PUBLISHED_TERMS = (
    "Non-commercial use only. The depth encoder's weights are under CC BY-NC-SA 3.0 US and the "
    "Gibson and Matterport3D terms of use; the other weights' authors state no licence."
)
_PREDICTORS = ("waypoint_predictor_teacher.", "waypoint_predictor_student.")
_ADDED_BY_VIL = ("rgb_prediction.", "depth_prediction.", "rgb_projection.", "depth_projection.")
_MAX_REPORTED_ERRORS = 8


def import_checkpoint(policy_file: Path, predictor_file: Path | None = None) -> Checkpoint:
    content = load_tensors(policy_file)
    if "predictor" in content:
        raise BundleError(
            f"{policy_file} is a waypoint predictor, not a policy.",
            "Give the policy's file first, and this one with --predictor.",
        )
    state_dict = _extract_state_dict(content, policy_file)
    tensors = {
        re.sub(r"^(module\.)?net\.(module\.)?", "", key): tensor
        for key, tensor in state_dict.items()
    }
    if not any(name.startswith("vln_bert.") for name in tensors):
        raise BundleError(
            f"{policy_file} is not an ETPNav or BEVBert policy: it has no vln_bert tensors.",
            "Give a fine-tuned policy, such as ckpt.iter12000.pth, not a pre-trained model.",
        )
    word_embeddings = tensors.get("vln_bert.embeddings.word_embeddings.weight")
    task = (
        "rxr"
        if word_embeddings is not None and word_embeddings.shape[:1] == (XLM_VOCABULARY,)
        else "r2r"
    )
    is_bevbert = any(name.startswith("vln_bert.local_encoder.") for name in tensors)
    has_vil = any(name.startswith(_PREDICTORS + _ADDED_BY_VIL) for name in tensors)
    if not has_vil and predictor_file is None:
        hfov_deg = 63 if task == "rxr" else 90
        raise BundleError(
            f"{policy_file} was trained without VIL, so its waypoint predictor is a separate file.",
            f"Add --predictor with check_cwp_bestdist_hfov{hfov_deg}.",
        )
    config = _apply_stored_sensor(build_published_config(task, is_bevbert), content, policy_file)
    network = PolicyNetwork(config).eval()
    record = {
        "kind": "import",
        "planner": config.conventions.planner,
        "task": task,
        "vil": has_vil,
        "viewpoint": "varied" if has_vil else "standard",
        "policy_sha256": compute_file_sha256(policy_file),
    }
    _copy_weights(
        network,
        tensors,
        policy_file,
        skipped_prefixes=() if has_vil else _PREDICTORS + _ADDED_BY_VIL,
    )
    if predictor_file and not has_vil:
        stored = load_tensors(predictor_file).get("predictor")
        _copy_weights(
            network.waypoint_predictor_teacher,
            _extract_state_dict(stored, predictor_file),
            predictor_file,
        )
        network.reset_student()
        record["predictor_sha256"] = compute_file_sha256(predictor_file)
    return Checkpoint(network, [record])


def _extract_state_dict(content: Any, path: Path) -> dict[str, Tensor]:
    state_dict = content.get("state_dict") if isinstance(content, dict) else None
    if not isinstance(state_dict, dict):
        raise BundleError(
            f"{path} has no state_dict at the expected key.",
            "Give the policy's file first, and the waypoint predictor's with --predictor.",
        )
    return {str(name): value for name, value in state_dict.items() if isinstance(value, Tensor)}


def _apply_stored_sensor(config: NetworkConfig, content: Any, path: Path) -> NetworkConfig:
    """Use the depth camera in the file's training config, if any. VIL varies the height."""
    for key in ("config", "TASK_CONFIG", "SIMULATOR", "DEPTH_SENSOR"):
        content = content.get(key) if isinstance(content, dict) else None
    camera = content if isinstance(content, dict) else {}
    stored: list[Any] = [camera.get(key) for key in ("HFOV", "MIN_DEPTH", "MAX_DEPTH")]
    if not all(isinstance(value, int | float) for value in stored):
        return config
    sensor = {"hfov_rad": math.radians(stored[0]), "depth_range_m": stored[1:]}
    try:
        contract = SensorSpec.model_validate(config.contract.model_dump() | sensor)
    except ValidationError:
        raise BundleError(
            f"{path} has an invalid HFOV, MIN_DEPTH and MAX_DEPTH: {stored}.", "Check the file."
        ) from None
    return config.model_copy(update={"contract": contract})


@torch.no_grad()
def _copy_weights(
    module: torch.nn.Module,
    tensors: dict[str, Tensor],
    path: Path,
    skipped_prefixes: tuple[str, ...] = (),
) -> None:
    """Extra `tensors`, such as CLIP's text tower, are ignored. fp16 is converted to fp32."""
    errors, missing = [], []
    for name, destination in module.state_dict().items():
        if name.startswith(skipped_prefixes):
            continue
        if name not in tensors:
            missing.append(f"{name} is missing")
        elif tensors[name].shape != destination.shape:
            errors.append(f"{name} is {list(tensors[name].shape)}, not {list(destination.shape)}")
        elif not destination.copy_(tensors[name]).isfinite().all():
            errors.append(f"{name} is not finite")
    if errors := errors + missing:
        suffix = (
            f"; and {len(errors) - _MAX_REPORTED_ERRORS} more"
            if len(errors) > _MAX_REPORTED_ERRORS
            else ""
        )
        raise BundleError(
            f"{path} does not match the published architecture: "
            f"{'; '.join(errors[:_MAX_REPORTED_ERRORS])}{suffix}.",
            "Give an unchanged ETPNav, BEVBert or VIL checkpoint.",
        )
