"""The store as a file or a server: connections, transactions, integrity checks, backups and salvage.

Nothing here imports `participants_db.store`, which opens a store from these parts.
"""
