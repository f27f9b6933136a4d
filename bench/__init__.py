"""Races covey against other libraries. Run `python -m bench --help`; docs/performance.md has the method."""
