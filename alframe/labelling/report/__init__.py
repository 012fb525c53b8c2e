"""What a study's labels prove: as text, as JSON, and as one HTML page that needs no other file."""
