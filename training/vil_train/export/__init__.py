"""Export of checkpoints to ONNX bundles."""
