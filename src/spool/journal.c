#include "spool/journal.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define NAME "journal"
#define DRAFT_NAME "journal.new"
#define SHOWN_NAME ".smm/" NAME
#define MAGIC "smm journal 1 "

enum {
    SALT_DIGITS = 8,
    HEADING_SIZE = sizeof MAGIC - 1 + SALT_DIGITS + 1,
    WITH_NEXT = 0x80,
    READ_AHEAD = 4096,
    DRAFT_CHUNK = 256 * 1024,
};

typedef struct __attribute__((packed)) {
    uint32_t checksum;
    uint32_t length;
    uint8_t type;
} RecordHead;

struct Journal {
    int fd;
    Stamp identity;
    uint32_t salt;
    bool is_draft;
    uint64_t damage;
    int failure; /* an errno; once set, nothing more is written */

    /* The journal is the file up to `tail_offset`, followed by `tail`. */
    uint64_t tail_offset;
    GString *tail;
    uint64_t written;

    uint64_t cache_offset;
    GString *cache;
};

static Journal *journal_new(int fd)
{
    Journal *journal = g_new0(Journal, 1);
    journal->fd = fd;
    journal->tail = g_string_new(NULL);
    journal->cache = g_string_new(NULL);
    if (!stamp_fd(fd, &journal->identity))
        journal->failure = errno;
    return journal;
}

void journal_free(Journal *journal)
{
    fs_close(&journal->fd);
    string_free(journal->tail);
    string_free(journal->cache);
    g_free(journal);
}

uint64_t journal_length(const Journal *journal)
{
    return journal->tail_offset + journal->tail->len;
}

bool journal_is_sound(const Journal *journal)
{
    return !journal->failure;
}

void journal_distrust(Journal *journal, int cause)
{
    journal->failure = cause;
}

uint64_t journal_damage(const Journal *journal)
{
    return journal->damage;
}

bool journal_is_in_place(const Journal *journal, const Folder *folder)
{
    Stamp stamp;
    if (!stamp_at(folder->places[PLACE_STATE], NAME, &stamp))
        return errno != ENOENT || journal->fd < 0;
    return stamp_same_file(&stamp, &journal->identity);
}

/* Salt and offset keep a stale block of an older journal from passing for part of this one. */
static uint32_t checksum(const Journal *journal, uint64_t offset, const char *record, size_t size)
{
    size_t skipped = sizeof(uint32_t);
    return (uint32_t)crc32_z(journal->salt ^ (uint32_t)offset, (const Bytef *)record + skipped,
                             size - skipped);
}

/* Sets `*bytes` to NULL if the journal ends too soon. */
static bool fetch(Journal *journal, uint64_t offset, size_t size, const char **bytes)
{
    *bytes = NULL;
    if (offset + size > journal_length(journal))
        return true;
    if (offset >= journal->tail_offset) {
        *bytes = journal->tail->str + (offset - journal->tail_offset);
        return true;
    }
    GString *cache = journal->cache;
    if (offset < journal->cache_offset || offset + size > journal->cache_offset + cache->len) {
        g_string_set_size(cache, MIN(size + READ_AHEAD, journal->tail_offset - offset));
        ssize_t count = fs_read_at(journal->fd, cache->str, cache->len, offset);
        journal->cache_offset = offset;
        g_string_truncate(cache, (size_t)MAX(count, 0));
        if (cache->len < size)
            return count >= 0;
    }
    *bytes = cache->str + (offset - journal->cache_offset);
    return true;
}

/* Leaves `record->fields.data` NULL if no whole record is there. The type keeps WITH_NEXT. */
static bool read_record(Journal *journal, uint64_t offset, Record *record, GError **error)
{
    *record = (Record){0};
    RecordHead head;
    const char *bytes;
    bool readable = fetch(journal, offset, sizeof head, &bytes);
    if (bytes) {
        memcpy(&head, bytes, sizeof head);
        size_t length = GUINT32_FROM_LE(head.length);
        readable = fetch(journal, offset, sizeof head + length, &bytes);
        if (bytes && GUINT32_FROM_LE(head.checksum) ==
                         checksum(journal, offset, bytes, sizeof head + length))
            *record = (Record){head.type, {bytes + sizeof head, length}};
    }
    return readable || fail_errno(error, "cannot read " SHOWN_NAME);
}

bool journal_read(Journal *journal, uint64_t offset, Record *record, GError **error)
{
    if (!read_record(journal, offset, record, error))
        return false;
    record->type &= ~(unsigned)WITH_NEXT;
    return record->fields.data ||
           fail_with_code(error, EBADMSG, SHOWN_NAME " was damaged while in use");
}

static bool read_heading(Journal *journal, GError **error)
{
    size_t size = MIN(journal->tail_offset, HEADING_SIZE);
    const char *heading;
    if (!fetch(journal, 0, size, &heading))
        return fail_errno(error, "cannot read " SHOWN_NAME);
    if (!heading || memcmp(heading, MAGIC, MIN(size, strlen(MAGIC))) != 0)
        return fail(error, SHOWN_NAME " is in a format that this smm does not know; if a later "
                                      "release wrote it, install that release again");
    if (size == HEADING_SIZE)
        journal->salt = (uint32_t)g_ascii_strtoull(heading + strlen(MAGIC), NULL, 16);
    return true;
}

static bool replay(Journal *journal, JournalVisitor *visit, void *context, GError **error)
{
    uint64_t visited = HEADING_SIZE;
    uint64_t checked = HEADING_SIZE;
    for (Record record; read_record(journal, checked, &record, error);) {
        if (!record.fields.data) {
            journal->damage = journal->tail_offset - MIN(visited, journal->tail_offset);
            if (visited != journal->tail_offset)
                journal->failure = EBADMSG;
            return true;
        }
        checked += sizeof(RecordHead) + record.fields.length;
        for (bool whole = !(record.type & WITH_NEXT); whole && visited < checked;) {
            if (!journal_read(journal, visited, &record, error) ||
                !visit(context, visited, record, error))
                return false;
            visited += sizeof(RecordHead) + record.fields.length;
        }
    }
    return false;
}

Journal *journal_open(const Folder *folder, JournalVisitor *visit, void *context, GError **error)
{
    int fd = fs_open(folder->places[PLACE_STATE], NAME, folder->read_only ? O_RDONLY : O_RDWR);
    if (fd < 0 && errno == ENOENT)
        return journal_new(fd);
    g_autoptr(Journal) journal = fd < 0 ? NULL : journal_new(fd);
    if (!journal || journal->failure) {
        fail_errno(error, "cannot open " SHOWN_NAME);
        return NULL;
    }
    journal->tail_offset = journal->written = journal->identity.size;
    if (!read_heading(journal, error) || !replay(journal, visit, context, error))
        return NULL;
    return g_steal_pointer(&journal);
}

static void forget_tail(Journal *journal, uint64_t up_to)
{
    GString *rest = g_string_new_len(journal->tail->str + (up_to - journal->tail_offset),
                                     (gssize)(journal_length(journal) - up_to));
    string_free(journal->tail);
    journal->tail = rest;
    journal->tail_offset = up_to;
}

static void write_tail(Journal *journal)
{
    uint64_t from = journal->written;
    journal->written = journal_length(journal);
    Span bytes = {journal->tail->str + (from - journal->tail_offset), journal->written - from};
    if (!journal->failure && !fs_write_at(journal->fd, bytes, from))
        journal->failure = errno;
    if (journal->is_draft)
        forget_tail(journal, journal->written);
}

static uint64_t add_to_tail(Journal *journal, Record record, bool with_next)
{
    uint64_t offset = journal_length(journal);
    size_t start = journal->tail->len;
    RecordHead head = {
        .length = GUINT32_TO_LE((uint32_t)record.fields.length),
        .type = (uint8_t)(record.type | (with_next ? WITH_NEXT : 0)),
    };
    string_append_span(journal->tail, (Span){(const char *)&head, sizeof head});
    string_append_span(journal->tail, record.fields);
    char *bytes = journal->tail->str + start;
    head.checksum = GUINT32_TO_LE(checksum(journal, offset, bytes, journal->tail->len - start));
    memcpy(bytes, &head, sizeof head);
    return offset;
}

uint64_t journal_append(Journal *journal, Record record, bool with_next)
{
    uint64_t offset = add_to_tail(journal, record, with_next);
    if (journal->is_draft ? journal->tail->len >= DRAFT_CHUNK : !with_next)
        write_tail(journal);
    return offset;
}

uint64_t journal_append_lazily(Journal *journal, Record record)
{
    return add_to_tail(journal, record, false);
}

void journal_flush(Journal *journal)
{
    if (journal->written < journal_length(journal))
        write_tail(journal);
}

JournalSync journal_sync_begin(const Journal *journal)
{
    bool needed = !journal->failure && journal->written > journal->tail_offset;
    return (JournalSync){needed ? journal->fd : -1, journal->written, journal->failure};
}

void journal_sync_run(JournalSync *sync)
{
    if (sync->fd >= 0 && fdatasync(sync->fd) != 0)
        sync->failure = errno;
}

bool journal_sync_end(Journal *journal, JournalSync sync, GError **error)
{
    if (sync.failure)
        journal->failure = sync.failure;
    if (journal->failure) {
        errno = journal->failure;
        return fail_errno(error, "cannot write " SHOWN_NAME);
    }
    if (sync.length > journal->tail_offset)
        forget_tail(journal, sync.length);
    return true;
}

Journal *journal_draft(const Folder *folder, GError **error)
{
    int state = folder->places[PLACE_STATE];
    int fd = fs_remove(state, DRAFT_NAME) ? fs_create(state, DRAFT_NAME, folder->group) : -1;
    if (fd < 0) {
        fail_errno(error, "cannot create .smm/" DRAFT_NAME);
        return NULL;
    }
    Journal *draft = journal_new(fd);
    draft->is_draft = true;
    draft->salt = g_random_int();
    g_string_printf(draft->tail, MAGIC "%0*x\n", SALT_DIGITS, draft->salt);
    return draft;
}

bool journal_install(Journal *draft, const Folder *folder, GError **error)
{
    int state = folder->places[PLACE_STATE];
    write_tail(draft);
    errno = draft->failure;
    if (draft->failure || !fs_sync(draft->fd) || renameat(state, DRAFT_NAME, state, NAME) != 0) {
        fail_errno(error, "cannot write .smm/" DRAFT_NAME);
        fs_remove(state, DRAFT_NAME);
        return false;
    }
    draft->is_draft = false;
    /* It is the journal now in any case; the next sync reports this. */
    if (!fs_sync(state))
        draft->failure = errno;
    return true;
}
