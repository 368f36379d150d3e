"""Room types and object classes. Their order defines the label indices of trained weights."""

from enum import Enum, auto


class RoomType(Enum):
    HALLWAY = auto()
    LIVING_ROOM = auto()
    BEDROOM = auto()
    KITCHEN = auto()
    DINING_ROOM = auto()
    BATHROOM = auto()
    OFFICE = auto()
    LAUNDRY_ROOM = auto()


class ObjectClass(Enum):
    WALL = auto()
    FLOOR = auto()
    CEILING = auto()
    DOOR_FRAME = auto()
    WINDOW = auto()
    PAINTING = auto()
    RUG = auto()
    SOFA = auto()
    ARMCHAIR = auto()
    COFFEE_TABLE = auto()
    TV = auto()
    BOOKCASE = auto()
    FIREPLACE = auto()
    PIANO = auto()
    BED = auto()
    DRESSER = auto()
    WARDROBE = auto()
    DESK = auto()
    CHAIR = auto()
    DINING_TABLE = auto()
    FRIDGE = auto()
    STOVE = auto()
    COUNTER = auto()
    TOILET = auto()
    BATHTUB = auto()
    SINK = auto()
    WASHING_MACHINE = auto()
    PLANT = auto()
    LAMP = auto()


OBJECT_LABELS = {object_class: label for label, object_class in enumerate(ObjectClass)}
ROOM_LABELS = {room_type: label for label, room_type in enumerate(RoomType)}
