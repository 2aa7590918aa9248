/* A file that is appended to through a buffer, and whose length the journal records. */
#pragma once

#include "spool/spool.h"

/* Starts zeroed, and can be opened again and again. */
typedef struct {
    bool is_open;
    int fd;
    Place place;
    Name name;
    GString *buffer;
    uint64_t written;
    uint64_t written_back;
    bool unsynced;
    int failure; /* an errno */
} Output;

/* Opens or creates the file, to append to it. With `cut_back`, what lies past `length` is left from
 * before a crash, and goes. If output_length() then differs from `length`, someone else has been at
 * the file: record that before writing. */
bool output_open(Output *output, Spool *spool, Place place, const char *name, uint64_t length,
                 bool cut_back, GError **error) MUST_CHECK;

/* Makes durable what was found on opening, so that its length can be recorded. */
bool output_sync_as_found(Output *output, Spool *spool, GError **error) MUST_CHECK;

/* Whether someone has moved, removed, cut or added to it since it was last flushed. */
bool output_was_disturbed(const Output *output, const Spool *spool);

uint64_t output_length(const Output *output);

/* output_flush() reports what went wrong in here. */
Sink output_sink(Output *output);

/* Writes the buffer, and has the next spool_sync() cover the file. Does nothing if it is closed. */
bool output_flush(Output *output, Spool *spool, GError **error) MUST_CHECK;

/* Drops what was not flushed. */
void output_close(Output *output);
void output_clear(Output *output);
