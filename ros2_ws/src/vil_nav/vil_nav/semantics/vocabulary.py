"""The phrases against which a goal is contrasted. Goals are not limited to them.

The model's directory holds their embeddings: export it again after a change.
"""


def _split_phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


SURFACES = _split_phrases("wall, floor, ceiling, empty room, corner of a room, shadow")
OBJECTS = _split_phrases(
    """door, doorway, window, curtain, window blinds, staircase, railing, pillar, radiator, mirror,
    painting, poster, clock, light switch, ceiling light, lamp, floor lamp, fireplace, rug, sofa,
    armchair, chair, office chair, stool, bench, cushion, table, coffee table, dining table,
    side table, desk, kitchen counter, kitchen cabinet, cabinet, sideboard, chest of drawers,
    wardrobe, bookcase, shelf, nightstand, bed, bunk bed, television, computer monitor, laptop,
    printer, whiteboard, loudspeaker, piano, refrigerator, stove, oven, microwave, dishwasher,
    range hood, coffee maker, kettle, sink, toilet, bathtub, shower, towel, washing machine,
    potted plant, vase, trash can, basket, cardboard box, bag, books, bottle, dishes, clothes,
    shoes, toy, fan, person, dog, cat, bicycle, fire extinguisher, elevator, filing cabinet,
    cubicle partition, sign"""
)
ROOMS = _split_phrases(
    """hallway, living room, bedroom, kitchen, dining room, bathroom, office, laundry room, closet,
    garage, conference room, lobby, stairwell, balcony, gym, laboratory, storage room, cafeteria"""
)
COLOURS = _split_phrases(
    "red, orange, yellow, green, blue, purple, pink, brown, black, white, grey"
)
# Each colour's embedding is the mean over these objects.
COLOURED_OBJECTS = _split_phrases("sofa, chair, cabinet, door, box, bed")

# Where OBJECTS are typically found. One that is listed for no room may be anywhere.
_KITCHEN = "kitchen counter, refrigerator, microwave, dishwasher, coffee maker, sink, trash can"
OBJECTS_BY_ROOM = {
    room: _split_phrases(objects)
    for room, objects in {
        "hallway": "door, staircase, railing, shoes, mirror, elevator, sideboard",
        "living room": """sofa, armchair, coffee table, side table, television, fireplace, piano,
            bookcase, floor lamp, loudspeaker, cushion, potted plant, sideboard, rug""",
        "bedroom": """bed, bunk bed, wardrobe, chest of drawers, nightstand, clothes, toy, desk,
            bookcase, cushion""",
        "kitchen": f"""{_KITCHEN}, kitchen cabinet, stove, oven, range hood, kettle, dishes, bottle,
            washing machine, dining table""",
        "dining room": "dining table, sideboard, dishes, vase",
        "bathroom": "toilet, bathtub, shower, sink, towel, mirror, washing machine",
        "office": """desk, office chair, computer monitor, laptop, printer, filing cabinet,
            cubicle partition, bookcase, whiteboard, trash can""",
        "laundry room": "washing machine, basket, towel",
        "closet": "wardrobe, clothes, shoes",
        "garage": "bicycle",
        "conference room": "whiteboard, office chair, television",
        "lobby": "sofa, armchair, elevator, sign, potted plant",
        "stairwell": "staircase, railing",
        "storage room": "cardboard box",
        "cafeteria": f"{_KITCHEN}, dining table",
    }.items()
}
