"""EyeLink and the other trackers of PsychoPy's ioHub, whose client and server each run in a process."""
