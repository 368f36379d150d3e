"""Invalid checkpoint files. Successful imports are tested in test_reference.py."""

import os

import pytest
import torch

from vil_nav.errors import BundleError
from vil_train.checkpoints.etpnav_importer import import_checkpoint

WORD_EMBEDDINGS_KEY = "net.module.vln_bert.embeddings.word_embeddings.weight"


class CodeExecutionPickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(
    ("zipped", "message"), [(True, "mkdir, and was refused"), (False, r"PyTorch before 1\.6")]
)
def test_pickled_code_is_refused_and_not_run(zipped, message, tmp_path):
    content = {
        "state_dict": {WORD_EMBEDDINGS_KEY: torch.zeros(1)},
        "config": CodeExecutionPickle(tmp_path / "made"),
    }
    torch.save(content, tmp_path / "policy.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(BundleError, match=message):
        import_checkpoint(tmp_path / "policy.pth")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("end_index", [0, 100, -100])
def test_truncated_file_is_rejected(zipped, end_index, tmp_path):
    path = tmp_path / "policy.pth"
    torch.save(
        {"state_dict": {WORD_EMBEDDINGS_KEY: torch.ones(999)}},
        path,
        _use_new_zipfile_serialization=zipped,
    )
    path.write_bytes(path.read_bytes()[:end_index])
    with pytest.raises(BundleError, match=r"policy\.pth is truncated"):
        import_checkpoint(path)


def test_html_file_is_rejected(tmp_path):
    (tmp_path / "policy.pth").write_text("\n<!DOCTYPE html><title>Virus scan warning</title>")
    with pytest.raises(BundleError, match="saved web page"):
        import_checkpoint(tmp_path / "policy.pth")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"predictor": {}}, "is a waypoint predictor"),
        ({"state_dict": {"weight": torch.zeros(1)}}, "not an ETPNav or BEVBert policy"),
        (
            {"state_dict": {WORD_EMBEDDINGS_KEY: torch.zeros(1)}},
            "--predictor with check_cwp_bestdist_hfov90",
        ),
        (
            {
                "state_dict": {
                    WORD_EMBEDDINGS_KEY: torch.zeros(5, 7),
                    "net.rgb_prediction.weight": torch.eye(2),
                }
            },
            r"word_embeddings\.weight is \[5, 7\], not \[30522, 768\].* is missing.* more",
        ),
    ],
)
def test_incompatible_content_is_reported(content, message, tmp_path):
    torch.save(content, tmp_path / "policy.pth")
    with pytest.raises(BundleError, match=message):
        import_checkpoint(tmp_path / "policy.pth")
