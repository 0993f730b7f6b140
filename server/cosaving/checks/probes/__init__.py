"""Scripts that run inside the sandbox, on the project's interpreter, and import nothing of ours."""
