"""Failing calls and cut files. PFW_TEST_FAULTS=all tries every one, and not a seeded sample."""
