"""What happens between a click and its result: questions, background work, and messages."""
