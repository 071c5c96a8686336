"""Seeded faults, which measure how hard the tests bite."""
