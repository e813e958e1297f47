"""The session that every view draws from, and the jobs that keep it up to date."""
