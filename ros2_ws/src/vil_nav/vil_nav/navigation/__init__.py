"""The state machine, and the behaviours that follow an instruction. It does no I/O."""
