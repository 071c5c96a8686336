"""The optional neural models. They take arrays, and know nothing of files or of the hardware."""
