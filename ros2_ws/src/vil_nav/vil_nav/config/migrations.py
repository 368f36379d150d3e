"""The current version of each stored format, and the check that a file's version is readable.

Every version from 1 to the current one must stay readable. So far, a new version has only added
keys, whose defaults reproduce the earlier behaviour, so no content needs conversion. A conversion
belongs in this module.
"""

from dataclasses import dataclass

from vil_nav.errors import BundleError, ConfigError, VilNavError


@dataclass(frozen=True)
class StoredFormat:
    current_version: int
    error_type: type[VilNavError] = ConfigError

    def parse_version(self, value: object) -> int:
        """Return `value`, an integer or its text, as a version. Raise ValueError if unsupported."""
        if not (str(value).isdecimal() and (version := int(str(value))) >= 1):
            raise ValueError(f"Give a format version from 1 to {self.current_version}")
        if version > self.current_version:
            raise ValueError(
                f"Version {version} is from a later release, and this release reads up to "
                f"{self.current_version}. Upgrade vil_nav"
            )
        return version

    def check_version(self, value: object, source: object) -> int:
        """As `parse_version`, but raise `error_type`, with a message that names `source`."""
        try:
            return self.parse_version(value)
        except ValueError as error:
            cause = f"{source} has format version {value!r:.20}."
            raise self.error_type(cause, f"{error}.") from None


# manifest.json. Version 2 added stop_rule, other_experts and detector_labels, and the
# PolicyConfig fields recurrent, inputs, given_features and route_features.
BUNDLE_FORMAT = StoredFormat(2, BundleError)
# The header of a .safetensors file. Version 2 added the same PolicyConfig fields.
CHECKPOINT_FORMAT = StoredFormat(2)
# The .resume.pt file of an interrupted training stage.
TRAINING_STATE_FORMAT = StoredFormat(1)
# Robot profiles, training recipes and routes files.
YAML_CONFIG_FORMAT = StoredFormat(1)
# The metadata of an MCAP recording.
RECORDING_FORMAT = StoredFormat(1)
# results.json, and the per-episode files of an unfinished evaluation.
RESULTS_FORMAT = StoredFormat(1)
