"""Recognition of instructions that ask for no motion. It uses no model, so it has no latency.

Text with a stop word is a stop command unless it also asks for motion or says where to stop, so
that unexpected words, as in "stop, there is a cat", default to stopping.
"""

import re
import unicodedata

# Bounds the time that the control thread spends here. The policy rejects text of this length.
_MAX_LENGTH = 4000

_MOTION_VERB = (
    r"(?:go|walk|move|drive|turn|head|come|leave|exit|enter|take|proceed|continue|follow|pass|cross"
    r"|navigate|return|approach|travel|find|locate|search|look for|veer|climb|make (?:a|your)"
    r"|advance|visit|seek|carry on|hang a|(?:lead|guide|meet) (?:me|us)|reach the"
    r"|(?:roll|step|get|steer|scoot) (?:to|towards?|into|out of|past|through|(?:over|up) to))"
)
_STATIONARY_VERB = r"(?:s+t+o+p+|halt|wait|stay|remain|pause|stand)"
_STOP_WORD = re.compile(
    rf"(?<!the )(?<!night )(?<!tv )(?<!bus )\b(?:{_STATIONARY_VERB}|estop|stpo|sotp"
    r"|s t o p|(?:stop){2,}|stopp(?:ed|ing)"
    r"|cancel\w*|abort|freeze|quit|cease|brakes?|standby|terminate|hold|hang on|suspend|interrupt"
    r"|(?:keep|be|sit) (?:still|put)|wh?o+a+h?|enough|never ?mind|forget|disregard|belay"
    r"|(?:watch|look) out|careful|shut ?(?:down|off)|(?:power|switch) (?:off|down)|motors? off"
    r"|(?:no|not|without|zero) (?:more )?(?:moving|movement|motion|driving|velocity|speed)"
    r"|(?:no|not (?:any|one step)) f[au]rther|(?:kill|cut|disable) (?:the |your )?(?:motors?|power)"
    r"|do nothing|(?:ignore|scratch) (?:that|it|the last)|(?:just a|one) (?:sec|second|moment)"
    r"|end (?:the |this )?(?:run|task|mission|navigation)"
    r"|(?:do not|dont)(?: do| budge|(?= ,)|$))\b"
    r"|^(?:(?:no+|nope|end|emergency|help|danger|kill|idle|oh|please)\b[ ,]*)+$"
    # The English policy would follow the same request in another language as a route.
    r"|\b(?:stopp?en|anhalten|arrete[zr]?|alto|par[ae]|detente|ferma(?:ti)?|стоп|стои)\b|停|止ま"
)
# Stop sign, raised hand, no entry, prohibited, stop button.
_STOP_SYMBOL = re.compile("[\U0001f6d1\u270b\u26d4\U0001f6ab\u23f9]")
# Phrases that contain a motion verb and ask for a stop.
_STOP_PHRASE = re.compile(
    r"\b(?:dont|never|not|cant|cannot|mustnt|shouldnt|no need|cancel|abort) "
    rf"(?:(?:you|ever|even|to|the|that|this|dare|want|need|try) )*{_MOTION_VERB}\b"
    rf"(?: (?:or|nor) {_MOTION_VERB}\b)*"
    rf"|\b{_MOTION_VERB} (?:no f[au]rther|nowhere)\b"
    r"|\b(?:come to an? (?:\w+ )?(?:stop|halt|standstill|rest)|take a (?:break|pause|rest))\b"
    r"|\bturn (?:(?:yourself|it) off|off(?= (?:the |your )?(?:motors?|wheels|power|now)\b| ,|$))"
)
# Phrases that contain a motion verb and ask for nothing: warnings and interjections.
_INCIDENTAL_MOTION = re.compile(
    r"\b(?:you (?:will|might|could|would)|youll|going to|about to|gonna|before you|let \w+"
    rf"|(?:until|till) i (?:say|tell you to)) {_MOTION_VERB}\b"
    r"|\b(?:come on|leave it|take it easy)(?= ,|$| stop)|\b(?:wrong|bad) (?:turn|move)\b"
)
_MOTION = re.compile(rf"(?<!the )(?<!your )\b{_MOTION_VERB}\b")
_PREPOSITION = (
    r"(?:by|at|in|on|near|next to|close to|beside|before|after|when|once|behind|under|between"
    r"|alongside|within|inside|outside|opposite|across from|a step from|facing|past|beyond"
    r"|(?:to the )?(?:left|right) of)"
)
_IDIOM = (
    r"(?:once|place|position|your|please|now|for|until|and|the (?:spot|name|way|double)"
    r"|(?:a )?(?:sec|second|minute|moment))"
)
_LOCATION = re.compile(
    rf"\b{_STATIONARY_VERB} "
    r"(?:(?:just|right|directly|there|for me|(?:\d+ )?\w+ m(?:eters?|etres?)?) )*"
    rf"(?!before you){_PREPOSITION} (?!{_IDIOM}\b)\w|^{_PREPOSITION} (?:the|you) "
)
_PROHIBITION = re.compile(
    rf"\b(?:(?:don'?t|never|not) {_MOTION_VERB}(?: (?:in|into|to|near|through|inside|on))?"
    r"|stay (?:out of|away from|off|clear of)) (?:the|my|our) \w+"
)
# Before a location, as in "come to a stop by the sofa", these phrases mean the same as "stop".
_LOCATED_STOP_PHRASE = re.compile(
    rf"\bcome to (?:a stop|a halt|rest)(?= (?:just |right )?{_PREPOSITION} (?!{_IDIOM}\b)\w)"
)
_CLAUSE_END = re.compile(r"[!?,;:\n]|\.(?!\d)")


def is_stop_command(text: str) -> bool:
    """True for "Stop!", "wait a second" or "do not move"; false for "stop by the sofa"."""
    decomposed = unicodedata.normalize("NFKD", text[:_MAX_LENGTH]).casefold()
    unaccented = _STOP_SYMBOL.sub(" stop ", re.sub("['\u2019\u0300-\u036f]", "", decomposed))
    # Clause boundaries are kept as commas, so that "Stop! Behind you!" names no location.
    clauses = (" ".join(re.findall(r"[^\W_]+", clause)) for clause in _CLAUSE_END.split(unaccented))
    words = _LOCATED_STOP_PHRASE.sub("stop", " , ".join(filter(None, clauses)))
    words, phrase_count = _STOP_PHRASE.subn("halt now", words)
    has_stop_word = phrase_count or _STOP_WORD.search(words)
    has_motion = _MOTION.search(_INCIDENTAL_MOTION.sub("", words))
    return bool(has_stop_word and not has_motion and not _LOCATION.search(words))


def is_prohibition(text: str) -> bool:
    """True for a stop command that only names a region to avoid: "don't go into the bedroom"."""
    remainder, count = _PROHIBITION.subn("", text[:_MAX_LENGTH].casefold().replace("\u2019", "'"))
    return bool(count) and is_stop_command(text) and not is_stop_command(remainder)
