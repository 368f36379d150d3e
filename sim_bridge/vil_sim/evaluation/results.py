"""A run's output directory: one file per finished episode, merged into results.json at the end.

Several processes can write to it, and a later run with the same record resumes from it.
"""

import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

from vil_nav.atomic_write import write_atomically
from vil_nav.config.migrations import RESULTS_FORMAT
from vil_nav.errors import ConfigError, SimulatorError

RESULTS_NAME = "results.json"
Record = dict[str, Any]
_PROGRESS_TIMEOUT_S = 1800.0


def get_rank_and_world_size() -> tuple[int, int]:
    """Return this process's rank and the process count, from RANK and WORLD_SIZE."""
    rank, world_size = os.environ.get("RANK", "0"), os.environ.get("WORLD_SIZE", "1")
    if not (rank.isdecimal() and world_size.isdecimal() and int(rank) < int(world_size)):
        raise ConfigError(
            f"RANK is {rank!r} and WORLD_SIZE is {world_size!r}.",
            "Set both to integers with RANK < WORLD_SIZE, or neither.",
        )
    return int(rank), int(world_size)


def _read_versioned_json(path: Path) -> Record:
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ConfigError(f"{path} is damaged.", "Delete it, or choose another --out.") from None
    RESULTS_FORMAT.check_version(version, path)
    return dict(content)


def _write_versioned_json(path: Path, **content: Any) -> None:
    write_atomically(
        path, json.dumps({"format_version": RESULTS_FORMAT.current_version} | content).encode()
    )


class ResultStore:
    def __init__(self, path: Path, record: Record) -> None:
        self.path, self._record = path, json.loads(json.dumps(record))
        self._unfinished_directory = path / "unfinished"
        self._merged_episodes: list[Record] = []
        if (path / RESULTS_NAME).exists():
            self._merged_episodes = self._read_matching_run(path / RESULTS_NAME)["episodes"]
        elif (self._unfinished_directory / "run.json").exists():
            self._read_matching_run(self._unfinished_directory / "run.json")
        else:
            _write_versioned_json(self._unfinished_directory / "run.json", run=self._record)

    def _read_matching_run(self, file: Path) -> Record:
        content = _read_versioned_json(file)
        stored = {"agent": "policy"} | content.get("run", {})  # Earlier releases had no other.
        if changed_keys := [key for key, value in self._record.items() if stored.get(key) != value]:
            raise ConfigError(
                f"{self.path} holds a run with another {changed_keys[0]}.", "Choose another --out."
            )
        return content

    def has_result(self, index: int) -> bool:
        return (
            bool(self._merged_episodes) or (self._unfinished_directory / f"{index}.json").exists()
        )

    def add_result(self, index: int, result: Record) -> None:
        _write_versioned_json(self._unfinished_directory / f"{index}.json", episode=result)

    def gather_results(self, episode_count: int) -> list[Record]:
        """Wait until all `episode_count` results exist, and return them in order."""
        missing, last_progress_s = list(range(episode_count)), time.monotonic()
        while still_missing := [index for index in missing if not self.has_result(index)]:
            if len(still_missing) < len(missing):
                missing, last_progress_s = still_missing, time.monotonic()
            if time.monotonic() - last_progress_s > _PROGRESS_TIMEOUT_S:
                raise SimulatorError(
                    f"{len(missing)} episodes are unfinished, and no other process has written a "
                    f"result for {_PROGRESS_TIMEOUT_S:g} s.",
                    "Check that they run, and share the directory given with --out.",
                )
            time.sleep(0.2)
        files = (self._unfinished_directory / f"{index}.json" for index in range(episode_count))
        return self._merged_episodes or [_read_versioned_json(file)["episode"] for file in files]

    def write_summary(self, summary: Record, episodes: list[Record]) -> None:
        _write_versioned_json(
            self.path / RESULTS_NAME, run=self._record, summary=summary, episodes=episodes
        )
        shutil.rmtree(self._unfinished_directory, ignore_errors=True)
