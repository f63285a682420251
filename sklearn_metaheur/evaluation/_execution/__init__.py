"""Running the fits of a study."""
