"""What the packs' tensors have in common: element types, their values as numbers and as arrays, and their view."""
