"""The dilemma's section of the report, with a module for each of its parts."""
