"""Answers as they come back from people, and what they settle."""
