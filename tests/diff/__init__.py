"""Black-box tests: what `pfw` prints, against the docs, a naive model and real traces."""
