uint8 sensor
uint8 state
uint16 bottom
