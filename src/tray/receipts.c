#include "tray/receipts.h"

#include "util/clock.h"

#define KEPT_FOR_A_SENDER INT64_C(100000)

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
    if (offer->id.length > 0 || offer->want != WANT_NOTHING)
        database_run(database, "INSERT INTO receipts VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?)",
                     "nntsnnsn", offer->number, offer->bundle.count, offer->sender, offer->id,
                     offer->keep_for == NEVER ? 0 : now + offer->keep_for,
                     (int64_t)(offer->want == WANT_OUTCOME_HOME), offer->answer,
                     (int64_t)(offer->keep_for == NEVER));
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

void receipt_read_outcome(Database *database, uint64_t number, Outcome *outcome)
{
    Rows *rows =
        database_run(database,
                     "SELECT verdict, reason, response, updates FROM receipts, outcomes "
                     "WHERE receipts.number = ?1 AND outcomes.number BETWEEN ?1 AND ?1 + count - 1 "
                     "AND EXISTS (SELECT 1 FROM outcomes WHERE number = ?1 + count - 1) ORDER BY "
                     "outcomes.number",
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
