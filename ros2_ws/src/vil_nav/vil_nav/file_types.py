"""Identification of a file's format by its signature, for error messages."""

SIGNATURE_BYTES = 16
MCAP_SIGNATURE = b"\x89MCAP0\r\n"
SQLITE_SIGNATURE = b"SQLite format 3\0"
ZSTD_SIGNATURE = b"\x28\xb5\x2f\xfd"
GZIP_SIGNATURE = b"\x1f\x8b"
GLB_SIGNATURE = b"glTF"
_DESCRIPTIONS = {
    MCAP_SIGNATURE: "an MCAP recording, which `vil-nav replay` reads",
    SQLITE_SIGNATURE: "an SQLite database, such as the bags that `vil-nav replay` reads",
    GLB_SIGNATURE: "a GLB scene, which `vil-nav plan` reads",
    ZSTD_SIGNATURE: "a Zstandard archive",
    GZIP_SIGNATURE: "a gzip archive",
    b"#ROSBAG V": "a ROS 1 bag, which `rosbags-convert` turns into a ROS 2 bag",
    b"PK\x03\x04": "a ZIP archive",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"\xff\xfe": "UTF-16 text",
    b"\xfe\xff": "UTF-16 text",
    b"version https://": "a Git LFS pointer, which `git lfs pull` replaces with the file",
}


def describe_file_type(header: bytes) -> str | None:
    """Return a noun phrase for the format of a file that starts with `header`, if it is known."""
    if not header:
        return "empty"
    return next((text for prefix, text in _DESCRIPTIONS.items() if header.startswith(prefix)), None)
