"""Recipes that change what a graph computes, or on which shapes. Each refuses what it can tell would break it."""
