"""Runs `vil-nav` in the test's process, which saves importing torch for each command."""

import io
import json
from contextlib import redirect_stdout

import pytest
import torch

from vil_nav.cli import main


def run_in_process(*arguments):
    """Run `vil-nav ARGUMENTS --json`, and return its output."""
    thread_count = torch.get_num_threads()
    try:
        with redirect_stdout(io.StringIO()) as stdout, pytest.raises(SystemExit) as exit_info:
            main([*map(str, arguments), "--json"])
    finally:
        torch.set_num_threads(thread_count)
    result = json.loads(stdout.getvalue())
    assert bool(exit_info.value.code) == ("error" in result or result.get("success") is False)
    return result
