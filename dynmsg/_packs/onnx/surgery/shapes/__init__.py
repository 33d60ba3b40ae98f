"""Following shapes through a model, as far as its ops are known. Above all, where the batch goes."""
