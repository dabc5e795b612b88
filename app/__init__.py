"""What people run: commands, screens, devices and the console."""
