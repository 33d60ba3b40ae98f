"""What the commands of `dynmsg tf` and `dynmsg onnx` share, so that their options and reports are alike."""
