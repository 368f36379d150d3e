"""Additional templates for training with `phrasing: broad`. No benchmark uses them."""

TEMPLATES = {
    "go": "walk | go | walk | go | walk | continue | head | continue walking | move | proceed",
    "turn": "turn {side} | turn {side} | go {side} | take a {side} | make a {side} "
    "| turn {side} and {go} straight | take a hard {side} | make an immediate {side} "
    "| go to your {side} | take the next {side} | turn {side} at the corner | stay to the {side} "
    "| go round the corner to the {side} | make a sharp {side} turn | follow it to the {side} "
    "| turn to face {side} | keep {side}",
    "turn_again": "turn {side} again | take another {side} | make another {side} "
    "| go {side} once more | {side} again",
    "turn_at": "turn {side} at the {thing} | at the {thing}, turn {side} "
    "| take a {side} after the {thing} | make a {side} just before the {thing} "
    "| when you get to the {thing}, go {side} | turn {side} towards the {thing} "
    "| once you pass the {thing}, turn {side} | turn {side} and {go} past the {thing} "
    "| go to the {side} of the {thing} | {go} around the {thing} to the {side} "
    "| {go} to the {thing} and turn {side} | turn {side} to face the {thing}",
    "turn_at_end": "at the end of the {room}, turn {side} | take a {side} at the end "
    "| {go} to the end of the {room} and go {side} | turn {side} when the {room} ends",
    "turn_out": "exit the {room} to the {side} | turn {side} out of the {room} "
    "| as you leave the {room}, turn {side} | once outside, go {side} "
    "| after exiting the {room}, take a {side} | turn {side} once you are through the door",
    "turn_slightly": "veer {side} | veer to the {side} | take a slight {side} "
    "| go diagonally to the {side} | keep slightly to your {side} | turn a little {side}",
    "turn_around": "turn around | turn around | turn right around | turn around 180 degrees "
    "| go the way that is behind you | turn so that your back is to the {other} "
    "| turn away from the {other}",
    "set_off": "face the {other} | start with the {other} behind you "
    "| with the {other} on your {any_side}, {go} forward | turn until you see the {other} "
    "| you are standing {near} the {other} | {go} away from the {other} "
    "| facing the {other}, start walking | begin at the {other}",
    "straight": "{go} straight | {go} forward | keep going straight | {go} in the same direction "
    "| do not turn, just {go} on | take a few steps forward | {go} straight for a few meters",
    "toward": "{go} towards the {thing} | {go} toward the {thing} | {go} to the {thing} "
    "| {go} straight until you reach the {thing} | {go} in the direction of the {thing} "
    "| aim for the {thing} ahead | you will see a {thing} in front of you",
    "leave": "exit the {room} | leave the {room} | {go} out of the {room} "
    "| {go} through the open door | {go} through the doorway {near} the {other} "
    "| exit the {room} by the door that is next to the {other} | {go} out through the archway",
    "enter": "{go} into the {room} | enter the {room} | {go} through the doorway "
    "| {go} through the {opening} | {go} through the {opening} into the {room} "
    "| {go} into the next room | enter the room with the {other} | {go} towards the {room} "
    "| {go} through the {opening} that leads to the {room} | {go} out into the {room}",
    "enter_side": "turn {side} into the {room} | turn {side} and enter the {room} "
    "| {go} through the {opening} on the {side} | take the {opening} to your {side} "
    "| turn {side} through the {opening} | {go} into the room on your {side} "
    "| enter the next {opening} on the {side} | the {room} is on your {side}",
    "enter_nth": "{nth} door on the {side} | take the {nth} {opening} on your {side} "
    "| turn into the {nth} room on the {side} | make your {nth} {side} "
    "| count the doors on your {side} and enter the {nth}",
    "enter_ahead": "{go} straight through the {opening} | {go} through the {opening} ahead of you "
    "| {go} into the room directly across | {go} across and into the {room} "
    "| enter the {room} at the end | go in the {opening} in front of you",
    "along": "{go} down the {room} | {go} down the {room} | {go} to the end of the {room} "
    "| {go} all the way down the {room} | {go} down the long {room} "
    "| {go} down the {room} past the {other} | follow the {room} to its end",
    "cross": "{go} through the {room} | {go} across the room | {go} across the floor "
    "| {go} past the {room} | {go} to the opposite side of the {room} "
    "| {go} through the {room} toward the {other}",
    "pass": "{go} past the {thing} | {go} past the {thing} | {go} straight past the {thing} "
    "| keep the {thing} on your {side} | keeping the {thing} to your {side}, {go} on "
    "| {go} between the {thing} and the {other} | {go} passed the {thing} | {go} along the {thing} "
    "| pass the {thing} and the {other} | the {thing} should be on your {side} "
    "| {go} behind the {thing} | ignore the {thing} on the {side} | {go} next to the {thing}",
    "stairs": "{go} {way} the {stairs} | go {way} the {stairs} | take the {stairs} {way} "
    "| {go} {way}stairs | {climb} the {stairs} | {go} all the way {way} the {stairs} "
    "| {go} to the {end} of the {stairs} | {go} {way} the flight of {stairs} "
    "| find the {stairs} and go {way}",
    "stairs_on": "{go} {way} the rest of the {stairs} | keep going {way} "
    "| take the next flight {way} | {go} {way} the remaining {stairs}",
    "to_stairs": "{go} to the {stairs} | {go} towards the {stairs} | approach the {stairs}",
    "turn_off_stairs": "at the {end} of the {stairs}, turn {side} | turn {side} at the {end} "
    "| once you are {way}stairs, go {side} | when you reach the {end}, take a {side}",
    "turn_on_landing": "turn {side} on the landing | at the landing go {side} | turn {side}",
    "stop_on_stairs": "{halt} on the {stairs} | {halt} halfway {way} | {halt} on the landing "
    "| {halt} on the third step | go {way} two steps and {halt} | {halt} part of the way {way} "
    "| {halt} a few steps from the {end} | {halt} in the middle of the {stairs}",
    "stop_by_stairs": "{halt} at the {end} of the {stairs} | {halt} at the {end} "
    "| {halt} on the {end} step | stop when you get to the {end} of the {stairs}",
    "stop_in_doorway": "{halt} in the doorway | {halt} at the entrance to the {room} "
    "| {halt} just inside the {opening} | {halt} in the {opening} of the {room} "
    "| stop as soon as you enter | {halt} at the threshold | {halt} right inside the {room}",
    "stop_before_door": "{halt} outside the {room} | {halt} in front of the {room} door "
    "| {halt} by the {opening} on the {side} | stop before you enter the {room} "
    "| {halt} at the {room} on your {side} | {halt} near the entrance of the {room}",
    "halt": "stop | wait | stop | wait | stop | wait | stand",
    "near": "by | near | next to | at | in front of | right next to | right in front of | behind",
    "stop": "{halt} {near} the {thing} | {halt} {near} the {thing} | {halt} {near} the {thing} "
    "| {halt} between the {thing} and the {other} | you will stop {near} the {thing} "
    "| stop once you reach the {thing} | {go} until you are {near} the {thing}, and wait",
    "stop_inside": "{halt} in the {room} | {halt} there | wait | stop | {halt} in that room "
    "| you have arrived | this is where you stop",
    "goal": "{thing} | go to {thing} | come to the {thing} | head for the {thing} and wait "
    "| i am {near} the {thing}, come here | go wait {near} the {thing}",
    "goal_room": "{room} | go to {room} | come to the {room} | go wait in the {room}",
    "finish": "wait | stop | wait here | that is all",
    "link": ". | . | . | . | and | and | and | , | , | , and | then | . then | , then",
    "opening": "door | doorway | door | doorway | open door | archway | double doors | opening "
    "| entrance | glass door | arch | entryway",
    "staircase": "stairs | stairs | stairs | steps | staircase | stairway",
    # Generated homes lack these. Human instructions name them, so the policy must tolerate them.
    "other": "mirror | railing | chairs | table | bench | window | rug | pillar | vase | statue "
    "| clock | bar | stools | island | cabinet | shelf | curtains | column | wall | photos "
    "| door | doors | shower | pool | sculpture | banister | ottoman | chandelier | side table "
    "| stairs | coat rack | radiator | pool table | treadmill | flowers | carpet | chair | mat",
    "other_room": "room | room | next room | closet | foyer | entryway | patio | porch | balcony "
    "| pantry | gym | garage | lobby | den | library | sitting area | master bedroom | landing",
    "adjective": "large | small | big | little | long | round | wooden | tall | open | old | nice",
}
