"""Ways to search a task's configs. Each starts from the default."""
