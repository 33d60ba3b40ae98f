"""Operations on a whole message: parsing, serializing, comparing, merging and printing."""
