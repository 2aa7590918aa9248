#include "source/sql/failures.h"

#include "source/sql/batch.h"
#include "util/clock.h"

#include <inttypes.h>

/* A row that stays rejected would otherwise cross a dear line on every run of a quick schedule. */
#define LONGEST_PAUSE (5 * MINUTE)
#define AGE_TO_PAUSE 10

enum {
    MOST_RETRIED_AT_ONCE = 10000,
};

void failure_note(Notes *notes, const char *table, const char *key, Failure failure)
{
    g_autofree char *name = note_key("failed", table, key);
    g_autofree char *value = g_strdup_printf("%d %d %" PRId64 " %" PRId64, (int)failure.state,
                                             failure.deletes, failure.since, failure.latest);
    notes_set(notes, name, span_of(failure.state == FAILURE_NONE ? "" : value));
}

static int64_t take_number(char **text)
{
    int64_t number = g_ascii_strtoll(*text, text, 10);
    return MAX(number, 0);
}

static Failure failure_of(Span value)
{
    g_autofree char *text = span_dup(value);
    char *at = text;
    Failure failure = {.state = (FailureState)take_number(&at)};
    failure.deletes = take_number(&at);
    failure.since = take_number(&at);
    failure.latest = take_number(&at);
    return failure;
}

/* A line with the time and the flag, and one for each row. */
GString *manifest_new(bool holds_failures)
{
    GString *manifest = g_string_new(NULL);
    g_string_printf(manifest, "%" PRId64 " %d", g_get_real_time(), holds_failures);
    return manifest;
}

void manifest_add(GString *manifest, const char *key, bool deletes)
{
    g_string_append(g_string_append(manifest, deletes ? "\n-" : "\n+"), key);
}

/* Collecting */

static bool note_outcome(Door *door, const char *table, const char *line, Verdict verdict,
                         Notes *notes, GError **error)
{
    g_autofree char *name = note_key("failed", table, line + 1);
    g_autoptr(GString) value = g_string_new(NULL);
    if (!note_read(door, name, value, error))
        return false;
    Failure failure = failure_of(span_of_string(value));
    if (verdict == VERDICT_ACCEPTED && failure.state != FAILURE_ON_ITS_WAY)
        return true;
    failure.deletes = *line == '-';
    failure.latest = g_get_real_time();
    if (verdict == VERDICT_REJECTED && !failure.since)
        failure.since = failure.latest;
    failure.state = verdict == VERDICT_ACCEPTED   ? FAILURE_NONE
                    : verdict == VERDICT_REJECTED ? FAILURE_REJECTED
                                                  : FAILURE_PUT_OFF;
    failure_note(notes, table, line + 1, failure);
    return true;
}

static bool note_debt(Door *door, const char *table, const Debt *debt, GError **error)
{
    char *at = debt->answer ? debt->answer->str : NULL;
    bool holds_failures = at && take_number(&at) && take_number(&at);
    if (!holds_failures && debt->outcome.verdict == VERDICT_ACCEPTED)
        return true;
    g_auto(Notes) notes = {0};
    strsep(&at, "\n");
    unsigned rejections = 0;
    for (uint64_t index = 0; at; index++) {
        const char *line = strsep(&at, "\n");
        Verdict verdict = debt->rejected ? VERDICT_ACCEPTED : debt->outcome.verdict;
        if (debt->rejected && rejections < debt->rejected->len &&
            g_array_index(debt->rejected, uint64_t, rejections) == index) {
            verdict = VERDICT_REJECTED;
            rejections++;
        }
        if (*line && (holds_failures || verdict != VERDICT_ACCEPTED) &&
            !note_outcome(door, table, line, verdict, &notes, error))
            return false;
    }
    return notes_store(&notes, door, NULL, error);
}

bool failures_collect(Door *door, const char *table, GError **error)
{
    for (;;) {
        g_autoptr(GArray) debts = door_read_debts(door, table, 0, error);
        if (!debts)
            return tray_trouble(error);
        if (debts->len == 0)
            return true;
        g_autofree uint64_t *numbers = g_new(uint64_t, debts->len);
        for (unsigned i = 0; i < debts->len; i++) {
            const Debt *debt = &g_array_index(debts, Debt, i);
            numbers[i] = debt->number;
            if (!note_debt(door, table, debt, error))
                return false;
        }
        if (!tray_settle_debts(door_tray(door), table, numbers, debts->len, error))
            return tray_trouble(error);
    }
}

/* Retrying */

typedef struct {
    const TableRun *table;
    FailureState state;
    size_t prefix_length;
    GArray *wanted;
    GStringChunk *names;
    const char *last;
} Search;

static bool is_due(const Run *run, Failure failure)
{
    int64_t waited = g_get_real_time() - failure.latest;
    return run->is_by_hand || failure.state == FAILURE_PUT_OFF || waited < 0 ||
           waited >= MIN((failure.latest - failure.since) / AGE_TO_PAUSE, LONGEST_PAUSE);
}

static bool gather(void *data, Span key, Span value)
{
    Search *search = data;
    Failure failure = failure_of(value);
    if (failure.state != search->state || !is_due(search->table->run, failure))
        return true;
    search->last = g_string_chunk_insert_len(search->names, key.data, (gssize)key.length);
    /* An Audit Table brings the delete by itself, and Changed Column sees none. */
    Wanted wanted = {.key = search->last + search->prefix_length,
                     .gone = failure.deletes ? GONE_DELETE : GONE_IGNORE,
                     .failed_since = failure.since};
    g_array_append_val(search->wanted, wanted);
    return search->wanted->len < MOST_RETRIED_AT_ONCE;
}

static bool retry_those_in(TableRun *table, FailureState state, Turn turn, GError **error)
{
    g_autofree char *prefix = note_key("failed", table->options->name, "");
    g_autofree char *after = NULL;
    for (;;) {
        g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(Wanted));
        g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
        Search search = {table, state, strlen(prefix), wanted, names, NULL};
        if (!notes_visit(table->run->door, prefix, after, gather, &search, error))
            return false;
        if (wanted->len == 0)
            return true;
        if (!batch_send_wanted(table, wanted,
                               state == FAILURE_REJECTED ? REASON_RETRY : REASON_AGAIN, turn,
                               error))
            return false;
        g_free(after);
        after = g_strdup(search.last);
    }
}

bool failures_retry(TableRun *table, Turn turn, GError **error)
{
    return retry_those_in(table, FAILURE_PUT_OFF, turn, error) &&
           retry_those_in(table, FAILURE_REJECTED, turn, error);
}

static bool count_rejected(void *count, G_GNUC_UNUSED Span key, Span value)
{
    *(int64_t *)count += failure_of(value).since != 0;
    return true;
}

bool failures_publish(Door *door, const char *table, GError **error)
{
    g_autofree char *prefix = note_key("failed", table, "");
    g_autoptr(GString) oldest = g_string_new(NULL);
    int64_t count = 0;
    if (!notes_visit(door, prefix, NULL, count_rejected, &count, error))
        return false;
    if (!tray_read_oldest_owed(door_tray(door), table, oldest, error))
        return tray_trouble(error);
    int64_t stored_at = take_number(&(char *){oldest->str});
    int64_t backlog = stored_at ? g_get_real_time() - stored_at : 0;
    readings_set(door_readings(door),
                 (Reading){"table", table, "backlog", READING_DURATION, MAX(backlog, 0)});
    readings_set(door_readings(door),
                 (Reading){"table", table, "failed_rows", READING_COUNT, count});
    return true;
}
