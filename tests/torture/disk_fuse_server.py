"""disk_fuse_server.py BEHIND MOUNT: a passthrough file system that obeys the lines `hang` and
`resume` on its input. It prints a line once mounted and one for each order, and ends at EOF.

As on many network mounts, there are no flags for rename, no leases and no birth times.
"""

import os
import sys
import threading

import fusepy

STAT = "st_atime st_ctime st_gid st_ino st_mode st_mtime st_nlink st_size st_uid".split()

answering = threading.Event()


def obey():
    answering.set()
    print(flush=True)
    for line in sys.stdin:
        (answering.clear if line == "hang\n" else answering.set)()
        print(flush=True)
    os._exit(0)


class Passthrough(fusepy.Operations):
    def __call__(self, operation, path, *arguments):
        if operation == "init":
            return threading.Thread(target=obey, daemon=True).start()
        answering.wait()
        return super().__call__(operation, f".{path}", *arguments)

    chmod, chown, mkdir, rmdir, unlink = os.chmod, os.chown, os.mkdir, os.rmdir, os.unlink
    open, utimens = os.open, os.utime

    def getattr(self, path, fd=None):
        status = os.lstat(path)
        return {key: getattr(status, key) for key in STAT}

    def readdir(self, path, fd):
        return [".", "..", *os.listdir(path)]

    def create(self, path, mode):
        return os.open(path, os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fd):
        return os.pread(fd, size, offset)

    def write(self, path, data, offset, fd):
        return os.pwrite(fd, data, offset)

    def truncate(self, path, length, fd=None):
        os.truncate(path, length)

    def rename(self, path, to):
        os.rename(path, f".{to}")

    def link(self, path, existing):
        os.link(f".{existing}", path)

    def release(self, path, fd):
        os.close(fd)


os.chdir(sys.argv[1])
os.umask(0)
fusepy.FUSE(
    Passthrough(), sys.argv[2], foreground=True, use_ino=True, attr_timeout=0, entry_timeout=0
)
