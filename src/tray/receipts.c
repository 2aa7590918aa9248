#include "tray/receipts.h"

#include "util/clock.h"

#define KEPT_FOR_A_SENDER INT64_C(100000)
#define KEPT_ONCE_SETTLED (30 * DAY)

/* Of the receipt numbered ?1: its last message has an outcome, and none was withdrawn. */
#define HAS_ALL_OUTCOMES                                                                           \
    "(SELECT max(o.number) = ?1 + max(r.count) - 1 AND max(o.verdict) <= 2 "                       \
    "FROM receipts r, outcomes o WHERE r.number = ?1 AND o.number BETWEEN ?1 AND ?1 + r.count - "  \
    "1)"
G_STATIC_ASSERT(VERDICT_REJECTED == 2 && VERDICT_TRY_LATER > VERDICT_REJECTED);

enum {
    MOST_DEBT_BYTES = 2 * 1024 * 1024,
    BYTES_FOR_A_DEBT = 400,
};

static void drop(Database *database, Rows *receipt)
{
    int64_t number = rows_number(receipt, 0);
    database_run(database, "DELETE FROM outcomes WHERE number >= ?1 AND number < ?1 + ?2", "nn",
                 number, rows_number(receipt, 1));
    database_run(database, "DELETE FROM receipts WHERE number = ?", "n", number);
}

static void drop_all(Database *database, Rows *receipts)
{
    for (; receipts; receipts = database_next(database, receipts))
        drop(database, receipts);
}

bool receipt_recall(Database *database, Offer *offer, int64_t now)
{
    if (offer->id.length == 0)
        return false;
    Rows *receipt = database_run(database,
                                 "SELECT number, count, expires < ? AND NOT owed, answer, owed "
                                 "FROM receipts WHERE sender = ? AND id = ?",
                                 "nts", now, offer->sender, offer->id);
    if (rows_number(receipt, 2)) {
        drop(database, receipt);
        return false;
    }
    if (!receipt)
        return false;
    offer->is_repeat = true;
    offer->number = (uint64_t)rows_number(receipt, 0);
    offer->first_answer = rows_copy(receipt, 3);
    if (offer->want == WANT_OUTCOME_HOME && !rows_number(receipt, 4))
        database_run(database, "UPDATE receipts SET owed = 1 WHERE number = ?", "n", offer->number);
    return true;
}

void receipt_issue(Database *database, const Offer *offer, int64_t now)
{
    if (offer->id.length == 0 && offer->want == WANT_NOTHING)
        return;
    database_run(database, "INSERT INTO receipts VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?)",
                 "nntsnnsn", offer->number, MAX(offer->bundle.count, 1), offer->sender, offer->id,
                 offer->keep_for == NEVER ? 0 : now + offer->keep_for,
                 (int64_t)(offer->want == WANT_OUTCOME_HOME), offer->answer,
                 (int64_t)(offer->keep_for == NEVER));
    if (offer->bundle.count > 0)
        return;
    NumberedOutcome refusal = {.number = offer->number};
    outcome_set(&refusal.outcome, VERDICT_REJECTED,
                "the receiving folder finds no %s message in it", offer->bundle.format->name);
    receipt_add_outcome(database, &refusal);
    outcome_clear(&refusal.outcome);
}

void receipt_add_outcome(Database *database, const NumberedOutcome *numbered)
{
    const Outcome *outcome = &numbered->outcome;
    database_run(database,
                 "INSERT OR IGNORE INTO outcomes SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?1 < "
                 "(SELECT number + count FROM receipts WHERE number <= ?1 ORDER BY number DESC)",
                 "nntss", numbered->number, (int64_t)outcome->verdict, outcome->reason,
                 span_of_string(outcome->response), span_of_string(outcome->update));
}

static bool says_nothing(const Outcome *outcome)
{
    return outcome->verdict == VERDICT_ACCEPTED && !outcome->reason && !outcome->response &&
           !outcome->update;
}

/* An offer may hold thousands of messages, and its last outcome shows that it is complete. */
void receipts_add_outcomes(Database *database, const GArray *outcomes)
{
    uint64_t first = 0, end = 0;
    for (unsigned i = 0; i < outcomes->len; i++) {
        const NumberedOutcome *numbered = &g_array_index(outcomes, NumberedOutcome, i);
        if (numbered->number < first || numbered->number >= end) {
            Rows *receipt = database_run(database,
                                         "SELECT number, number + count FROM receipts "
                                         "WHERE number <= ? ORDER BY number DESC",
                                         "n", numbered->number);
            first = (uint64_t)rows_number(receipt, 0);
            end = (uint64_t)rows_number(receipt, 1);
        }
        if (numbered->number + 1 == end || !says_nothing(&numbered->outcome))
            receipt_add_outcome(database, numbered);
    }
}

void receipt_read_outcome(Database *database, uint64_t number, Outcome *outcome)
{
    Rows *rows =
        database_run(database,
                     "SELECT verdict, reason, response, updates FROM receipts, outcomes "
                     "WHERE receipts.number = ?1 AND outcomes.number BETWEEN ?1 AND ?1 + count - 1 "
                     "AND " HAS_ALL_OUTCOMES " ORDER BY outcomes.number",
                     "n", number);
    for (; rows; rows = database_next(database, rows)) {
        Span reason = rows_bytes(rows, 1);
        Outcome part = {
            .verdict =
                rows_number(rows, 0) == VERDICT_ACCEPTED ? VERDICT_ACCEPTED : VERDICT_REJECTED,
            .reason = reason.length > 0 ? span_dup(reason) : NULL,
            .response = rows_copy(rows, 2),
            .update = rows_copy(rows, 3),
        };
        outcome_join(outcome, &part);
        outcome_clear(&part);
    }
}

static GArray *read_rejected(Database *database, uint64_t number)
{
    GArray *rejected = g_array_new(false, false, sizeof(uint64_t));
    Rows *rows = database_run(database,
                              "SELECT outcomes.number - ?1 FROM receipts, outcomes "
                              "WHERE receipts.number = ?1 AND verdict <> ?2 "
                              "AND outcomes.number BETWEEN ?1 AND ?1 + count - 1 ORDER BY 1",
                              "nn", number, (int64_t)VERDICT_ACCEPTED);
    for (; rows; rows = database_next(database, rows))
        g_array_append_vals(rejected, &(uint64_t){(uint64_t)rows_number(rows, 0)}, 1);
    return rejected;
}

void receipts_read_debts(Database *database, const char *sender, uint64_t after, uint64_t through,
                         GArray *debts)
{
    Rows *rows = database_run(database,
                              "SELECT number, id, answer FROM receipts INDEXED BY receipts_owed "
                              "WHERE owed AND sender = ?1 AND number > ?2 AND number <= ?3 "
                              "AND number + count - 1 <= ?3 ORDER BY number",
                              "tnn", sender, after, through);
    for (size_t size = 0; rows && size < MOST_DEBT_BYTES; rows = database_next(database, rows)) {
        Debt debt = {.number = (uint64_t)rows_number(rows, 0),
                     .id = rows_copy(rows, 1),
                     .answer = rows_copy(rows, 2)};
        receipt_read_outcome(database, debt.number, &debt.outcome);
        if (debt.outcome.verdict == VERDICT_NONE)
            outcome_set(&debt.outcome, VERDICT_TRY_LATER,
                        "the receiving folder no longer has the message");
        if (debt.outcome.verdict == VERDICT_REJECTED)
            debt.rejected = read_rejected(database, debt.number);
        size += BYTES_FOR_A_DEBT + span_of_string(debt.answer).length +
                span_of_string(debt.outcome.response).length +
                span_of_string(debt.outcome.update).length;
        g_array_append_val(debts, debt);
    }
}

/* Without an outcome, the receipt would have the message taken for a repeat when it comes again. */
void receipt_settle(Database *database, const char *sender, uint64_t number, int64_t now)
{
    Rows *receipt = database_run(database,
                                 "SELECT number, count, id NOT NULL AND " HAS_ALL_OUTCOMES
                                 " FROM receipts WHERE number = ?1 AND "
                                 "sender = ?2 AND owed",
                                 "nt", number, sender);
    if (rows_number(receipt, 2))
        database_run(
            database,
            "UPDATE receipts SET owed = 0, expires = iif(lasting, ?, expires) WHERE number = ?",
            "nn", now + KEPT_ONCE_SETTLED, number);
    else if (receipt)
        drop(database, receipt);
}

bool receipt_is_owed(Database *database, const char *sender, Span id)
{
    return database_run(database, "SELECT 1 FROM receipts WHERE sender = ? AND id = ? AND owed",
                        "ts", sender, id);
}

Span receipt_oldest_owed(Database *database, const char *sender)
{
    return rows_bytes(database_run(database,
                                   "SELECT answer FROM receipts INDEXED BY receipts_owed "
                                   "WHERE owed AND sender = ? ORDER BY number",
                                   "t", sender),
                      0);
}

void bookmark_write(Database *database, const Bookmark *bookmark, int64_t now)
{
    if (bookmark->value.length == 0)
        database_run(database, "DELETE FROM bookmarks WHERE key = ?", "s", bookmark->key);
    else
        database_run(database, "REPLACE INTO bookmarks VALUES (?, ?, nullif(?, 0))", "ssn",
                     bookmark->key, bookmark->value,
                     bookmark->keep_for ? now + bookmark->keep_for : 0);
}

Span bookmark_read(Database *database, Span key, int64_t now)
{
    return rows_bytes(
        database_run(database,
                     "SELECT value FROM bookmarks WHERE key = ? AND (expires < ?) IS NOT TRUE",
                     "sn", key, now),
        0);
}

void bookmarks_visit(Database *database, Span prefix, Span after, int64_t now,
                     BookmarkVisitor visit, void *data)
{
    Rows *rows =
        database_run(database,
                     "SELECT key, value FROM bookmarks WHERE key >= max(?1, ifnull(?2, ?1)) "
                     "AND key IS NOT ?2 AND (expires < ?3) IS NOT TRUE ORDER BY key",
                     "ssn", prefix, after, now);
    for (; rows; rows = database_next(database, rows)) {
        Span key = rows_bytes(rows, 0);
        if (!span_equal((Span){key.data, MIN(key.length, prefix.length)}, prefix) ||
            !visit(data, key, rows_bytes(rows, 1)))
            return;
    }
}

void receipts_drop_expired(Database *database, int64_t now)
{
    drop_all(database,
             database_run(database,
                          "SELECT number, count FROM receipts WHERE expires < ? AND NOT owed", "n",
                          now));
    database_run(database, "DELETE FROM bookmarks WHERE expires < ?", "n", now);
}

void receipts_drop_surplus(Database *database)
{
    drop_all(database,
             database_run(database,
                          "SELECT number, count FROM (SELECT number, count, owed, row_number() "
                          "OVER (PARTITION BY sender ORDER BY number DESC) AS age "
                          "FROM receipts WHERE lasting) WHERE age > ? AND NOT owed",
                          "n", KEPT_FOR_A_SENDER));
}
