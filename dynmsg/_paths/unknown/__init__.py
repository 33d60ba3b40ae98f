"""Fields that no schema describes: what they probably are, how people write them, and edits inside them."""
