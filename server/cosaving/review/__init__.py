"""Reviews code that the user has: by the free checks, from memory, and by a model."""
