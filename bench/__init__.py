"""The benchmark: sextant against its peers and its targets. See docs/contributing.md."""
