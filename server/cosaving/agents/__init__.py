"""The loop, its policies, the roles' prompts and the reading of replies."""
