"""What meta-estimators and studies share: nested estimators, their folds and their groups."""
