"""Networks, training and ONNX export for vil_nav."""
