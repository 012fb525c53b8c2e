"""Settings in which the truth is known, one a file, so that a job imports only its own."""
