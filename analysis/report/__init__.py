"""The report: its page, the sections that every study has, and what the tasks' own sections share."""
