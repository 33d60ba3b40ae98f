"""Tensors: their element types, where their values are stored, and their forms as arrays and as text."""
