"""The use cases, which join readers, diagnosis, learning, recall and the store."""
