"""The user's files: reading, indexing, editing, applying and undoing."""
