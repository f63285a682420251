"""Scores, intervals and tests, computed from the predictions of a study."""
