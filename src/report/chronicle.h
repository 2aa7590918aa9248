/* Reads history/ from the newest line to the oldest, in little memory. It looks for bytes, so that
 * only the lines that matter are ever parsed. Damaged and unfinished lines are passed over. */
#pragma once

#include "report/period.h"
#include "spool/folder.h"
#include "util/text.h"

#define DAY_LENGTH (sizeof "2027-01-31" - 1)
#define LINE_START "{\"time\":\""

typedef struct {
    const char *day;
    uint64_t offset;
    Span text;
    int64_t time;
} HistoryLine;

typedef struct {
    Span needle; /* matches in any letter case */

    /* Whether this occurrence of the needle counts, given all the text around it. May be NULL. */
    bool (*counts)(Span before, Span after);

    /* Gets each line of the period in which one counts. Returns false to stop. */
    bool (*visit)(void *context, const HistoryLine *line);
    void *context;
    Period period;
} Sieve;

/* Opens a connection for reading only. The caller closes it, also after a failure. */
bool chronicle_open(Folder *folder, const char *connection, GError **error) MUST_CHECK;

/* As folder_open_place(), but a place that is not there is no error: it stays -1. */
bool chronicle_open_place(Folder *folder, Place place, GError **error) MUST_CHECK;

/* The days that have a file and may hold lines from `since` on, newest first; NULL on failure. */
GPtrArray *chronicle_days(Folder *folder, int64_t since, GError **error);

/* Returns -1 and sets errno on failure. */
int chronicle_open_day(const Folder *folder, const char *day);

/* Sifts the lines from `*from` on, and moves that past the last whole one. Sets errno on failure.
 */
bool chronicle_sift_day(int fd, const char *day, uint64_t *from, const Sieve *sieve);

/* Sifts all days, even if one cannot be read. */
bool chronicle_sift(Folder *folder, const Sieve *sieve, GError **error) MUST_CHECK;

/* Shows the sieve's visitor the one line that starts at `offset`, if there is one. */
void chronicle_visit_line(int fd, const char *day, uint64_t offset, const Sieve *sieve);

/* Keeps the first error as a sentence that names the connection, and clears `error`. */
void chronicle_note_trouble(char **trouble, const char *connection, GError **error);
