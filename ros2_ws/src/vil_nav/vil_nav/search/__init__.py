"""Where to look next for a goal, and when to believe that it has been found."""
