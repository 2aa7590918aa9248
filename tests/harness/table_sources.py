"""A folder with Source: SQL, which is an inbox unless it is given a Type."""

import json

from .folder import Folder
from .senders import NO_DESTINATION

AUDIT = {"Changed Column": None, "Audit Table": "smm_audit"}


class TableSource(Folder):
    def __init__(self, smm, path, registry, database, settings=None):
        super().__init__(path, registry, NO_DESTINATION | {
            "Source": "SQL", "Source Database": database.connection, "Source Table": "t",
            "Changed Column": "at", "Retry Schedule": "100ms"} | (settings or {}))
        self._smm = smm
        self.database = database

    def install_audit(self):
        printed = self._smm.run("sync", "--install-audit", self)
        assert printed.status == 0, printed.stderr
        self.database.script(printed.stdout)
        return self

    def take(self):
        """Empties the inbox, and gives its rows."""
        rows = []
        for path in sorted(self.request.glob("*.jsonl")):
            rows += map(json.loads, path.read_bytes().splitlines())
            path.unlink()
        return rows

    def sync(self, *options, status=0, **how):
        self.last = self._smm.run("sync", *options, self, **how)
        assert self.last.status == status, self.last.stderr
        return self.take() if self.settings["Type"] is None else None

    def changes(self, *options, **how):
        """The first key column of each row that a run sends, negative for a delete."""
        return [(-1 if row["op"] == "delete" else 1) * next(iter(row["key"].values()))
                for row in self.sync(*options, **how)]
