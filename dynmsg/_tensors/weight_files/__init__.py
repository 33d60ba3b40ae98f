"""The files in which a model's weights go out and come in: `.safetensors`, `.npz` and `.npy`."""
