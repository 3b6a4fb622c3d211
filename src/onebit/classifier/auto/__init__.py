"""The default for a Classifier: several quick learners, mixed by how well each predicts the feedback."""
