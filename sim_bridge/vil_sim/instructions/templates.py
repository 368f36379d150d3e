"""Instruction templates. `|` separates alternatives; those after `||` are for val_unseen only."""

from functools import cache
from random import Random
from string import Formatter

from vil_sim.instructions import extended_templates
from vil_sim.instructions.typo_augmentation import add_typos
from vil_sim.procedural.semantic_classes import ObjectClass, RoomType

_TEMPLATES = {
    "go": "go | walk | go | walk | head | move | continue | proceed | drive | travel "
    "| keep going | walk on | keep walking | roll | advance || carry on | make your way | walk",
    "turn": "turn {side} | go {side} | take a {side} | make a {side} | turn to the {side} "
    "| turn to your {side} | head {side} | make a {side} turn | {go} to the {side} | face {side} "
    "| veer {side} | rotate {side} | take a {side} turn | swing {side} | turn {side} there "
    "| turn 90 degrees to the {side} | turn immediately {side} | turn sharply {side} "
    "| take a sharp {side} | pivot {side} | steer {side} | turn {side} and {go} forward "
    "| you should turn {side} | look to your {side} and go that way | curve to the {side} "
    "|| hang a {side} | bear {side} | turn towards your {side} | head off to the {side}",
    "turn_slightly": "turn slightly {side} | veer a little to the {side} | make a slight {side} "
    "| {go} forward and to the {side} | angle {side} || turn a bit to your {side} "
    "| bear slightly {side}",
    "turn_around": "turn around | turn back | spin around | make a u-turn | face the other way "
    "| turn 180 degrees | go back the other way | turn completely around | go behind you "
    "| turn all the way around | do a 180 | reverse your direction | head back the way you came "
    "| turn around and {go} forward | go the opposite way || turn yourself around "
    "| turn to face behind you | double back",
    "straight": "{go} straight | {go} forward | {go} straight ahead | {go} ahead | keep straight "
    "| {go} forwards | stay straight || {go} straight on | {go} directly ahead",
    "leave": "leave the {room} | exit the {room} | {go} out of the {room} "
    "| get out of the {room} | {go} through the door | {go} out the door "
    "| exit the {room} through the doorway | leave this {room} | {go} out of the {room} door "
    "| use the door to leave the {room} | from the {room}, {go} through the doorway "
    "| depart the {room} | exit | {go} outside the {room} | {go} to the doorway and leave "
    "| make for the exit of the {room} | come out of this {room} "
    "| you start in the {room}, so go out | {go} through the {room} door | head for the door "
    "|| step out of the {room} | take the door out of the {room} | leave the {room} by the door "
    "| find your way out of the {room}",
    "enter": "enter the {room} | {go} into the {room} | {go} in to the {room} "
    "| {go} to the {room} | {go} through the door into the {room} | {go} inside the {room} "
    "| get into the {room} | {go} until you reach the {room} | take the door to the {room} "
    "| pass into the {room} | you will arrive in the {room} | reach the {room} "
    "| go through the opening to the {room} | there is a {room}, go inside it "
    "| head for the {room} | {go} on to the {room} | {go} toward the {room} and go in "
    "|| step into the {room} | {go} through to the {room} "
    "| use the doorway that leads to the {room}",
    "enter_side": "turn {side} into the {room} | enter the {room} on your {side} "
    "| {go} into the {room} on the {side} | take a {side} into the {room} "
    "| make a {side} to enter the {room} | {go} through the door on the {side} into the {room} "
    "| at the {room}, turn {side} and go in | enter the {room} to the {side} "
    "| go {side} into the {room} | when you reach the {room} turn {side} "
    "| on your {side} is the {room}, enter it | take the {side} door, which opens on the {room} "
    "| you will see the {room} to your {side}, {go} inside "
    "| enter the {room} on your {side} hand side || step into the {room} that is on your {side} "
    "| hang a {side} into the {room} | the {room} will be on your {side}, go in",
    "enter_nth": "take the {nth} door on the {side} | enter the {nth} room on your {side} "
    "| turn {side} at the {nth} door | take the {nth} {side} "
    "| take the {nth} {side} into the {room} "
    "| {go} through the {nth} doorway on your {side} into the {room} "
    "| {go} into the {nth} door to the {side} "
    "| at the {nth} opening on the {side}, enter the {room} "
    "|| use the {nth} doorway to your {side} | step into the {room}, the {nth} door on the {side}",
    "enter_ahead": "enter the {room} ahead | {go} straight into the {room} "
    "| enter the {room} in front of you | {go} into the {room} straight ahead "
    "| {go} forward into the {room} | take the door ahead to the {room} "
    "|| step into the {room} facing you | {go} straight on into the {room}",
    "along": "{go} down the {room} | {go} along the {room} | follow the {room} | take the {room} "
    "| {go} up the {room} | {go} straight down the {room} | {go} through the {room} "
    "| keep to the {room} | {go} a little way down the {room} | remain on the {room} and {go} on "
    "|| stay in the {room} for a while | {go} further along the {room}",
    "cross": "cross the {room} | {go} across the {room} | {go} through the {room} "
    "| pass through the {room} | {go} straight through the {room} | {go} over the {room} "
    "| {go} all the way through the {room} | {go} to the far end of the {room} "
    "|| cut across the {room} | {go} to the other side of the {room}",
    "pass": "{go} past the {thing} | pass the {thing} | {go} by the {thing} "
    "| pass by the {thing} | {go} past the {thing} on your {side} "
    "| pass the {thing} on the {side} | keep the {thing} on your {side} "
    "| with the {thing} to your {side}, {go} forward "
    "| you should see the {thing} on the {side}, keep going "
    "| {go} until you are past the {thing} | leave the {thing} behind you "
    "| {go} around the {thing} | {go} alongside the {thing} || {go} beyond the {thing} "
    "| you will pass the {thing} on your {side} | get past the {thing}",
    "halt": "stop | wait | stand | stay | halt | finish | end | park | pause | remain "
    "| stop and wait | stop right | wait there || come to a stop | end up | wait for me "
    "| come to rest",
    "near": "by | near | next to | at | beside | in front of | close to | just before | right by "
    "| before || alongside | a step from | just by | facing",
    "stop": "{halt} {near} the {thing} | {halt} {near} the {thing} | {halt} {near} the {thing} "
    "| {go} to the {thing} and {halt} | stop when you reach the {thing} | {go} up to the {thing} "
    "| {go} towards the {thing} and {halt} there | stop once you are {near} the {thing} "
    "| approach the {thing} | your destination is the {thing} "
    "| find the {thing} and {halt} {near} it | that is where the {thing} is, {halt} "
    "| when you see the {thing}, {halt} {near} it | the route ends {near} the {thing} "
    "| {halt} as soon as you are at the {thing} | you should be {near} the {thing} "
    "|| {halt} {near} the {thing} | {halt} {near} the {thing} "
    "| {go} over to the {thing} and stay put | you are done when you get to the {thing}",
    "stop_inside": "{halt} inside | {halt} in the {room} | {halt} in the middle of the {room} "
    "| stop once you are in the {room} | {halt} in the center of the room "
    "|| {halt} within the {room} | you are done once inside the {room}",
    "goal": "{go} to the {thing} | find the {thing} | {halt} {near} the {thing} "
    "| take me to the {thing} | navigate to the {thing} "
    "| look for the {thing} and {halt} {near} it | please go to the {thing} "
    "| can you get to the {thing} | i need you {near} the {thing} | locate the {thing} "
    "| {go} to the {thing} and {halt} | search for the {thing} | the {thing} "
    "| meet me {near} the {thing} | show me the {thing} | your goal is the {thing} "
    "| where is the {thing} | could you {halt} {near} the {thing} for me "
    "| lead me to the {thing} | robot, go and find the {thing} | i want you to go to the {thing} "
    "| get to the {thing} please || {go} over to the {thing} | seek out the {thing} "
    "| bring me to where the {thing} is | i would like you to wait {near} the {thing}",
    "goal_room": "{go} to the {room} | find the {room} | {halt} in the {room} "
    "| take me to the {room} | navigate to the {room} | please go into the {room} "
    "| meet me in the {room} | look for the {room} and {halt} inside | enter the {room} "
    "| where is the {room} | lead me to the {room} | i want you to go to the {room} "
    "|| {go} over to the {room} | seek out the {room} | i would like you in the {room}",
    "thing_in_room": "{thing} in the {room} | {thing} in the {room} | {room} {thing} "
    "| {thing} inside the {room} | {thing} of the {room} | {room}'s {thing} "
    "| {thing} which stands in the {room} | {thing} located in the {room} "
    "|| {thing} that is in the {room} | {thing} over in the {room}",
    "thing_on_side": "{thing} on your {side} | {thing} on the {side} | {thing} to the {side} "
    "|| {thing} off to your {side}",
    "finish": "stop | wait | stop there | wait there | {go} a few steps | {go} forward a little "
    "|| stay put",
    "link": ". | . | . | , | and | and | , then | and then | . then | . next, | . now | , and "
    "| . afterwards, | . when you have done that, | . at that point, | . from here, | , next "
    "| then | . from there, || . | and | , and after that | . after that, | . once there,",
}

_NOUNS: dict[ObjectClass | RoomType, str] = {
    RoomType.HALLWAY: "hallway | hall | corridor | hallway | hall | passage",
    RoomType.LIVING_ROOM: "living room | living room | lounge | sitting room | family room "
    "| living area",
    RoomType.BEDROOM: "bedroom",
    RoomType.KITCHEN: "kitchen | kitchen | kitchen area",
    RoomType.DINING_ROOM: "dining room | dining room | dining area",
    RoomType.BATHROOM: "bathroom | bathroom | restroom | washroom",
    RoomType.OFFICE: "office | study | home office",
    RoomType.LAUNDRY_ROOM: "laundry room | utility room | laundry",
    ObjectClass.PAINTING: "painting | picture | artwork | picture on the wall",
    ObjectClass.SOFA: "sofa | couch | sofa | couch | settee",
    ObjectClass.ARMCHAIR: "armchair | armchair | easy chair | lounge chair",
    ObjectClass.COFFEE_TABLE: "coffee table | coffee table | low table",
    ObjectClass.TV: "tv | television | tv stand",
    ObjectClass.BOOKCASE: "bookcase | bookshelf | shelves | bookshelves",
    ObjectClass.FIREPLACE: "fireplace | fireplace | hearth",
    ObjectClass.PIANO: "piano",
    ObjectClass.BED: "bed",
    ObjectClass.DRESSER: "dresser | chest of drawers | drawers | sideboard",
    ObjectClass.WARDROBE: "wardrobe | closet | armoire",
    ObjectClass.DESK: "desk | desk | work desk",
    ObjectClass.DINING_TABLE: "dining table | table | dinner table | table and chairs",
    ObjectClass.FRIDGE: "fridge | refrigerator",
    ObjectClass.STOVE: "stove | oven | cooker",
    ObjectClass.COUNTER: "counter | countertop | worktop | cabinets",
    ObjectClass.TOILET: "toilet",
    ObjectClass.BATHTUB: "bathtub | tub | bath",
    ObjectClass.SINK: "sink | basin | washbasin",
    ObjectClass.WASHING_MACHINE: "washing machine | washer",
    ObjectClass.PLANT: "plant | potted plant | houseplant",
    ObjectClass.LAMP: "lamp | floor lamp | standing lamp",
}
NAMED_OBJECT_CLASSES = frozenset(
    category for category in _NOUNS if isinstance(category, ObjectClass)
)


@cache
def _parse_alternatives(entry: str, held_out: bool) -> list[str]:
    return [alternative.strip() for alternative in entry.split("||")[-held_out].split("|")]


@cache
def _list_nested_keys(template: str) -> list[str]:
    names = {name for _, name, _, _ in Formatter().parse(template)}
    return [name for name in ("go", "halt", "near", "opening", "other") if name in names]


class TemplateSet:
    """Samples phrases. `broad` adds the extended templates and typing errors."""

    def __init__(self, rng: Random, held_out: bool, broad: bool = False) -> None:
        self.rng, self._held_out, self._broad = rng, held_out, broad

    def sample_noun(self, category: ObjectClass | RoomType) -> str:
        noun = self.rng.choice(_parse_alternatives(_NOUNS[category], self._held_out))
        return (
            f"{self.generate_phrase('adjective')} {noun}"
            if self._broad and self.rng.random() < 0.06
            else noun
        )

    def generate_phrase(self, phrase_key: str, **fields: str) -> str:
        entry = _TEMPLATES.get(phrase_key)
        if self._broad and (entry is None or self.rng.random() < 0.55):
            entry = extended_templates.TEMPLATES.get(phrase_key, entry)
            fields["any_side"] = self.rng.choice(("left", "right"))
        template = self.rng.choice(_parse_alternatives(entry, self._held_out))
        return template.format(
            **fields, **{name: self.generate_phrase(name) for name in _list_nested_keys(template)}
        )

    def join_clauses(self, clauses: list[str]) -> str:
        text = clauses[0]
        for clause in clauses[1:]:
            connective = self.generate_phrase("link")
            text += f"{'' if connective[0] in '.,' else ' '}{connective} {clause}"
        text = ". ".join(sentence[0].upper() + sentence[1:] for sentence in text.split(". "))
        text += "." if self.rng.random() < 0.8 else ""
        return add_typos(text, self.rng) if self._broad else text
