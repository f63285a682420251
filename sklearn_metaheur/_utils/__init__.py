"""Internal helpers that every subpackage may import."""
