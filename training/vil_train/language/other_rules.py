"""Grammar rules for text that asks for no motion: context, other tasks, chat, other languages."""

RULES = {
    "subject": "{person}|{person}|someone|somebody|he|she|the cat|the dog|the courier|my boss",
    "context": """{subject} (is|'s) (knocking|waiting|calling|asleep|sleeping|coming|here|late|ill
    |cooking|working|hungry|crying|on the phone|at the door|ringing the bell|barking|on the way)|(i
    am|i'm|we are|we're) (hungry|thirsty|tired|cold|bored|late|busy|leaving|back|done|lost|new here
    |in a hurry|going to bed|about to cook|expecting guests|having a party|not feeling well)
    |(it is|it's) (late|dark|raining|cold|time for (dinner|bed|lunch|work)|urgent|getting noisy)
    |(dinner|lunch|the coffee|the laundry|the meeting|the movie|class|the delivery) (is ready|is
    done|starts soon|has arrived|is over|is about to start|has started|is in ten minutes)|(i|we)
    (heard a noise|smell smoke|have guests|just got home|have a meeting|changed my mind|need a rest
    |need your help|could use some company|feel like a nap|have work to do)|(i|we) (want to|would
    like to|need to|am going to|feel like i should) (read|sit down|cook|rest|watch tv|take a shower
    |wash my hands|lie down|print something|make tea|play music|eat|sleep)|(hello|hi|hey|good
    morning|good evening|thanks|thank you|well done|good job|sorry|okay|great|excuse me|listen|hi
    there|oops|cheers|perfect|no rush|take your time|hurry|all right)|(your battery is low|you
    are in the way|the doorbell rang|the alarm went off|change of plan|the floor is wet|the guests
    are here|there is a leak|that's the wrong one|it's not far)
    |{subject} (just|) (arrived|left|called|fell|woke up|wants to see you|needs help|said so)
    |{subject} (is|was) (sleeping|working|busy|resting|studying) (in there|in {area:none})
    |{thing} (is|was|looks|seems) (broken|dirty|beeping|leaking|empty|new|wet|ringing|full|on)
    |{subject} (dropped|spilled|broke|ordered|lost|forgot) something
    |(i|we) (think|guess|heard|believe) {subject} is (here|outside|awake|home)
    |(there's|there is) (someone outside|no time|a problem|a delivery|nobody home)
    |(one more thing|new task|by the way|quick question|good boy|nice work|for your information)
    |(i am|i'm) (going to|about to|trying to) (sleep|cook|work|read|leave)
    |(my|the) (feet hurt|show is on|shift is over|visitors are early|hands are full)""",
    "mention": """(i am|i'm|we are|we're|{subject} is) (|waiting|sitting|standing|stuck) (in
    {room_goal}|(at|by|near|on|next to) {object_goal})
    |there (is|'s|should be) (a|an) {object_phrase}
    |i (lost|can't find|misplaced|need) (my|the) {small_object:object}|i (left|put|dropped|forgot)
    (my|the) [{small_object:object} (in the {room:anchor}|(on|by|near|under) the
    {furniture:anchor})]|(do|can) you see {object_goal}|(you know|remember) {goal}
    |(the|my) [{object:object} is (somewhere|) in the {room:anchor}]
    |the {object:object} (is|was) (beeping|leaking|missing|ringing|broken|somewhere around here)
    |(something fell|there is a noise|dinner is served|the party is|i heard something) in
    {room_goal}|i (spilled|dropped|saw|heard|left) something ({near} {object_goal}|in {room_goal})
    |i (need|want) (my|the) {small_object:object}|(i am|i'm) (in {room_goal}|{near} {object_goal})
    |(we have|i bought|i think there's) a (new|) {object:object}
    |{subject} (needs you|wants you|is calling you) in {room_goal}""",
    "exclusion": """(not|rather than|instead of) ({thing}|{area}|the ({colour}|{quality}|other)
    one)""",
    "purpose": """because {context}|since {context}|as {context}
    |so (i|we) can (see you|talk|eat|clean here|rest)
    |to (recharge|wait for me|meet me|get out of the way|meet {person})""",
    "load": """(the|the|the|a|my|some|this|that|these) {small_object}
    |(the|a|my) {small_object} (|that is) {relation} {thing}|(the|my) {small_object} in {area}""",
    "it": "it|it|them|that|one|this|everything",
    "device": """the (light|lights|tv|television|radio|lamp|oven|stove|fan|heating|music|tap|alarm
    |computer|pc|dishwasher|washing machine|kettle|volume|boiler|shower|{fixture}|{item}) (|||in
    {area}|on the {side}|{relation} {thing})""",
    "container": """the (door|window|fridge|drawer|curtains|blinds|cupboard|box|bottle|jar|gate|lid
    |front door|{common_room} door|{noun}) (|||in {area})""",
    "destination": """(to|into) {area}|(to|on|onto|in|near|under|next to|behind|inside) {thing}
    |to (me|{person})|here|over there|back|away|outside|upstairs|(on|to) the {side} of {thing}""",
    "manipulation": """(bring|get|fetch|give|hand|pass|grab|carry|serve|pour|buy) (me|us|{person})
    {load} (||from {landmark})|(bring|carry|take|take|move|deliver|transport|return|push|drag|get)
    ({load}|{load}|{thing}|{it}) {destination}|(put|place|set|leave|drop|lay|hang|store|throw|stack)
    (down|||) ({load}|{load}|{it}) {destination}|(take|take|get|grab|grasp|fetch|pick up|catch
    |collect|lift|bring|remove|retrieve|gather|release|drop|let go of|put down|snatch|take out)
    ({load}|{load}|{load}|{it}) (|||from {landmark})|(bring|give|hand|take) {it} (to me|here|back)
    |(turn|switch|power|shut|put) ((on|off|on|off|up|down) {device}|({device}|it) (on|off|down))
    |(open|close|shut|lock|unlock) ({container}|{container}|it)|pick ({it}|{load}) up|(clean|wash
    |wipe|vacuum|mop|sweep|dust|tidy|tidy up|clear|scrub|empty|fill|fix|repair|paint|water|fold|iron
    |heat|cut|load|unload|flush|polish|organise|make|set|break|build|restart|start|press|pull|shake
    |kick|sort|pack|replace|disinfect|dim|reset|activate) ({landmark}|{load}|{it})|(plug in|unplug
    |connect|disconnect|attach|detach|charge|hook up) ({device}|{load}|yourself) (|(to|from)
    {thing})|(move|push|pull|turn|rotate|slide|shift|roll|flip) ({thing}|{load}|it) ({direction}
    |{distance} {direction}|around|over|{angle}|out of the way|)
    |(make|cook|prepare|brew|order) (me|us|) (a|some|) (coffee|tea|dinner|breakfast|toast|{item})
    |(go|come|go and|come and) (get|fetch|grab|bring me|pick up|clean|take) {load}
    |(i want|i'd like|can i have|i would like|i could use) (a|some) {item}|(take|carry|bring|move
    |get|put|drop|run|walk|wheel|return) (the|my|this) {small_object:object} (to|into|in|out of|back
    to|over to) {area}
    |(take|grab|get) (the|my|a) {small_object:object} ((on|to) (the|your) {side}|{relation} {thing})
    |leave (the|my) {small_object:object} (here|there|on {thing}|in {area})
    |(pass|hand|reach|toss|find and bring|locate and fetch) (me|) the {small_object:object}
    |(help me|) (carry|lift|move|wash|put away|hold|wear) {load}
    |(knock on|ring|answer|push open|hold open) the door|(throw|put|take) (away|out|off) {load}""",
    "other_task": """(follow|follow|chase|track|trail|shadow|come with|walk with|stay with|go with
    |go after|keep up with|walk behind|stay close to|accompany) (me|me|us|him|her|{person}|that (man
    |woman|guy)|the person (in front of you|in the {colour} shirt|{relation} {thing})) (|||to
    {landmark}|around|slowly|outside)|(check|see|tell me|verify|let me know|find out) (if|whether)
    ({thing}|{device}|{subject}) is (on|off|open|closed|ready|there|in {area})|(inspect|examine
    |check|watch|guard|monitor|photograph|describe|count|measure|read|film|patrol|identify|control)
    {landmark}|(tell|ask|remind|wake|call|greet|warn|feed|help|text) {person} (||to (come|go) to
    {landmark}|that {context}|about it)
    |take a (photo|picture|video|look|nap|selfie|note|shower|message) (|of {thing})
    |(say|shout|announce) (hello|something|{context})
    |(tell me|report|describe) what (you see|is there|is on {thing})|look at (me|{person}|this)
    |(dance|sing|jump|fly|wave|beep|sit|sit down|lie down|roll over|swim|clap|nod|smile|reboot) (|
    |for me|to {landmark}|on {thing})
    |(raise|lower|move|extend|open|turn|tilt) your (arm|hand|head|gripper|camera)
    |(play|put on) (some music|a song|a movie|the piano|chess|the news)
    |(wait|stay there|pause) (for|) {number} (seconds|minutes|hours)|(speed up|slow down|go faster)
    |do (the dishes|the laundry|my homework|a flip|the shopping|it again|that {count} times)""",
    "topic": """weather|news|time|music|love|money|politics|football|history|physics|life|python
    |joke|internet|stock market|answer|truth|password|email|recipe|meaning|price|holiday|job
    |happiness|problem|solution|idea|question|future|election|homework|error|bug|test|song|movie
    |birthday|square root of {number}|capital of {city}|best deal|cheapest flight|average|difference
    |wifi""",
    "city": """paris|london|tokyo|new york|france|china|the moon|mars|berlin|chicago|spain|australia
    |the airport|the beach|downtown|walmart|starbucks|the mall|the dentist|college|the cinema""",
    "chat": """(what|how) (is|about|was) the {topic} (|today|like|in {city})|{topic}|the {topic}
    |(tell me|talk|let's talk|what do you think|i wonder) about ({landmark}|the {topic}|{city})
    |(find|search for|look up|look for|locate|show me|google|get|find me) (the|a|some|) {topic} (|
    |online|on the web|for me)|(go|navigate|take me|drive me|fly|travel|walk) to {city}|(go|switch
    |skip|jump|move on|return|go back|navigate|scroll|turn) to (sleep|hell|settings|the next (song
    |page|slide|track|chapter|question)|the (main menu|website|home page|top of the page)|page
    {number}|channel {number}|silent mode|my inbox|the previous (topic|screen|song))|(go away|go
    figure|go for it|get lost|come on|go team|get real|move on with your life|get well soon|turn a
    blind eye|take it easy|go crazy|walk the dog|run a test|drive safely|you go girl|head of sales
    |right you are|left wing|way to go|back to the future|take care|step by step)
    |(what|which) (colour|color|size|brand|kind) is {thing}
    |how (big|old|far|heavy|much|clean|warm) is {landmark}
    |(is|was) {landmark} (clean|free|open|on|empty|occupied|new|far|locked|big)
    |(who|what) is (in {area}|on {thing}|at the door|that)|how many {noun} (are there|do we have)
    |(did|have|why did|when did|why would) (you|he|{person}) (go|been|walk|move|come) to {landmark}
    |how (do|can|should) i (clean|fix|use|paint|move|buy|decorate|install) {landmark}
    |(where|how|who|what) are you (||going|from|doing|now)|where (am i|is {city}|is {person}|were
    you|can i buy (a|some) {noun}|did you (go|come from)|do you live)|(can|do) (you|robots) (swim
    |dream|think|hear me|feel pain|speak french|like {topic}|like {thing}|know {person}|have legs)
    |how (many|long is) {number} {unit} (in|to) {unit}|what is {number} (plus|times) {number}
    |(should i|shall i|can i|may i) (go to|buy|leave|use|sit on) {landmark}
    |it is {number} degrees (outside|in {area})|set (the oven|the heating|it) to {angle}|(remember
    |save|note|don't forget) (to buy {item}|my (birthday|name|password)|this (song|file) (|as
    {topic}))|call me (later|{person}|a taxi)|{item} (|please)|{word} (is|was|are) {word}
    |(what|who) is {word}
    |(go|move|turn|walk|find|the|to|robot|go to|go to the|find the)|(find
    |look for) (me|) a (way to (save money|sleep better)|good (restaurant|hotel|movie|doctor)|job
    |date|synonym for {word})|(why|how come) (are you|did you stop|is {thing}) (in {area}|here)
    |(are you|were you) (in|going to|near) {landmark}
    |(can|could) (he|she|a dog|people) (go|get) to {landmark}""",
    "statement": """(i|we|{subject}|they) (went|walked|drove|ran|moved|came|have been|will go|might
    go|used to go|never go|got back) (to|into|past|through) {landmark} (||yesterday|earlier|today)
    |(i|we) (like|love|hate|bought|sold|painted|cleaned|miss|broke|ordered) {landmark}
    |{landmark} (is|looks|was|needs to be) (nice|big|a mess|lovely|too small|expensive|cleaned|old)
    |(i am|i'm|{subject} is) (going|walking|heading|moving) to {landmark}|{thing} is in {area}
    |(i|{subject}) (turned {side}|walked {distance}|turned around|left {area}|found {load})
    |(nice|lovely|what a|such a|ugly|cool) {noun}|{thing} is {distance} (long|wide|away|tall)
    |(you|you just) (went to|passed|hit|missed|were in|found) {landmark}|{context}|{mention}
    |(he|she|they|{person}) (said|told me|asked me|wants me) to go to {landmark}
    |(i|we) (should|must|have to|need to) (clean|paint|fix|replace) {landmark}
    |{subject} (goes|walks|runs|moves) (to|through|around) {landmark} (every day|a lot|at night)
    |(going|walking|getting) to {landmark} (is|was|takes) (hard|fun|ages)
    |(you|you really) (shouldn't have gone|were supposed to go|never go) to {landmark}
    |{landmark} is (on the {side}|upstairs|next to {thing}|where i (work|sleep|eat))""",
    "foreign": """(ve|vete|anda|camina|dirígete|llévame|vamos|puedes ir) (a la|al|hacia el|hasta la)
    (cocina|baño|sofá|dormitorio|mesa|salón|puerta|ventana) (||por favor|y espera allí)|(gira a la
    (izquierda|derecha)|avanza dos metros|busca la silla roja|hola , cómo estás|sal de la habitación
    |dónde está el televisor|tráeme un vaso de agua|qué hora es)|(va|allez|marche|avance|rends-toi
    |peux-tu aller) (à la|au|dans le|vers la|jusqu'au) (cuisine|salon|chambre|table|canapé|garage
    |bureau|salle de bain|piano) (||s'il te plaît|et attends)|(tourne à (gauche|droite)|trouve la
    chaise|bonjour|recule d'un mètre|sors de la pièce|merci|où est la télévision|quel temps fait-il
    |cherche mes clés|fais demi-tour)|(geh|gehe|fahr|fahre|lauf|komm|bitte geh) (in die|zum|zur|ins
    |in den) (küche|sofa|bad|tisch|bett|schlafzimmer|wohnzimmer|flur|garage|fenster|lampe) (||bitte
    |und warte dort)|(dreh dich nach (links|rechts)|finde den stuhl|guten morgen|zwei meter vorwärts
    |wo ist das sofa|verlasse das zimmer|bring mir ein bier|wie spät ist es|such die pflanze)
    |(vai|andate|cammina|portami|vieni) (in|al|nella|verso il) (cucina|bagno|divano|camera|tavolo)
    |(gira a (sinistra|destra)|trova la sedia|ciao come stai|vai avanti di un metro|torna indietro)
    |(vá|vai|ande|siga) (para a|para o|até o|até a) (cozinha|quarto|sofá|banheiro|sala|mesa)
    |(ga|loop|rijd) naar de (keuken|bank|slaapkamer|badkamer|tafel|woonkamer|deur)
    |(gå|kör|gå inn) (till|til|ud i|på) (köket|soffan|kjøkkenet|stuen|sovrummet|badet)
    |(idź|jedź|jdi|idi|choď) (do|u|na) (kuchni|łazienki|kuchyně|kuhinju|sypialni|pokoje)|(mutfağa
    git|sola dön|mene keittiöön|menj a konyhába|du-te în bucătărie|pergi ke dapur|belok kiri|nenda
    jikoni|pumunta ka sa kusina|đi vào bếp|rasoi mein jao|sofa ke paas jao|qu chufang|daidokoro ni
    itte|vire à esquerda|sla linksaf|skręć w lewo|iru al la kuirejo|ite ad culinam)|(иди на кухню
    |поверни налево|去厨房|向左转|台所に行って|부엌으로 가|اذهب إلى المطبخ|रसोई में जाओ)
    |{foreign_word} {foreign_word} (|{foreign_word}|{foreign_word} {foreign_word}
    {foreign_word})""",
    "foreign_word": """el|la|los|una|por|que|con|muy|hacia|delante|pasillo|le|les|une|dans|avec|tout
    |droit|couloir|porte|der|die|das|und|nicht|nach|geradeaus|tür|neben|il|della|vicino|dritto|letto
    |não|perto|frente|het|een|naar|rechtdoor|och|att|dörren|jest|się|prosto|bir|için|dan|yang|sofa
    |piano|toilette|lampada|planta""",
    "state": """(the door|the {opening}|{landmark}|it|the way) is (open|closed|empty|free|clear|on
    |off|busy|dark|occupied|locked)|(someone|nobody|anyone|{person}|the {item}) (is (there|home
    |in it|awake)|calls|comes|arrives|leaves|wakes up|knocks)|i (say (go|so|now|start)|tell you
    |give the signal|call|clap|count to three|am gone|wave|leave)|(it|the {noun}) (rings|beeps
    |finishes|rains)|your battery is (low|full)""",
    "condition": """(if|if|unless|only if|as long as|provided|in case|whenever|not until) {state}
    |(when|once|after|as soon as) (i (say (go|so|now|start)|tell you|give the signal|clap|whistle
    |count to three|leave)|{person} (calls|arrives|leaves)|the (doorbell|phone|timer) rings)
    |(twice|{count} times|over and over|repeatedly|back and forth|on my (signal|command|mark))""",
    "vague_goal": """(go|move|drive|head|wait|walk|be|park) (anywhere|somewhere|wherever you like
    |everywhere|any place|to any room) (else|) (but|except|other than|that is not|apart from|except
    for|that isn't|but not) (in|to||) {plain_goal}|(go to|visit|drive to|go into|go through) (every
    |each|all the|all) (room|rooms|{common_room}|{furniture}|desks|bedrooms|offices)
    |(go|move|drive|wander|roam) (anywhere|somewhere|wherever you (like|want)|at random)
    |(get|move) out of (my|our|the) way""",
    "deferral": """(in|after) {number} (minutes|hours|seconds)|at {number} (pm|am|o'clock)|tomorrow
    |tonight|every (hour|morning|{number} minutes)|(next week|on monday|later today)
    |(if|when|whenever) (the doorbell rings|it gets dark|anyone comes|i clap|the alarm goes off)""",
}
