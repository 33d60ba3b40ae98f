"""Recipes that read and change graphs, meta graphs and SavedModels."""
