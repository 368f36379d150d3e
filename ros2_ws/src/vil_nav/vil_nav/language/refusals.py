"""The error for a text that the robot does not follow."""

from vil_nav.errors import UnsupportedInstructionError, UnsupportedLanguageError

FOREIGN_REASON = "is not in English"
_MAX_QUOTED_CHARACTERS = 120
_CAPABILITIES = (
    "The robot can go to a named object or room, follow directions, move or turn by a given "
    "amount, return to its start, avoid a room, and stop. Give the "
    'instruction in English, such as "Go to the sofa in the living room."'
)


def create_refusal(text: str, reason: str) -> UnsupportedInstructionError:
    """`reason` is a predicate whose subject is `text`, such as "names no goal"."""
    quoted = " ".join(text.split()).strip(" .,;")
    if len(quoted) > _MAX_QUOTED_CHARACTERS:
        quoted = f"{quoted[:_MAX_QUOTED_CHARACTERS]}..."
    error_type = (
        UnsupportedLanguageError if reason == FOREIGN_REASON else UnsupportedInstructionError
    )
    return error_type(f'"{quoted}" {reason}.', _CAPABILITIES)
