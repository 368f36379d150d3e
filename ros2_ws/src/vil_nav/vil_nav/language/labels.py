"""The three labels that the tagger gives each word. Their values index its outputs."""

from enum import IntEnum


class ClauseKind(IntEnum):
    CONTEXT = 0  # "I am in the kitchen": asks for nothing.
    UNSUPPORTED = 1  # "bring me a cup"
    FOREIGN = 2  # "ve a la cocina"
    GO_TO = 3  # "go to the kitchen", or without a goal "go there"
    FIND = 4  # "look for my keys"
    ARRIVE = 5  # "wait by the sofa"
    ROUTE = 6  # "take the second door on the left"
    CUE = 7  # "you will see a piano": part of a route, but no motion by itself.
    HALT = 8  # "and wait there"
    MOVE = 9  # "back up half a metre"
    TURN = 10  # "turn left"
    RETURN = 11  # "go back to where you started"
    SAVE_LOCATION = 12  # "remember this place as the dock"
    AVOID = 13  # "stay out of the bedroom"
    APPROACH = 14  # "turn left into the kitchen": part of a route that ends at its last goal.


class Boundary(IntEnum):
    INSIDE = 0
    START = 1
    EARLIER = 2  # Starts a clause that is executed before the previous one: "but first ...".
    CORRECTION = 3  # Replaces the previous clause: "no, the kitchen". A HALT cancels them all.
    ALTERNATIVE = 4  # Would do as well as the previous clause: "or the armchair".


class Role(IntEnum):
    """In "the red bin by the desk", "red bin" is OBJECT, "by the" is LINK and "desk" is ANCHOR."""

    NONE = 0
    LINK = 1
    OBJECT = 2
    ROOM = 3
    ANCHOR = 4


LABEL_COUNTS = (len(ClauseKind), len(Boundary), len(Role))
