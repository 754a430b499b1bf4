"""Files that a benchmark reads, made when first needed and kept in the user's cache."""
