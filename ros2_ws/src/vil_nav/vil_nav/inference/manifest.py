"""A bundle's manifest.json, and the integrity check of the files that it lists."""

import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from vil_nav.config.migrations import BUNDLE_FORMAT
from vil_nav.config.policy_config import Planner, PolicyConfig, StopRule
from vil_nav.errors import BundleError
from vil_nav.perception.panorama import SensorSpec

MANIFEST_NAME = "manifest.json"
TOKENIZER_NAME = "tokenizer.json"
# Each member of an ensemble has its own copy of these graphs. The others are shared.
MEMBER_GRAPHS = ("text", "panorama", "planner")
MAX_ENSEMBLE_SIZE = 8
MAX_MANIFEST_BYTES = 2**20
_REMEDY = "Copy the bundle again, or recreate it with `vil-nav export` or `vil-nav fetch`."

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


def format_member_graph_name(name: str, member_index: int) -> str:
    return f"{name}_{member_index + 1}" if member_index else name


class _ManifestModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class HubFile(_ManifestModel):
    repository: str
    filename: str
    sha256: str
    licence: str = ""


class OnnxGraphSpec(_ManifestModel):
    """An ONNX `file`, which holds no weights if `weights` is set. `int8` allows quantisation."""

    file: FileName
    weights: HubFile | None = None
    int8: bool = False
    int8_file: FileName | None = None


class BaseManifest(_ManifestModel):
    """Field names are the keys of manifest.json. `BUNDLE_FORMAT` describes its versions."""

    format_version: Annotated[int, BeforeValidator(BUNDLE_FORMAT.parse_version)]
    name: str
    graphs: dict[str, OnnxGraphSpec]
    sha256: dict[FileName, str]
    provenance: dict[str, Any]
    licences: dict[str, str]

    @property
    def model_hash(self) -> str:
        return hashlib.sha256(json.dumps(self.sha256, sort_keys=True).encode()).hexdigest()[:16]

    def write_file(self, directory: Path) -> None:
        (directory / MANIFEST_NAME).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")


ManifestT = TypeVar("ManifestT", bound=BaseManifest)


class Manifest(BaseManifest):
    """The manifest of a policy's bundle."""

    planner: Planner = "etpnav"
    stop_rule: StopRule = "likeliest"
    contract: SensorSpec
    conventions: PolicyConfig
    other_experts: list[PolicyConfig] = Field(default=[], max_length=MAX_ENSEMBLE_SIZE - 1)
    detector_labels: list[str] = []

    @model_validator(mode="after")
    def _check_consistency(self) -> "Manifest":
        file_names = [
            name for graph in self.graphs.values() for name in (graph.file, graph.int8_file) if name
        ]
        member_configs = [self.conventions, *self.other_experts]
        required = [
            format_member_graph_name(name, index)
            for index in range(len(member_configs))
            for name in MEMBER_GRAPHS
        ]
        required += ["depth", "waypoints", *["rgb"] * (not self.conventions.given_features)]
        if any("objects" in config.inputs for config in member_configs):
            required += ["text_backbone", "detector_backbone"]
        missing = [name for name in required if name not in self.graphs]
        missing += [name for name in (*file_names, TOKENIZER_NAME) if name not in self.sha256]
        if missing:
            raise ValueError(f"it has no entry for {', '.join(missing)}")
        if (self.planner, self.stop_rule) != (
            member_configs[0].planner,
            member_configs[0].stop_rule,
        ):
            raise ValueError(f"its conventions are not those of {self.planner}")
        if not all(map(self.conventions.shares_map_with, self.other_experts)):
            raise ValueError("its ensemble members have different map settings")
        return self


def get_default_bundle() -> Path:
    return Path(str(files("vil_nav") / "models" / "compact"))


def compute_file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def read_manifest(directory: Path) -> Manifest:
    return read_any_manifest(directory, Manifest)


def read_any_manifest(directory: Path, manifest_type: type[ManifestT]) -> ManifestT:
    """Read the manifest in `directory`, and verify the hash of every file that it lists."""
    path = directory / MANIFEST_NAME
    if not path.is_file():
        raise BundleError(
            f"{directory} is not a model bundle: it has no {MANIFEST_NAME}.",
            "Give the directory that `vil-nav export` or `vil-nav fetch` wrote.",
        )
    try:
        if (size_bytes := path.stat().st_size) > MAX_MANIFEST_BYTES:
            raise ValueError(f"it is larger than 1 MiB ({size_bytes} bytes)")
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "format_version" in content:
            BUNDLE_FORMAT.check_version(content["format_version"], path)
        manifest = manifest_type.model_validate(content)
    except ValidationError as error:
        first_error = error.errors()[0]
        key_path = ".".join(map(str, first_error["loc"]))
        raise BundleError(f"{path} is damaged: {key_path} {first_error['msg']}.", _REMEDY) from None
    except (OSError, ValueError, RecursionError) as error:
        raise BundleError(f"{path} cannot be read: {error}.", _REMEDY) from None
    for name, expected in manifest.sha256.items():
        try:
            is_hash_equal = compute_file_sha256(directory / name) == expected
        except OSError as error:
            raise BundleError(f"{directory / name}: {error.strerror}.", _REMEDY) from None
        if not is_hash_equal:
            raise BundleError(f"{directory / name} is damaged: its hash does not match.", _REMEDY)
    return manifest
