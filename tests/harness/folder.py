"""A connection folder, handled as a clinic's staff and scripts would."""

import contextlib
import json
import os

from .waiting import wait_until

PASSWORD = "s3cret&<word>"


def listing(*lines):
    """The value for a key that takes a list."""
    return "".join(f"\n+ {line}" for line in lines)


def snapshot(root):
    """Differs once anything in the tree has changed."""
    return {path: path.lstat().st_ctime_ns for path in [root, *root.rglob("*")]}


class Folder:
    def __init__(self, path, registry, settings=None, request="request"):
        self.path = path
        self.config = path / "smm.config.txt"
        self.request = path / request
        self.request.mkdir(parents=True)
        (path / "ca.pem").write_bytes(registry.authority.pem)
        self.settings = {
            "Label": "Test registry",
            "Type": "SOAP",
            "URL": registry.url,
            "User Id": "clinic_user",
            "Password": PASSWORD,
            "Facility Id": "FAC001",
            "CA File": "ca.pem",
            "Settle Time": "50ms",
            "Retry Schedule": "100ms",
        }
        self.configure(settings or {})

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def configure(self, changes):
        """Saves the config with these keys changed. None removes a key."""
        self.settings |= changes
        lines = [f"{key}: {value}\n" for key, value in self.settings.items() if value is not None]
        self.config.write_text("".join(lines), encoding="utf-8")

    def drop(self, name, *parts):
        """Renames a finished file into the request folder."""
        staged = self.path.parent / f".{self.path.name}.staged"
        staged.write_bytes(b"".join(parts))
        return staged.rename(self.request / name)

    def write(self, name, *parts):
        """Writes a file in place, adding to it if it is there."""
        with open(self.request / name, "ab") as file:
            file.write(b"".join(parts))
        return self.request / name

    def read(self, name):
        """The bytes of a file in the folder; none if it is not there."""
        with contextlib.suppress(FileNotFoundError):
            return (self.path / name).read_bytes()
        return b""

    def names(self, subfolder="."):
        with contextlib.suppress(FileNotFoundError):
            return sorted(os.listdir(self.path / subfolder))
        return []

    def rejected(self, name):
        """A rejected file as (its segments ending in CR, the text of its comment lines)."""
        *lines, rest = (self.request / name).read_bytes().split(b"\r\n")
        assert rest == b""
        comments = [line for line in lines if line.startswith(b"---")]
        segments = [line + b"\r" for line in lines if line and not line.startswith(b"---")]
        return b"".join(segments), b"\n".join(comments).decode(errors="replace")

    @property
    def received(self):
        """All that an inbox holds, in order."""
        names = [name for name in self.names("request") if not name.startswith(".")]
        return b"".join(self.read(f"request/{name}") for name in names)

    @property
    def markers(self):
        return [name for name in self.names() if name.startswith(("smm-is-", "smm-has-"))]

    @property
    def log(self):
        return self.read("smm.log.txt").decode(errors="replace")

    @property
    def history(self):
        text = b"".join(self.read(f"history/{name}") for name in self.names("history"))
        return [json.loads(line) for line in text.split(b"\n")[:-1]]

    def wait_for_marker(self, marker):
        wait_until(lambda: self.markers == [marker])

    def wait_until_sent(self, *names):
        wait_until(lambda: not any((self.request / name).exists() for name in names))
