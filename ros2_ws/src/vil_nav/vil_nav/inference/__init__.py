"""Bundle manifests, ONNX sessions, precision, and the cache of backbones."""
