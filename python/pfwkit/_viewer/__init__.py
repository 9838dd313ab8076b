"""What is behind pfwkit.serve. Only `command` works without the `serve` extra."""
