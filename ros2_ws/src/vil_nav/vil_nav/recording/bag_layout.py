"""Finding the storage files of a bag directory, with or without its metadata.yaml."""

import logging
import re
from pathlib import Path, PureWindowsPath

import yaml

from vil_nav.errors import ConfigError

REMEDY = "Give an .mcap or .db3 file, or the directory that `ros2 bag record` made."
_MAX_METADATA_BYTES = 2**24
_STORAGE_NAME = re.compile(r"(?i)(?P<bag>[^.].*?)(_(?P<index>\d+))?\.(mcap|db3)(\.zstd?)?")


def find_storage_files(directory: Path) -> tuple[list[Path], bool]:
    """Return the storage files in recording order, and whether metadata.yaml lists absent ones."""
    listed = _read_listed_files(directory)
    missing = [path.name for path in listed if not path.is_file()]
    if listed and not missing:
        return listed, False
    # rosbag2 deletes a file only after compressing it, so the original is the complete copy.
    matches = [
        match
        for path in sorted(directory.iterdir())
        if (match := _STORAGE_NAME.fullmatch(path.name)) and path.is_file()
        if not (path.suffix.startswith(".zst") and path.with_suffix("").is_file())
    ]
    if not matches:
        detail = f" Its metadata.yaml lists {', '.join(missing[:5])}." if missing else ""
        raise ConfigError(f"{directory} holds no .mcap or .db3 file.{detail}", REMEDY)
    if len(bag_names := {match["bag"] for match in matches}) > 1:
        raise ConfigError(
            f"{directory} holds {len(bag_names)} separate recordings.",
            f"Name one of them, such as {directory / matches[-1].string}.",
        )
    matches.sort(key=lambda match: int(match["index"] or 0))
    # Files that were renamed or decompressed since the recording are not missing.
    is_incomplete = len(matches) < len(listed)
    if is_incomplete:
        logging.getLogger(__name__).warning("%s lacks %s.", directory, ", ".join(missing))
    return [directory / match.string for match in matches], is_incomplete


def _read_listed_files(directory: Path) -> list[Path]:
    """Empty if metadata.yaml is absent or truncated: rosbag2 writes it last, at shutdown."""
    try:
        with (directory / "metadata.yaml").open("rb") as file:
            information = yaml.safe_load(file.read(_MAX_METADATA_BYTES))
        information = information["rosbag2_bagfile_information"]
        # Before version 4, each path starts with the directory's name.
        names = [PureWindowsPath(name).name for name in information["relative_file_paths"]]
    except (FileNotFoundError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return []
    supported = {"storage_identifier": ("mcap", "sqlite3"), "compression_format": ("zstd",)}
    for key, values in supported.items():
        if information.get(key) and information[key] not in values:
            raise ConfigError(
                f"{directory} has {key} {information[key]!r:.40}, which is not supported.",
                f"Use `ros2 bag convert` to write it with {' or '.join(values)}.",
            )
    return [directory / name for name in dict.fromkeys(names)]
