"""Output, errors and exit codes of the `vil-nav` entry point."""

import importlib
import json
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from vil_nav import cli
from vil_nav.errors import ConfigError


@pytest.fixture
def run_cli(monkeypatch, capfd):
    def run_cli(command_main, *arguments):
        monkeypatch.setitem(sys.modules, "job", SimpleNamespace(main=command_main))
        monkeypatch.setitem(cli.COMMANDS, "job", ("job", ""))
        with pytest.raises(SystemExit) as exit_info:
            cli.main(["job", *arguments])
        return exit_info.value.code, *capfd.readouterr()

    return run_cli


def test_stdout_contains_only_json(run_cli):
    def command_main(count: int = 1) -> dict:
        print("from Python")
        os.write(1, b"from a library\n")
        return {"values": np.arange(count)}

    exit_code, stdout, stderr = run_cli(command_main, "--count", "2", "--json")
    assert (exit_code, json.loads(stdout)) == (0, {"values": [0, 1]})
    assert "from Python" in stderr
    assert "from a library" in stderr


def test_an_error_is_one_message(run_cli):
    def command_main() -> dict:
        raise ConfigError("The value is invalid.", "Correct it.")

    assert run_cli(command_main) == (1, "", "Error: The value is invalid. Correct it.\n")


def test_a_failed_run_exits_with_one(run_cli):
    assert run_cli(lambda: {"success": False})[:2] == (1, "success: false\n")


def test_a_missing_library_names_its_extra(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    exit_code, _, stderr = run_cli(lambda: importlib.import_module("torch"))
    assert exit_code == 1
    assert "'train' extra" in stderr


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_has_help_and_json(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main([name, "--help"])
    assert "--json" in capsys.readouterr().out
