"""ASL 501 and its relatives: the serial connection, and the format of its records."""
