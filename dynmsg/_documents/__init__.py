"""Files as users see them: documents, and the packs that know particular kinds of file."""
