"""One file for each family of jobs: every library's adapter, and the check of the answers."""
