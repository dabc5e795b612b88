"""The store as a file or a server: connections, integrity checks, backups and restores."""
