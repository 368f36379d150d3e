"""Text on photographs."""

import cv2

from vil_nav.geometry import Array


def draw_label(
    image: Array, text: str, pixel: tuple[int, int], colour: tuple[int, ...] = (255, 255, 255)
) -> None:
    """Draw `text` with a black outline. `pixel` is its lower left corner."""
    # A thicker stroke would select a bolder font, whose letters are wider.
    for dx, dy in ((-1, -1), (-1, 1), (1, -1), (1, 1), (0, 0)):
        origin, stroke_colour = (pixel[0] + dx, pixel[1] + dy), (0, 0, 0) if dx else colour
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.7, stroke_colour)
