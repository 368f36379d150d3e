"""Grammar rules for objects, rooms and the noun phrases that name a goal."""

RULES = {
    "furniture": """sofa|couch|settee|armchair|easy chair|lounge chair|chair|chairs|table|desk|bed
    |coffee table|low table|dining table|dinner table|side table|table and chairs|work desk|tv
    |television|tv stand|bookcase|bookshelf|shelves|bookshelves|fireplace|hearth|piano|dresser
    |chest of drawers|drawers|sideboard|wardrobe|closet|armoire|fridge|refrigerator|stove|oven
    |cooker|counter|countertop|worktop|cabinets|toilet|bathtub|tub|bath|sink|basin|washbasin
    |washing machine|washer|plant|potted plant|houseplant|lamp|floor lamp|standing lamp|painting
    |picture|artwork|mirror|window|rug|shower|bench|stairs|staircase|bin|island|cabinet|plants""",
    "fixture": """ottoman|footstool|recliner|loveseat|futon|bunk bed|crib|cot|nightstand|hammock
    |bedside table|dressing table|vanity|cupboard|credenza|hutch|buffet|console table|end table
    |bar stools|stool|high chair|rocking chair|office chair|bean bag|chaise longue|coat rack|sofas
    |shoe rack|umbrella stand|wine rack|towel rail|radiator|heater|boiler|air conditioner|fan
    |dishwasher|microwave|toaster|kettle|freezer|coffee machine|coffee maker|blender|tumble dryer
    |dryer|ironing board|laundry basket|hamper|vacuum cleaner|trash can|recycling bin|wastebasket
    |aquarium|fish tank|bird cage|dog bed|cat tree|litter box|grandfather clock|clock|statue|vase
    |sculpture|chandelier|curtains|blinds|carpet|doormat|pillar|column|railing|banister|fountain
    |pool table|treadmill|exercise bike|rowing machine|drum kit|guitar|harp|speaker|stereo|easel
    |record player|christmas tree|grill|barbecue|hot tub|swimming pool|bicycle|car|ladder|safe
    |printer|photocopier|scanner|shredder|whiteboard|blackboard|notice board|projector|monitor
    |computer|workstation|filing cabinet|lockers|water cooler|vending machine|reception desk|podium
    |conference table|standing desk|cubicle|server rack|router|fire extinguisher|first aid kit
    |exit sign|elevator|lift|escalator|turnstile|mailbox|poster|map|flag|globe|trophy case|booth
    |fume hood|microscope|centrifuge|oscilloscope|workbench|3d printer|lathe|drill press|incubator
    |autoclave|robot arm|toolbox|gas cylinder|eyewash station|wheelchair|stretcher|hospital bed
    |iv stand|defibrillator|medicine cabinet|x-ray machine|scales|hand sanitizer|trolley|cart
    |checkout|cash register|till|mannequin|display case|clothes rail|shopping baskets|kiosk|atm
    |pallet|forklift|conveyor belt|crates|barrel|charger|charging station|dock|power outlet|bidet
    |light switch|thermostat|fuse box|urinal|front door|back door|door|sliding doors|gate|fence
    |armchairs|desks|tables|windows|paintings|boxes|flowers|fern|cactus|palm|screen|partition|bar
    |stairway|steps|ramp|altar|pew|tapestry|mural|playpen|rocking horse|sewing machine|units|cooktop
    |hob|range hood|shelf unit|storage unit|wall unit|media console|room divider|folding screen
    |spice rack|magazine rack|knife block|rice cooker|air fryer|water dispenser|ice machine
    |snack machine|espresso machine|ping pong table|foosball table|dartboard|arcade machine|jukebox
    |weights|yoga mat|changing table|toy chest|dollhouse|bath mat|shower stall|linen closet
    |water heater|fire pit|planter|flower pot|bird bath|parasol|deck chair|sun lounger|picnic table
    |recycling station|parcel locker|key cabinet|flip chart|plotter|laser cutter|soldering station
    |spectrometer|glove box|crash cart|oxygen tank|examination table|ticket machine|help desk
    |salad bar|deli counter|magazine stand|welcome mat|wall clock|bay window|spiral staircase|sign
    |glass doors|sliding glass door|french doors|patio door|garage door|{colour} door|elevators
    |cubicles|beds|couches|person|man|woman|{colour} doorway""",
    "item": """cup|mug|glass|bottle|plate|bowl|spoon|fork|knife|pan|pot|jar|can|tray|teapot|napkin
    |book|magazine|newspaper|notebook|pen|pencil|folder|letter|parcel|package|envelope|box|basket
    |keys|wallet|purse|handbag|bag|backpack|suitcase|briefcase|umbrella|glasses|watch|ring|badge
    |phone|cell phone|mobile|smartphone|laptop|tablet|keyboard|mouse|headphones|camera|cable|remote
    |remote control|controller|battery|torch|candle|pillow|cushion|blanket|towel|sheets|soap|sponge
    |toothbrush|shampoo|hair dryer|comb|razor|tissues|toilet paper|pills|medicine|bandage|crutches
    |shoes|slippers|boots|socks|coat|jacket|shirt|trousers|scarf|gloves|cap|helmet|clothes|laundry
    |ball|toy|teddy bear|doll|puzzle|skateboard|racket|hammer|screwdriver|pliers|drill|tape|stapler
    |broom|mop|bucket|watering can|apple|banana|orange|bread|milk|juice|beer|wine|coke|coffee|tea
    |water|cereal|cookies|sandwich|pizza|cake|snack|fruit|eggs|butter|salt|dishes|trash|mail|cat|dog
    |bottle of wine|cup of tea|glass of milk|box of tissues|can of soda|documents|sample|beaker""",
    "common_room": """kitchen|kitchen|bedroom|bedroom|bathroom|bathroom|living room|living room
    |dining room|office|study|hallway|hall|corridor|lounge|sitting room|family room|living area
    |kitchen area|dining area|restroom|washroom|home office|laundry room|utility room|laundry""",
    "rare_room": """garage|basement|cellar|attic|loft|pantry|larder|foyer|entryway|entrance hall
    |lobby|porch|patio|balcony|terrace|deck|yard|backyard|courtyard|conservatory|sunroom|den|gym
    |nursery|playroom|game room|guest room|master bedroom|spare room|kids room|walk-in closet|sauna
    |dressing room|mudroom|powder room|en suite|loo|wc|library|workshop|storeroom|storage room|spa
    |home theater|tv room|music room|breakfast nook|sitting area|meeting room|conference room|lab
    |boardroom|break room|cafeteria|canteen|kitchenette|reception|waiting room|waiting area|atrium
    |mail room|copy room|server room|open plan area|laboratory|clean room|machine shop|classroom
    |lecture hall|auditorium|ward|pharmacy|operating theatre|emergency room|nurses station|icu
    |radiology|exam room|warehouse|loading dock|stockroom|showroom|fitting room|bakery|gift shop
    |produce section|dairy aisle|electronics department|food court|gallery|locker room|toilets
    |men's room|ladies room|mezzanine|passage|greenhouse|shed|parlour|cafe|staff room|scullery
    |room {label}|office {label}|lab {label}|aisle {label}|ward {label}|bay {label}|{colour} room
    |{word} (room|area|lab|department)|dining hall|veranda|garden|studio|stairwell|bed room
    |livingroom|theater|bar area|{common_room} area""",
    "label": "1|2|3|4|7|12|23|101|204|315|b|c|3a|two|five|nine",
    "person": """anna|john|maria|peter|sam|lucy|ahmed|mei|tom|sarah|raj|elena|david|grandma|dad|mum
    |mom|my sister|my son|the nurse|the guest|the visitor|the manager|dr lee|the baby""",
    "owner": "anna's|john's|mum's|dad's|sam's|grandma's|kate's|baby's|manager's|children's",
    "colour": """red|blue|green|yellow|white|black|grey|gray|brown|orange|pink|purple|beige|cream
    |teal|navy|silver|gold|turquoise|maroon|tan|dark (blue|green|grey|brown|red)|black and white
    |light (blue|green|grey)|bright (red|yellow)|red and white|dark|pale|colourful""",
    "quality": """big|large|small|little|tall|low|long|round|square|oval|narrow|wide|old|new|huge
    |wooden|wood|leather|metal|steel|glass|plastic|marble|wicker|velvet|oak|striped|patterned|empty
    |antique|modern|double|single|corner|l-shaped|folding|framed|upholstered|tiled|open|fluffy""",
    "attribute": "{colour}|{colour}|{quality}|{quality}|{quality} {colour}|{colour} {quality}",
    "noun": "{furniture}|{furniture}|{furniture}|{fixture}|{fixture}|{fixture}|{item}",
    "object": """{noun}|{noun}|{noun}|{noun}|{noun}|{noun}|{noun}|{attribute} {noun}
    |{attribute} {noun}|{attribute} {noun}|{attribute} {noun}|({word} {noun}|{word} {noun}|{word}
    |{item} (rack|shelf|stand|holder|cabinet|dispenser|bin|display)|{quality} , {colour} {noun})""",
    "small_object": "{item}|{item}|{item}|{attribute} {item}|{fixture}",
    "room_noun": "{common_room}|{common_room}|{rare_room}",
    "room": """{room_noun}|{room_noun}|{room_noun}|{room_noun}|{room_noun}|{room_noun}|{room_noun}
    |(main|small|big|guest|blue|upstairs|back|front|large|green|{owner}) {room_noun}""",
    "the": "the|the|the|the|the|the|the|the|the|the|the|the|a|my|our|that|your|",
    "relation": """by|near|next to|beside|behind|in front of|under|on|on top of|opposite|close to
    |across from|against|facing|above|below|with|to the (left|right) of|(left|right) of|at
    |(that|which) (is|stands|sits) (by|near|next to|on|under)|nearest to|closest to|that's by
    |(that leads|leading) to|(standing|sitting|hanging|lying|parked) (by|next to|on|over)|over
    |underneath|adjacent to|just past""",
    "within": """in|in|in|in|in|inside|of|located in|(that|which) (is|stands) in|over in|that's in
    |in the (corner|middle) of|at the (back|end) of|outside|in""",
    "part": """(foot|end|side|top|bottom|head|edge|front|back|corner|base|far end|left side|middle)
    of the|(pair|row|set|group|stack|pile|couple|cluster|bank) of
    |(nearest|closest|other|first|second|{count_word}|last|next|furthest)""",
    "side": "left|right",
    "location": """(on|to|off to) (the|your) {side}|in the corner|on the wall|on the floor|ahead
    |in front of you|behind you|over there|upstairs|in the middle of the room|at the far end
    |(on|to|off to) your {side}|(on|to) the {side}""",
    "object_phrase": """{object:object}|{object:object}|{object:object}|{object:object}
    |{object:object}|{object:object}|[{object:object} {within} the {room:anchor}]
    |[{object:object} {within} the {room:anchor}]|[{object:object} {relation} the {object:anchor}]
    |[{object:object} {relation} (the|a|my) {object:anchor}]|[{part} {object:object}]
    |[({compound_room:anchor}|{compound_room:anchor}|{common_room:anchor} 's) {furniture:object}]
    |[{part} {object:object}]|[{object:object} {location}]|([{object:object} {relation} the
    {noun:anchor} {within} the {room:anchor}]|[{object:object} between the {noun:anchor} and the
    {noun:anchor}]|[{object:object} with (the|a) {object:anchor} on (it|top)]|[{owner}
    {noun:object}]|[{part} {object:object} {relation} the {noun:anchor}])""",
    "room_phrase": """{room:room}|{room:room}|{room:room}|{room:room}|{room:room}|{room:room}
    |{room:room}|([{room:room} (with|that has|containing) (the|a) {object:anchor}]|[{room:room}
    (next to|by|opposite|near|behind) the {room:anchor}]|[(middle|centre|center|corner|back) of the
    {room:room}]|[(nearest|other) {room:room}])""",
    "object_goal": "{the} {object_phrase}",
    "room_goal": "{the} {room_phrase}",
    "goal": "{object_goal}|{object_goal}|{object_goal}|{room_goal}|{room_goal}",
    "plain_goal": "the {object:object}|the {room:room}|the {room:room}",
    "thing": """the {object:object}|the {object:object}|the {noun:object}|the {furniture:object}
    |{object_goal}""",
    "area": "the {room:room}|the {common_room:room}|the ({passage:room}|room|next room|house)",
    "landmark": "{thing}|{thing}|{area}",
    "opening": """door|doorway|door|doorway|doors|archway|arch|opening|entrance|entry|entryway|exit
    |gap|(open|double|arched|closed) (door|doors|doorway)|{common_room} (door|doorway)|threshold
    |door frame""",
    "name": """{room_noun}|{noun}|home|base|home base|(point|spot|station|waypoint|desk) {label}
    |(charging|parking|reading|meeting|pickup|drop off|waiting|favourite) (spot|point|corner|place)
    |alpha|bravo|checkpoint|headquarters|{owner} (desk|room|office|chair|spot)|start line|{word}
    |{word} (spot|corner|point|zone)
    |(lookout|rest area|parking bay|camp|position one|start|goal|finish)""",
    "count_word": "two|three|four|2",
    "compound_room": """kitchen|bedroom|bathroom|living room|dining room|hallway|hall|family room
    |kitchen area|dining area|restroom|laundry room|lobby|living area|study""",
    "passage": "hallway|hall|corridor",
}
