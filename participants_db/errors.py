from experiment_protocols.errors import PlaylabError


class StoreError(PlaylabError):
    """The store could not be read or written."""


class DamagedStore(StoreError):
    """The store's file is no longer what was written to it."""


class NotAStore(StoreError):
    """The file is another program's."""


class NewerStore(StoreError):
    """The store's format is a later Playlab's."""
