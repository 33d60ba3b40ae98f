"""Tensors: their element types, how their values are stored, and their forms as arrays and as text."""
