"""Grammar rules for the clauses that the robot can follow. Each `ClauseKind` has a rule."""

RULES = {
    "go": """go|go|go|go|walk|walk|walk|head|move|drive|proceed|continue|travel|roll|advance|come
    |(keep going|keep walking|walk on|carry on|make your way|continue walking|step|navigate|run
    |hurry|scoot|wander|get|cruise|steer|work your way|go on|head on|press on|trundle|stroll)""",
    "manner": """|||||||||||
    |(slowly|quickly|carefully|directly|straight|over|back|on|right|gently)""",
    "halt_verb": """stop|stop|stop|stop|wait|wait|wait|stand
    |(stay|halt|park|finish|end|pause|remain)
    |(come to a stop|come to a halt|come to rest|end up|wait for me|stop and wait)|(come to a stop
    |come to rest|end up|wait for me|wait there|stop there|pull up|settle|hang out|hold position
    |stop walking|take up position)|((position|park|station|place|put) yourself|you (will|should)
    (stop|end|wait)|stand and wait)""",
    "near": """by|near|next to|at|at|beside|in front of|in front of
    |(facing|alongside|a step from|just by|close to)
    |(facing|alongside|a step from|just before|right by|before)|(behind|opposite|right next to|under
    |on|just past|to the {side} of|directly in front of|{distance} from|across from|just short of
    |right at|adjacent to|just {side} of|somewhere near|outside)""",
    "to": "to|to|to|to|to|to|towards|toward|over to|up to|(near|next to|close to|in front of|by)",
    "go_to": """{go} {manner} {to} {goal}|{go} {manner} {to} {goal}|{go} {to} {goal}|go to {goal}
    |go to {goal}|{go} {manner} (to|into|in|inside|in to|through to) {room_goal}
    |(enter|visit|reach|get into|step into|pop into|swing by|drop by|pass into) {room_goal}
    |(approach|reach|visit|head for|make for|aim for|get close to|get closer to) {goal}
    |(take|lead|guide|bring|escort|walk|show|get|drive) (me|us|{person}) (to|over to) {goal}
    |(return|go back|come back|head back|get back|drive back) to {goal}|{indirect_go_to}
    |{indirect_go_to}|{indirect_go_to}
    |(go|head|drive|walk|move|navigate|come) to ({goal}|{goal}|the {door:object})""",
    "door": "door|door|door|doors|front door|doorway",
    "indirect_go_to": """(meet|join|see) (me|us) ((at|by|near) {object_goal}|in {room_goal})|(i need
    you|i want you|i would like you|you are needed|we need you|you should be|be) ({near}
    {object_goal}|in {room_goal})|(off|over|on|onward|back|off you go|down) to {goal}
    |(your|the) (next|new|||) (goal|destination|target|stop) is {goal}|to {goal}
    |(destination|goal|target|next stop) (:|) {goal}|(get|take|move) yourself (over|) to {goal}
    |(set a course|set off|plot a course|make a beeline|set out|leave) for {goal}
    |(report|relocate|dash|zip|nip|pop over|rush|mosey over|hop over|race|shuffle) to {goal}
    |(find|make) (your|a|the) way to {goal}|show (me|us) the way to {goal}|goto {goal}
    |(bring|take) me to where {goal} is|{go} to where {goal} is|{go} to {name:object}
    |(i want|i'd like|i need|we have) to (go|get) to {goal} (,|) (lead the way|take me there)
    |(how about|what about|would you mind|do you mind|try|start) (going|heading|driving) to {goal}
    |{go} (and|) (stand|wait|park|stay) ({near} {object_goal}|in {room_goal})
    |{go} until you (reach|get to|are at|see|find) {goal}|you will arrive in {room_goal}
    |{go} (to|into) {room_goal} from {area:none}|from {area:none} (,|) {go} to {goal}
    |{go} (behind|beside|under|in front of|next to|to the {side} of|around to) {object_goal}
    |{goal} is (where i want you|where you should go|your destination|your goal)
    |(come|come over) (here|) (to|into) {goal}
    |{go} to the [{generic_room:room} (with|that has) (the|a) {object:anchor}]
    |(plan a path|navigate yourself|make a trip|pay a visit) to {goal}
    |(head|go|come|get|walk) (on|) (over|down|up|out|along|round|across) to {goal}
    |(make it|get going|get moving|be on your way) to {goal}|(i would like you|i want you|i need you
    |we want you) (in {room_goal}|over (at|by) {object_goal})
    |(accompany|direct|usher|point|see) (me|us|{person}) to {goal}
    |(time to head|you're going|you are to go|you'll be going) to {goal}
    |(send|move|drive|navigate) the robot to {goal}|(go|get|come) (closer|nearer) to {object_goal}
    |(pull up|sidle up|cosy up|line up) to {object_goal}
    |(take a (trip|walk|stroll|ride)|do a run|go for a (walk|drive)) to {goal}
    |(venture|journey|saunter|amble|march|glide|wheel|jog|crawl|motor|transit) (over|) to {goal}
    |(head|go|come) (to|into) {room_goal} (instead|again|next|first|for a moment|and no further)""",
    "generic_room": "room",
    "bare_goal": "the {object_phrase}|the {room:room}|{room:room}|{furniture:object}",
    "next_goal": "{plain_goal}|{plain_goal}|{goal}|to {goal}|(in|into|on to) {room_goal}",
    "sought": "{object_goal}|{object_goal}|{room_goal}|(my|the|a|some) {small_object:object}",
    "find": """(find|find|locate|look for|search for) {sought}|(find|look for|search for) {sought}
    |(seek out|seek|hunt for|track down|look around for|scout for|spot|hunt down|try to find|go find
    |go and find|go look for|help me find|help me look for|have a look for|show me|discover|find me
    |see if you can find|explore until you find|go looking for|go around and find) {sought}
    |(where is|where's|where are|do you know where i can find|where can i find) {sought}
    |(show me|find out|find|figure out) where {sought} (is|are)|i am looking for {sought}|(search
    |scan|explore|check|look in|look around|search in|look through|comb) (the|my) {room:anchor} for
    (the|a|my) {object:object}|in the {room:anchor} (,|) (find|look for) the {object:object}
    |(find|get) me (the way|a way|a route) to {goal}|(find me|find us|locate for me) {sought}
    |(see|check) (where|if you can locate) {sought} (is|)|(i need you to find|i'd like to find|let's
    find|we need to find|help us locate|do a search for|sniff out|keep looking for|go hunting for)
    {sought}|(can|could) you (show|tell) me where {sought} (is|are)
    |(look|search|hunt) (everywhere|around|the house|all over) for {sought}""",
    "arrive": """{halt_verb} {near} {object_goal}|{halt_verb} {near} {object_goal}
    |{halt_verb} {near} {object_goal}|{halt_verb} (in|in|inside|just inside|within) {room_goal}
    |{halt_verb} (when|once|as soon as|after) you (reach|get to|are at|see|arrive at|are in) {goal}
    |({halt_verb} (when|once) you are {near} {object_goal}|that is where {object_goal} is|when you
    (see|reach|get to) {goal} (,|) {halt_verb} (there|{near} it|)|(the route|the path|your trip|it)
    ends {near} {object_goal}|that's where you find {goal}|you (are done|have arrived|are there|are
    finished) (when you get to|once inside|at) {goal}|{halt_verb} between the [{object:object} and
    the {object:anchor}]|{halt_verb} in the {room:anchor} (,|) {near} the {object:object}
    |{halt_verb} (on|at) the [(top|bottom|foot) of the {stairs:object}]|(stopping|waiting|ending
    |finishing) {near} {object_goal}|{halt_verb} (by|at|next to) {object_goal} (facing|looking at)
    {thing:none}|{halt_verb} (by|near|at) {room_goal})|{halt_verb} {near} {object_goal}
    |you (are done|can stop|are finished) (when you get to|once inside|once you reach) {goal}""",
    "refer": """(go|come|head|drive|walk|get|move) (over|) (there|here|to it|to them|to me)
    |(take|lead|bring|guide) me (there|to it|to them)|(find|locate|look for|approach) (it|them)
    |(come|go) (and|) find (me|it)|meet me (there|here)|come over|join me|come|go (in|inside)
    |enter it|show me (where|)|help me find (it|them|one)|find one
    |(that's|that is) where (i want you|you should go|you need to be)|get over (here|there)
    |(go|come) (over|) (here|there)|(go|walk) up to it|(go|head) (toward|towards) it
    |(come here|go there|come here|go there)|(find|locate) it|lead the way""",
    "halt": """{halt_verb}|{halt_verb} (there|here|right there|inside|immediately|for me)|stop|wait
    |wait there|{halt_verb} {near} (it|them)|stay put|face it|that is all|you have arrived
    |(stop|wait) (when|once) you (get there|arrive|see it|are inside|find it)|you are done
    |(this|that) is (where you stop|your destination|the end point)|wait for (me|further orders)
    |(wait|stay) (there|) until i (come|arrive|call)|stop (once|when) (inside|there)
    |{halt_verb} {near} (it|them)|{halt_verb} (just|right) inside|stay put
    |(stay|wait) there (a while|for now)""",
    "stairs": "stairs|stairs|stairs|steps|staircase|stairway|flight of stairs|set of steps",
    "nth": "first|second|third|next|last|fourth|far|nearest|2nd|leftmost|furthest|middle|other",
    "at_side": "(on|to) (the|your) {side} (||||hand side|side)|(straight|directly|) ahead",
    "route": """{passing}|{passing}|{leaving}|{leaving}|{crossing}|{crossing}|{turning}|{turning}
    |{entering}|{climbing}|{wandering}""",
    "passing": """{go} (straight|||) (past|past|passed|by|beyond|around|along|alongside) {landmark}
    (|||{at_side}|and {thing})|(pass|pass by|go round|get past|skirt|circle) {thing} (|{at_side})
    |{go} between {thing} and {thing}|{go} (to the|on the|around the) {side} (side|) of {thing}
    |{go} (away from|under|over|across|behind) {thing}|{go} until you (are past|pass) {thing}
    |(with|keeping) {thing} (on|to) your {side} (,|) {go} (forward|on|straight)
    |(passing|going past|walking past|after passing|once you pass|once past) {landmark}
    |leave {thing} behind (you|)|follow the (wall|railing|carpet|path|counter) (|to the {side})
    |{go} (past|by) the ({word} {word}|{word}|sign that says \" {word} \")""",
    "leaving": """(exit|leave|exit|leave|depart|get out of|step out of|come out of) ({area}|this
    {common_room}|this room) (|||(through|by|via|using) the {opening} (|{at_side})|to the {side})
    |{go} out (of|of|) ({area}|the {opening})|{go} (out|outside|indoors|outdoors|back inside)|exit
    |(use|take) the {opening} (to leave|out of) {area}|(head|make) for the (door|exit) (|of {area})
    |(find your way|{go} straight) out of {area}|(after|upon) (leaving|exiting|entering) {area}
    |from {area} (,|) {go} through the {opening}|{go} to the doorway and leave""",
    "crossing": """{go} (straight|||all the way) (through|across|down|along|up) {area}
    |(cross|follow|take|traverse|cut across|pass through|keep to|stay on) {area}
    |{go} (straight||) (through|thru|out|in) the ({nth}||) {opening} (||{at_side}|{near} {thing})
    |{go} to the (end|far end|other side|opposite side|other end) of ({area}|the hall)
    |follow the (corridor|hall|passage) (to (its|the) end|round|as it (bends|curves) {side})
    |{go} (down|through|across) {area} past {thing}|enter the {opening}
    |(stay|remain) in {area} (for a while|and keep going)|{go} further (along|down) {area}""",
    "turning": """{bare_turn} (at|after|before|past|by|around|just after) {landmark}
    |(at|after|past|when you reach|once you get to|once in|as you leave) {landmark} (,|) {bare_turn}
    |(take|make) (the|your) {nth} {side}|{bare_turn} at the (end|corner|top|bottom|junction)
    |at the (end|top|bottom) of the (hall|corridor|{stairs}) (,|) {bare_turn}
    |{bare_turn} (out of|down|through|along) ({area}|the {opening})|{go} (round|around) the corner
    |{bare_turn} (where|when) the (corridor|hall) (ends|opens up)
    |turn (away from|towards|to face|your back to) {thing}|turn (until|so) you (see|face) {thing}
    |(turn|go|walk) (so|until) {thing} is (on your {side}|behind you|in front of you)
    |{bare_turn} at the {nth} {opening}|(keep|stay|stick) (to the|) {side}""",
    "climbing": """{go} (all the way|||halfway) (up|down) (the|the rest of the|{count}) {stairs}
    |(climb|descend|ascend|take) the {stairs} (|up|down|{at_side}|to the (top|bottom|landing))
    |{go} (upstairs|downstairs)|{go} (up|down) (to the next floor|one level|the next flight)""",
    "wandering": """{go} to the (end|far wall|corner|landing|top|bottom|next room|other side)
    |{go} (to|towards|toward) the ({nth}|) {opening} {at_side}|{go} (in|on) (that|the same) way
    |{go} {distance} (into|past|down|towards|along) {landmark}|{go} (all the way|as far as you can)
    |{go} (forward|straight) until you (hit|reach) (the wall|the end|a junction|a dead end)""",
    "route_end": """{halt_verb} (in|at|just inside|by|in front of|before|just outside) the ({nth}||
    |) {opening} (||{at_side}|(of|to) {area:none})
    |{halt_verb} (just|right|) outside (of|) {area:none}
    |{halt_verb} (at|on|near) the (top|bottom|end|landing|corner|{nth} step|end of the hall)
    |{halt_verb} (before|without) (entering|you enter|going into) {area:none}
    |{halt_verb} (halfway|part way|{count} steps) (up|down|in|along) (|the {stairs}|the hall)
    |{halt_verb} in the (middle of the|center of the|next|{nth}|) room (|{at_side})
    |{halt_verb} on the {nth} (step|stair) from the (top|bottom)""",
    "cue": """you (will|should|can|'ll) (see|pass|notice|find|be facing) (a|the) {object} (
    |{at_side})|(there is|there will be|there's) (a {object}|a {opening}|a {room}) {at_side}
    |{landmark} (will be|should be|is) ({at_side}|behind you|in front of you)
    |(keep|keeping|with|leaving) {landmark} (on your {side}|to your {side}|behind you)
    |(face|facing|look towards|looking at|stand facing|start facing|ignore) {landmark}
    |(start|begin|you start|you are|starting|you are standing) (at|in|by|near) {landmark}
    |(once|when|after) you (are|get) (there|outside|inside|through|upstairs|at the (top|bottom))
    |(once|when|after) you (reach|get to|enter|see|come to|are in) {landmark}
    |(it|this|the room) (has|is the one with|contains) (a|two) {object}|do not turn (|{side})
    |(stand|start) with {thing} (behind you|on your {side})|look (outside|ahead|out the window)
    |(once|when|after) you (are|get) (clear of|past|next to|level with) {thing}
    |(it|the door|the sign) (says|is marked|is labelled) (\" {word} \"|{word})
    |(you|you'll|you will) (be|end up|now be) (in|facing|looking at) {landmark}""",
    "open_door": "open the {opening} (|{at_side}) (and|,) {go} (through|in|out|inside|outside)",
    "count": "two|three|four|five|six|ten|2|3|4|5|8|a few|a couple of|several",
    "number": """1|2|3|4|5|10|20|30|50|75|100|0.5|1.5|2.5|0.25|one|two|three|four|five|six|eight|ten
    |twenty|fifty|forty five|one and a half|two point five|a couple of|a few|a hundred|1/2|12""",
    "unit": """m|m|meters|metres|meters|metres|meter|metre|cm|centimeters|centimetres|feet|foot|ft
    |inches|steps|steps|paces|yards|mm|(km|miles)""",
    "roughly": "|||||||about|roughly|exactly|around|another|just|approximately|almost",
    "distance": """{roughly} {number} {unit}|{roughly} {number} {unit}|{number} {unit}
    |(half a|a|one|a quarter of a) (metre|meter|foot|step|yard)|(2m|1m|50cm|3ft|1.5m|30cm)""",
    "little": "a (little|bit|little bit|tad|touch|smidge|little more|bit further)|slightly",
    "direction": """forward|forward|forwards|ahead|straight|straight ahead|straight on|back|backward
    |backwards|in reverse|{side}|to (the|your) {side}|sideways to the {side}""",
    "move_verb": """move|move|move|go|go|drive|walk|roll|step|{go}
    |(inch|creep|edge|scoot|shift|slide|nudge|shuffle|ease|pull|budge)""",
    "move": """{move_verb} {direction} (|||by|for) {distance}|{move_verb} {distance} {direction}
    |{move_verb} {direction} (||by|for) {distance}
    |{move_verb} ({direction} {little}|{little} {direction})
    |(back up|reverse|back off|back away|advance|retreat) (|{little}|(|by) {distance})
    |{go} (|directly) (forward|forwards|straight|ahead|straight ahead|straight on|backwards)
    |({direction} {distance}|{distance} {direction}|{move_verb} {distance}|move (back|backward)|take
    (a|one|{count}) (|small|big) (step|steps) (|{direction})|(keep|stay) straight|(move|shift|slide
    |step|scoot) (over|) (to the|to your|) {side}|(sidestep|strafe) {side}|come (closer|forward)
    {little}|(forward|back|backwards) (|{little})|step back)
    |{move_verb} (|straight) {distance} (|{direction})
    |(give me some (room|space) ,|) (back|move back|scoot back) (up|) {little}""",
    "angle": """{roughly} (90|90|45|180|30|60|15|10|120|270|360|20|ninety|forty five|thirty|sixty
    |one hundred and eighty|twenty|135|22.5) (degrees|degrees|degrees|deg|°|degree|)
    |(1|1.57|0.5) (rad|radians)|a (quarter|half|full) (turn|circle)""",
    "turn_verb": "turn|turn|turn|turn|rotate|rotate|spin|pivot|swivel|swing|veer|steer|yaw|twist",
    "turn_side": """{side}|{side}|to (the|your) {side}|towards (the|your) {side}
    |(clockwise|counterclockwise|anticlockwise|counter-clockwise|anti clockwise)""",
    "bare_turn": """turn {side}|turn {side}|turn {side}|turn to (the|your) {side}|(go|head) {side}
    |(take|make|hang) (a|a|another|an immediate|a sharp|a hard|a slight|a quick) {side} (||turn)
    |(veer|bear|swing|pivot|steer|curve|angle|rotate|face|head off|walk) (|to the) {side}
    |turn (sharply|slightly|immediately|hard) {side}""",
    "turn": """{bare_turn} (||||again|there|here)|{bare_turn}|{turn_around}|{turn_around}
    |{turn_verb} {turn_side} (|by|through) {angle}|{turn_verb} (|by) {angle} (|{turn_side})
    |{turn_verb} {angle} {turn_side}|{turn_verb} ({little} {turn_side}|{turn_side} (|{little}))
    |({side} {angle}|{angle} {turn_side}|{side} turn|look (to your|to the|) {side}|{side} again
    |(make|do) a (quarter|half|90 degree|45 degree|full) turn (|{turn_side}))
    |{turn_verb} {turn_side} (|by) {angle}|turn {little} to (your|the) {side}
    |turn towards your {side}
    |{side}""",
    "turn_around": """(turn|turn|spin|swing|rotate) (|||yourself|completely|all the way|right)
    (around|around|round)|turn around (|180 degrees)|(make|do) a (u-turn|u turn|180|360|full spin)
    |(about face|about turn|turn back|face the (other|opposite) (way|direction)|look behind you
    |reverse (your|) direction|turn to face behind you|spin in (place|a circle) once)""",
    "reversal": """(go|head|walk) (back|) the (other|opposite) way|double back|go behind you
    |(head|go|walk) back the way you came|look to your {side} and go that way""",
    "origin": """(the|your) (start|starting (point|position|place|spot)|beginning|origin|(original
    |initial|first) (position|spot|location|place))|start|square one
    |where you (started|began|came from|were|were before|set off|started from|were at first)""",
    "return": """(go|come|head|drive|get|walk|move|make your way|navigate) back to {origin}
    |(return|go|back) to {origin}|(come|go|head|get|come on|come right|come straight) back|return
    |(come back|return) (here|to me|to this spot|again)|(go|return|head) (back|) home
    |(retrace your (steps|path)|backtrack|go back where you (came from|started|were))
    |(take me|bring me|lead me|find your way) back (|to {origin})
    |(return|go back|head back) to (base|your starting point|where you began)""",
    "here": """this (place|spot|location|position|point|room|area|corner)|here|this
    |(the|your) current (location|position|spot|pose)|where you are (now|standing|)|it""",
    "new_name": """(the|the|my|||) {name:object}|\" {name:object} \"""",
    "save_location": """(remember|save|mark|store|record|label|tag|bookmark|memorize|note|register
    |set|log|pin) {here} as {new_name}|(remember|save|mark) {here} as {new_name}
    |(call|name|label|let's call|we'll call) {here} {new_name}
    |(remember|note|keep in mind) (that|:|,|) (this|this place|this spot|here) is {new_name}
    |(this (place|spot|location|room) is (called|named)|from now on this is) {new_name}
    |(save|add|create|drop) a (waypoint|location|marker) (here|) (called|named) {new_name}
    |this is {new_name} (,|.|) (remember|save) (it|that)|(remember|memorize|save) (where you are
    |this place|this spot) (,|.|and) (call|name) it {new_name}|(make|let) {here} (be|) {new_name}
    |(save|remember|store|mark) {here} under the name {new_name}""",
    "avoided": """{plain_goal}|{plain_goal}|{plain_goal}|(my|the|any) {room:room}|{goal}
    |{plain_goal} (and|or|nor|,) {plain_goal}|the {hazard:object}""",
    "hazard": "wet floor|carpet|rug|stairs|puddle|cables|spill|broken glass|toys|mat|paint|steps",
    "do_not": """don't|don't|do not|do not|dont|never|you (must not|mustn't|shouldn't|can't|may not)
    |(try|be sure|be careful|remember) not to|make sure you don't|i don't want you to
    |you are not allowed to|under no circumstances|whatever you do , don't|i'd rather you didn't
    |i would prefer you not to|you are forbidden to|there's no need to|you don't have to
    |you'd better not|do not ever|on no account|please don't|you cannot""",
    "avoid": """{do_not} ({go} (into|in|through|near|to|across|over|on|inside|by|up)|enter)
    {avoided}|{do_not} (go (into|in|through|near|to)|enter|cross|use|touch|disturb|set foot in|pass
    through|cut through|bump into|hit|take|approach) {avoided}
    |(avoid|avoid|skip|bypass|dodge) {avoided}
    |(stay|keep) (well||) (out of|away from|off|clear of) {avoided}|steer clear of {avoided}
    |({plain_goal} is (off limits|out of bounds|forbidden|a no-go area|not allowed|to be avoided)
    |(mind|watch out for|beware of|no going into|no entering) {avoided}|give {plain_goal} a wide
    berth|avoid (going (through|into|near)|entering) {avoided})
    |(refrain from|no) (entering|going (into|near|through)) {avoided}|leave {plain_goal} (alone|out)
    |(go|drive|steer) around {plain_goal} , not (through|over) it|{plain_goal} is (closed|wet|being
    cleaned|occupied) (,|so|, so) (stay out|avoid it|keep out|don't go (in|there|in there)|keep off
    it)|keep your distance from {avoided}""",
    "while_avoiding": """(avoiding|while avoiding|but avoid|and avoid) {avoided}|without (entering
    |crossing|using|touching|(going|passing|driving) (through|into|near|over)) {avoided}
    |(staying|keeping|but stay|but keep) (out of|away from|off|clear of) {avoided}
    |(but|,|) not (through|via|across|by way of) {avoided}
    |(but|and) (don't|do not|never) (go (through|into|near)|enter|cross) {avoided}""",
    "earlier_goal": """(but first|but before that) (go to|visit|stop by|) {plain_goal}
    |after (going to|visiting|you visit|you have been to|you go to|stopping at) {plain_goal}
    |(via|by way of) {plain_goal}|but (go to|visit) {plain_goal} first""",
    "either_goal": "({go} to|find|wait by) either {plain_goal}|either (go to|find) {plain_goal}",
    "correction": """(,|,|.|.|-|!|...|) (no|no|no wait|wait no|no no|sorry|no sorry|i mean|i meant
    |sorry i mean|no i mean|actually|actually no|no actually|or rather|scratch that|make that
    |correction|oops|on second thought|on second thoughts|change of plan|i changed my mind|er no
    |forget that|never mind|cancel that|wait|hold on|hang on|better yet|not that|ignore that
    |instead|my mistake|um i mean|hmm no|you know what|that's wrong|nope) (,|,|,|.|-|)""",
    "retraction": """(actually|no|wait|on second thought|on second thoughts|oh|sorry|no wait|hmm
    |hold on|i changed my mind|you know what) (,|) (don't|do not|no|stay here|stay where you are
    |don't move|don't go|stop|forget it|never mind|cancel|don't bother|not now|not yet|skip it
    |don't do that|stay put|wait here|leave it)|(never mind|forget it|forget that|cancel that
    |scratch that|ignore that|just kidding|disregard that|abort|cancel|i take that back
    |no need|no don't)""",
    "disjunction": "or|or|, or|or else|or maybe",
    "comma": ",|",
    "later_goal": "before (going to|you go to|heading to|you visit|visiting) {plain_goal}",
    "first_goal": """(after|once|when) you (have visited|have been to|'ve reached) {plain_goal}
    |after (visiting|going to|reaching) {plain_goal}|(start|begin) (with|by going to) {plain_goal}
    |(first|first ,) {plain_goal}|{plain_goal} first""",
    "prefix": """please|please|please|can you|could you|would you|robot|robot ,
    |(could|can|will) you please|(i want|i need|i'd like|i would like) you to
    |(hey|ok|okay|hi|hello) (robot|) (,|)|now|(kindly|just|you should|you need to|you can|you must
    |let's|time to|go ahead and|try to|um|uh|why don't you|do you think you could|may you|be a dear
    and|do me a favour and|sorry|alright|it would be great if you could|i was wondering if you could
    |your task is to|quickly|so|pls|carefully|slowly|excuse me ,|when you are ready ,|if you can ,
    |robot please|actually|buddy ,|are you able to|you have to|make sure you|don't forget to|if you
    don't mind|first)|sorry (,|) (may|can|could) you|(robot|hey) (,|) (could|can|would) you
    |(next|then|and|now) (,|)|how about you|go on ,|come on ,|(right|well|okay) ,|no ,|wait ,
    |never mind ,""",
    "suffix": """please|please|, please|now|for me|(thanks|, thank you|right now|right away|quickly
    |slowly|robot|if you can|, will you|, ok|as fast as you can|when you can|asap|at once)|would you
    |(if you don't mind|if possible|for us|real quick|straight away|carefully|, buddy|, cheers
    |thanks a lot)""",
    "sequence": """and|and|and then|and then|then|, then|, then|. then|.|.|,|, and|(. next ,|. now|.
    after that ,|and after that|. afterwards ,|. from there ,|, next|. finally ,|and finally|;|.
    when you have done that ,|. at that point ,|. from here ,|. once there ,|. and then|next)""",
    "list_link": """and then|and then|, then|then|,|and|, and then|followed by|, and finally
    |and after that|. then|, next|and afterwards""",
    "route_link": ".|.|.|and|and|,|{sequence}|{sequence}|{sequence}",
    "pause": ",|,|.|.|!|, so|so|-|;|",
    "infinitive": "to|",
    "conjunction": "and|and|and|,|.|, and",
    "contrast": ".|.|,|but|, but|and|;|, just",
    "approach": """{bare_turn} (into|to enter|in to) {room_goal}
    |take the {opening} (ahead|) to {room_goal}
    |(enter|{go} into|step into) {room_goal} ({at_side}|in front of you|facing you)
    |{go} through the {opening} (||{at_side}) (into|to|that leads to|leading to) {room_goal}|(take
    |enter|use|go in|{go} into|{go} through) the {nth} ({opening}|room) {at_side} (,|) into
    {room_goal}|take the {nth} {side} into {room_goal}
    |(use|take) the {opening} (that leads|) to {room_goal}
    |(at|when you reach) {room_goal} (,|) {bare_turn} (and go in|)
    |at the {nth} {opening} {at_side} (,|) enter {room_goal}|(on your {side} is|you will see|there
    is) {room_goal} (|{at_side}) (,|) (enter it|go in|{go} inside)
    |{room_goal} (is|will be) {at_side} (,|) (go in|enter it)
    |(enter|{go} (in|into|to)) ({room_goal}) (by|through|via|using) the {opening}|{go} (through
    |across|down|along) {area} (to|into|until you reach|and into|toward|towards) {goal}|{go}
    (straight|forward|straight on|ahead|{side}) (to|towards|into|until you reach|until you get to)
    {goal}|{go} (past|around|by) {thing} (to|into|towards) {goal}
    |{go} (up|down) the {stairs} (to|into) {goal}|{go} out of {area} (and|) into {room_goal}
    |(enter|step into) {room_goal} (,|) the {nth} {opening} {at_side}
    |{bare_turn} (towards|toward) {goal}""",
    "entering": """(take|enter|use|go in|{go} into|{go} through) the {nth} ({opening}|room)
    {at_side}|(take|enter|use|go in|{go} into|{go} through) the {nth} ({opening}|room) {at_side}
    |(enter|{go} into) the (next|) room (|{at_side}|at the end|across the hall)
    |{nth} {opening} {at_side}|{bare_turn} (into|through) the ({opening}|room|next room)""",
}
