/* The jobs in sending order, at a few dozen bytes each: the rest of a job stays in the journal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ENTRY_STARTED = 1 << 0,
    ENTRY_FILED = 1 << 1,
    ENTRY_STAGED = 1 << 2,  /* its backup is not in place yet */
    ENTRY_CLAIMED = 1 << 3, /* the window has it */
    ENTRY_VIEWED = 1 << 4,  /* .work shows it */
    ENTRY_VISITED = 1 << 5, /* by the walk now under way */
    ENTRY_REMOVED = 1 << 6,
} EntryFlag;

typedef struct {
    uint64_t offset; /* of its latest JOB record */
    uint64_t request_digest;
    uint32_t generation;
    uint8_t flags;
    char name[];
} Entry;

/* Ways to go through the entries, handing out each once. */
typedef enum {
    PASS_SEND_STARTED, /* in the order in which they started */
    PASS_SEND,
    PASS_VIEW,
    PASS_FILED,
    PASS_ALL,
    PASS_COUNT,
} Pass;

typedef struct {
    GPtrArray *entries; /* by name, then generation; holds removed ones until there are many */
    GQueue started;     /* and not filed */
    unsigned removed;
    unsigned filed;
    unsigned cursors[PASS_COUNT]; /* no earlier entry is due in that pass */
} Backlog;

void backlog_init(Backlog *backlog);
void backlog_clear(Backlog *backlog);

unsigned backlog_count(const Backlog *backlog);

/* These give NULL if there is none. */
Entry *backlog_find(const Backlog *backlog, const char *name, uint32_t generation);
Entry *backlog_newest(const Backlog *backlog, const char *name);

/* Finds the entry, or adds it. */
Entry *backlog_put(Backlog *backlog, const char *name, uint32_t generation);
void backlog_remove(Backlog *backlog, Entry *entry);

/* The only way to change flags. */
void backlog_flag(Backlog *backlog, Entry *entry, unsigned set, unsigned clear);

/* The first entry that this pass has not handed out yet. */
Entry *backlog_next(Backlog *backlog, Pass pass);
void backlog_rewind(Backlog *backlog, Pass pass);
