uint8 bumper
uint8 state
