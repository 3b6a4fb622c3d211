"""From a path or a frame to a table or a matrix. Which columns are labels is for `datasets` to say."""
