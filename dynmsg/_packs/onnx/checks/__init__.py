"""What `onnx.checker` would refuse in a model, short of inferring shapes."""
