"""Measures the int8 error of CLIP's pretrained weights on a real panorama.

Usage: clip_quantization_error.py RGB DEPTH BUNDLE

BUNDLE is written at full size. Its other weights are random, so it serves only for timing.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from vil_nav.inference.manifest import read_manifest
from vil_nav.inference.precision import get_runnable_file
from vil_nav.inference.sessions import OnnxSession
from vil_nav.perception.cameras import Equirectangular
from vil_nav.perception.frames import ORIGIN, CameraExtrinsics, RgbdFrame
from vil_nav.perception.image_io import read_depth_m, read_rgb
from vil_nav.perception.reprojection import reproject_frames
from vil_nav.policy.view_cache import encode_each_view
from vil_train.checkpoints.checkpoint import Checkpoint
from vil_train.export.bundle import export_bundle
from vil_train.networks.config import FULL
from vil_train.networks.policy import PolicyNetwork


@torch.no_grad()
def main(rgb, depth, bundle):
    torch.manual_seed(0)
    network = PolicyNetwork(FULL).eval()
    clip = network.rgb_encoder
    tensors = load_file(
        hf_hub_download("timm/vit_base_patch32_clip_224.openai", "open_clip_model.safetensors")
    )
    clip.model.load_state_dict({name: tensors[name] for name in clip.model.state_dict()})
    print(export_bundle([Checkpoint(network, [])], bundle))

    colour = read_rgb(rgb)
    camera = Equirectangular(colour.shape[1], colour.shape[0])
    frame = RgbdFrame.from_images(colour, read_depth_m(depth), camera, CameraExtrinsics(1.25))
    views = reproject_frames([frame], FULL.contract, ORIGIN).rgb
    expected = clip(torch.from_numpy(views))[0].numpy()
    graph = read_manifest(bundle).graphs["rgb"]
    features_by_variant = {
        precision: encode_each_view(
            OnnxSession(get_runnable_file(bundle, graph, precision), "cpu", 0), views
        )
        for precision in ("fp32", "int8")
    }
    shifted = np.pad(views, ((0, 0), (0, 0), (1, 0), (0, 0)), "edge")[:, :, :-1]
    features_by_variant["torch, images shifted by one pixel"] = clip(torch.from_numpy(shifted))[
        0
    ].numpy()
    for name, features in features_by_variant.items():
        errors = np.linalg.norm(features - expected, axis=1) / np.linalg.norm(expected, axis=1)
        print(f"{name}: relative error {errors.mean():.3f}, maximum {errors.max():.3f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
