"""Muon on a CPU."""

import pytest
import torch

from vil_train.optimizers import Muon


def test_muon_multiplies_in_fp32_on_a_cpu():
    weight = torch.nn.Parameter(torch.zeros(64, 64))
    weight.grad = torch.eye(64)
    with torch.profiler.profile(record_shapes=True) as profile:
        Muon([weight], lr=0.01).step()
    products = [event for event in profile.events() if event.name == "aten::addmm"]
    assert {event.input_dtypes[0] for event in products} == {"float"}
    assert (weight.diag() < 0).all()


@pytest.mark.parametrize("shape", [(16, 32), (32, 16)])
def test_muon_matches_torch_within_bfloat16_precision(shape):
    torch.manual_seed(0)
    initial, gradients = torch.randn(shape), torch.randn(3, *shape)
    actual, expected = (torch.nn.Parameter(initial.clone()) for _ in range(2))
    optimizer = Muon([actual], lr=0.1)
    reference = torch.optim.Muon([expected], lr=0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        actual.grad = expected.grad = gradient
        optimizer.step()
        reference.step()
    assert (actual - expected).norm() < 0.05 * (expected - initial).norm()
    # Resume files of earlier releases hold the state of torch's optimiser.
    torch.testing.assert_close(optimizer.state_dict()["state"], reference.state_dict()["state"])
