#include "spool/held.h"

#include "util/fs.h"
#include "util/locked.h"

#include <fcntl.h>

/* In .smm/: a name and a reason for each file, each ending in NUL. Losing it repeats log lines. */
#define LIST_NAME "held"

enum {
    LONGEST_LIST = 64 * 1024 * 1024,
};

typedef struct {
    uint64_t digest; /* 0 if the file must be looked at again */
    unsigned round;
    char *reason;
} HeldFile;

static void held_file_free(void *file)
{
    g_ref_string_release(((HeldFile *)file)->reason);
    g_free(file);
}

void held_clear(Held *held)
{
    g_clear_pointer(&held->files, g_hash_table_unref);
}

unsigned held_count(Held *held)
{
    LOCKED(held);
    return held->files ? g_hash_table_size(held->files) : 0;
}

static HeldFile *find(const Held *held, const char *name)
{
    return held->files ? g_hash_table_lookup(held->files, name) : NULL;
}

static HeldFile *insert(Held *held, const char *name, const char *reason)
{
    if (!held->files)
        held->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, held_file_free);
    HeldFile *file = g_new0(HeldFile, 1);
    file->reason = g_ref_string_new_intern(reason);
    g_hash_table_insert(held->files, g_strdup(name), file);
    return file;
}

static void load(Held *held, const Spool *spool)
{
    if (held->loaded || spool_place(spool, PLACE_STATE) < 0)
        return;
    held->loaded = true;
    AUTO_CLOSE int fd = fs_open(spool_place(spool, PLACE_STATE), LIST_NAME, O_RDONLY);
    Stamp stamp;
    if (fd < 0 || !stamp_fd(fd, &stamp) || stamp.size > LONGEST_LIST)
        return;
    held->written = stamp.modified;
    g_autofree char *list = g_malloc0(stamp.size + 2);
    ssize_t length = fs_read_at(fd, list, stamp.size, 0);
    for (const char *name = list; name - list < length;) {
        const char *reason = name + strlen(name) + 1;
        insert(held, name, reason);
        name = reason + strlen(reason) + 1;
    }
}

static bool save(const Held *held, const Spool *spool)
{
    int state = spool_place(spool, PLACE_STATE);
    if (!fs_remove(state, LIST_NAME) || !held->files)
        return !held->files;
    g_autoptr(GString) list = g_string_new(NULL);
    GHashTableIter files;
    void *name, *file;
    g_hash_table_iter_init(&files, held->files);
    while (g_hash_table_iter_next(&files, &name, &file))
        g_string_append_printf(list, "%s%c%s%c", (char *)name, 0, ((HeldFile *)file)->reason, 0);
    AUTO_CLOSE int fd = fs_create(state, LIST_NAME, spool->folder.group);
    return fd >= 0 && fs_write_at(fd, span_of_string(list), 0);
}

void held_add(Held *held, const Spool *spool, const char *name, const char *reason,
              const Stamp *stamp)
{
    LOCKED(held);
    load(held, spool);
    HeldFile *file = find(held, name);
    if (!file || !g_str_equal(file->reason, reason)) {
        log_line(spool->log, "%s is held: %s", name, reason);
        file = insert(held, name, reason);
        held->changed = true;
    }
    file->round = held->round;
    file->digest = stamp && stamp_is_conclusive(stamp) ? stamp_digest(stamp) : 0;
}

const char *held_reason(Held *held, const Spool *spool, const char *name)
{
    load(held, spool);
    const HeldFile *file = find(held, name);
    return file ? file->reason : NULL;
}

bool held_again(Held *held, const char *name, const Stamp *stamp)
{
    LOCKED(held);
    HeldFile *file = find(held, name);
    if (!file || file->digest != stamp_digest(stamp))
        return false;
    file->round = held->round;
    return true;
}

static void doubt(G_GNUC_UNUSED void *name, void *file, G_GNUC_UNUSED void *unused)
{
    ((HeldFile *)file)->digest = 0;
}

void held_doubt_all(Held *held)
{
    if (held->files)
        g_hash_table_foreach(held->files, doubt, NULL);
}

void held_begin_round(Held *held)
{
    held->round++;
}

static gboolean is_from_earlier_round(G_GNUC_UNUSED void *name, void *file, void *held)
{
    return ((HeldFile *)file)->round != ((Held *)held)->round;
}

void held_end_round(Held *held, const Spool *spool)
{
    LOCKED(held);
    load(held, spool);
    if (held->files && g_hash_table_foreach_remove(held->files, is_from_earlier_round, held) > 0)
        held->changed = true;
    if (held->files && g_hash_table_size(held->files) == 0)
        held_clear(held);
    if (held->changed)
        held->changed = !save(held, spool);
}
