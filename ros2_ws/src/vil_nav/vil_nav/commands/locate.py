"""`vil-nav locate`."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from vil_nav.atomic_write import write_atomically
from vil_nav.commands.common_options import Model
from vil_nav.errors import ConfigError, SensorError
from vil_nav.geometry import Array
from vil_nav.inference.sessions import get_default_thread_count
from vil_nav.perception.cameras import Camera, Equirectangular, Pinhole
from vil_nav.perception.coverage import project_from_base
from vil_nav.perception.frames import CameraExtrinsics
from vil_nav.perception.image_io import check_equirectangular, check_plot_path, read_rgb
from vil_nav.semantics.encoder import ImageTextEncoder
from vil_nav.semantics.image_map import map_panorama, map_photograph
from vil_nav.semantics.semantic_map import Candidate
from vil_nav.visualization.labels import draw_label

MAX_QUERY_COUNT, MAX_QUERY_LENGTH = 200, 200
MIN_PRESENT_CONFIDENCE = 0.5
_MIN_IMAGE_SIDE_PX, _PLOT_SIDE_PX = 32, 1536
_GREEN, _GREY = (60, 220, 90), (170, 170, 170)


def main(
    rgb: Annotated[Path, typer.Option(help="A level, equirectangular image, or a photograph.")],
    query: Annotated[list[str], typer.Option(help="An object or a room. May be repeated.")],
    hfov: Annotated[
        float | None, typer.Option(help="A photograph's horizontal field of view, in degrees.")
    ] = None,
    model: Model = None,
    out: Annotated[Path, typer.Option(help="The output plot, a PNG file.")] = Path("locate.png"),
) -> dict[str, Any]:
    """Show where an image has each phrase. Bearings are degrees left of the image's middle."""
    phrases = _validate_queries(query)
    check_plot_path(out, rgb)
    if hfov is not None and not 1 <= hfov <= 170:
        raise ConfigError(f"--hfov is {hfov:g}.", "Give 1 to 170 degrees, or omit it for 360.")
    image = read_rgb(rgb)
    height, width = image.shape[:2]
    if min(height, width) < _MIN_IMAGE_SIDE_PX:
        raise SensorError(f"{rgb} is {width}x{height}.", f"Give {_MIN_IMAGE_SIDE_PX} px or more.")
    if hfov is None:
        check_equirectangular(rgb, image, "For a photograph, give --hfov.")
    encoder = ImageTextEncoder(model, get_default_thread_count())
    if hfov is None:
        camera: Camera = Equirectangular(width, height)
        semantic_map = map_panorama(encoder, image)
    else:
        camera = Pinhole.from_hfov(width, height, math.radians(hfov))
        semantic_map = map_photograph(encoder, image, camera)
    candidates = [semantic_map.find_candidates(phrase)[0] for phrase in phrases]
    plot_bgr = cv2.cvtColor(_draw_matches(image, camera, phrases, candidates), cv2.COLOR_RGB2BGR)
    write_atomically(out, cv2.imencode(".png", plot_bgr)[1].tobytes())
    return {"matches": list(map(describe_match, query, candidates)), "picture": out}


def describe_match(query: str, candidate: Candidate) -> dict[str, Any]:
    x, y, z = candidate.point.tolist()
    return {
        "query": query,
        "bearing_deg": round(math.degrees(math.atan2(y, x)), 1),
        "elevation_deg": round(math.degrees(math.atan2(z, math.hypot(x, y))), 1),
        "confidence": round(candidate.confidence, 3),
        "is_present": candidate.confidence >= MIN_PRESENT_CONFIDENCE,
    }


def _validate_queries(queries: list[str]) -> list[str]:
    """Return the phrases of `queries`, without articles."""
    if len(queries) > MAX_QUERY_COUNT:
        raise ConfigError(f"There are {len(queries)} queries.", f"Give up to {MAX_QUERY_COUNT}.")
    for query in queries:
        if len(query) > MAX_QUERY_LENGTH or not any(map(str.isalpha, query)):
            raise ConfigError(
                f"The query {query[:40]!r} has no word, or over {MAX_QUERY_LENGTH} characters.",
                'Name an object or a room, such as "red sofa".',
            )
    return [re.sub(r"^(the|an?|my) ", "", " ".join(query.lower().split())) for query in queries]


def _draw_matches(
    image: Array, camera: Camera, phrases: list[str], candidates: list[Candidate]
) -> Array:
    scale = _PLOT_SIDE_PX / max(camera.width, camera.height)
    size = math.ceil(camera.width * scale), math.ceil(camera.height * scale)
    plot, absent_count = cv2.resize(image, size, interpolation=cv2.INTER_AREA), 0
    for phrase, candidate in zip(phrases, candidates, strict=True):
        label = f"{phrase} {candidate.confidence:.0%}"
        if candidate.confidence < MIN_PRESENT_CONFIDENCE:
            absent_count += 1
            draw_label(plot, f"not found: {label}", (12, 28 * absent_count), _GREY)
            continue
        pixel = project_from_base(camera.with_size(*size), CameraExtrinsics(0.0), candidate.point)
        column, row = np.rint(pixel[:2]).astype(int).tolist()
        cv2.circle(plot, (column, row), 22, _GREEN, 3, cv2.LINE_AA)
        draw_label(plot, label, (max(min(column - 40, size[0] - 13 * len(label)), 0), row - 30))
    return plot
