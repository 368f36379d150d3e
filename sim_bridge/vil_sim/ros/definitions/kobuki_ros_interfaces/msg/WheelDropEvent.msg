uint8 wheel
uint8 state
