"""The default for a Classifier: several quick learners, mixed by how well each foretells the feedback."""
