from experiment_protocols.errors import PlaylabError


class StoreError(PlaylabError):
    """The store could not be read or written."""


class DamagedStore(StoreError):
    """The store's file is no longer what was written to it."""
