"""Eye trackers and trigger boxes. Nothing here knows a window, a task or the store.

This level holds what a session uses: specs, the `Tracker`, calibration, checks and triggers. `devices` has
the back ends, `timing` puts their samples on the session's clock, and `emulators` stand in for hardware.
"""
