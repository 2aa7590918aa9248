/* System calls on files, each quirk wrapped once. Failure returns false or -1 and sets errno.
 * Nothing here follows a symlink or waits on a FIFO. */
#pragma once

#include "util/text.h"

#include <dirent.h>
#include <stdint.h>
#include <sys/types.h>

/* Closes `*fd` unless it is -1, sets it to -1, and leaves errno alone. */
void fs_close(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(fs_close)))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* Opens a regular file; anything else is ELOOP or EINVAL. */
int fs_open(int folder, const char *name, int flags);

/* Creates a file that is not there yet, with mode 0660, in `group`. */
int fs_create(int folder, const char *name, gid_t group);

/* Opens a regular file to read and write, creating it as fs_create() does if need be. */
int fs_open_or_create(int folder, const char *name, gid_t group);

int fs_open_folder(int parent, const char *name);

/* Creates a folder with mode 2770, in `group`, and opens it. */
int fs_create_folder(int parent, const char *name, gid_t group);

/* A listing of `folder` with a position of its own; NULL on failure. */
DIR *fs_list(int folder);

/* The next entry other than . and ..; at the end, NULL with errno 0. */
struct dirent *fs_next_entry(DIR *listing);

bool fs_exists(int folder, const char *name);

/* Succeeds if the file is gone afterwards. */
bool fs_remove(int folder, const char *name);

/* Renames without ever replacing: EEXIST if `to` is there. */
bool fs_rename(int from_folder, const char *from, int to_folder, const char *to);

bool fs_write_at(int fd, Span bytes, uint64_t offset);

/* Reads `length` bytes, or fewer only at the end of the file. Returns the count, or -1. */
ssize_t fs_read_at(int fd, void *buffer, size_t length, uint64_t offset);

/* fsync, for a file or a folder. */
bool fs_sync(int fd);

/* Starts writing a range to disk without waiting, so that the later sync has little to do. */
void fs_start_writeback(int fd, uint64_t offset, uint64_t length);

/* Whether only this machine can change the file system that `fd` is on. */
bool fs_is_local(int fd);

typedef enum {
    WRITER_NONE,
    WRITER_PRESENT,
    WRITER_UNKNOWN,
} Writer;

/* Whether a process has the file open for writing. `fd` must be read-only and on a local file
 * system, and SIGIO must be ignored. */
Writer fs_find_writer(int fd);
