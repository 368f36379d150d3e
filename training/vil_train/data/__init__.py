"""Features, augmentation and collation of training data."""
