"""An encoder that recognises saturated colours, so that tests of the search need no backbone."""

import cv2
import numpy as np

from vil_nav.semantics.encoder import EMBEDDING_SIZE, PATCH_GRID_SIZE
from vil_nav.semantics.vocabulary import COLOURS, OBJECTS, ROOMS, SURFACES

GROUPS = {"surfaces": SURFACES, "objects": OBJECTS, "rooms": ROOMS, "colours": COLOURS}
NAMES = [name for names in GROUPS.values() for name in names]
# What a red, a green and a blue patch show.
NAME_BY_CHANNEL = ("sofa", "bedroom", "refrigerator")


def embed_name(name):
    return np.eye(1, EMBEDDING_SIZE, NAMES.index(name), np.float32)[0]


class ColourEncoder:
    def __init__(self):
        self.vocabulary = {
            group: np.stack(list(map(embed_name, names))) for group, names in GROUPS.items()
        }
        self.encode_phrase, self.image_count = embed_name, 0

    def encode_image(self, rgb):
        self.image_count += 1
        patches = cv2.resize(rgb, (PATCH_GRID_SIZE,) * 2, interpolation=cv2.INTER_AREA)
        patches = patches.reshape(-1, 3).astype(float)
        is_saturated = patches.max(axis=1) > 0.6 * patches.sum(axis=1)
        names = np.where(is_saturated, np.take(NAME_BY_CHANNEL, patches.argmax(axis=1)), "wall")
        return 0.1 * np.stack(list(map(embed_name, names)))
