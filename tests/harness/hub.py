"""Folders that route, and inboxes."""

from .folder import Folder, listing
from .senders import NO_DESTINATION


def new_router(path, registry, *lines, **more):
    own = {"Label": path.name, "Type": "ROUTE"}
    return Folder(path, registry, NO_DESTINATION | own | more | {"Routes": listing(*lines)})


def new_inbox(path, registry, **more):
    return Folder(path, registry, NO_DESTINATION | {"Label": path.name, "Source": "none"} | more)
