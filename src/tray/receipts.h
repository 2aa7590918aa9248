/* The tray's memory: receipts, the outcomes that belong to them, and bookmarks. */
#pragma once

#include "tray/database.h"
#include "tray/tray.h"

/* Fills in the results, if the offer is a repeat. */
bool receipt_recall(Database *database, Offer *offer, int64_t now);

/* For an offer that has its number. */
void receipt_issue(Database *database, const Offer *offer, int64_t now);

void receipt_add_outcome(Database *database, const NumberedOutcome *outcome);
void receipts_add_outcomes(Database *database, const GArray *outcomes);
void receipt_read_outcome(Database *database, uint64_t number, Outcome *outcome);

void receipts_read_debts(Database *database, const char *sender, uint64_t after, uint64_t through,
                         GArray *debts);
void receipt_settle(Database *database, const char *sender, uint64_t number, int64_t now);
bool receipt_is_owed(Database *database, const char *sender, Span id);
Span receipt_oldest_owed(Database *database, const char *sender);

void bookmark_write(Database *database, const Bookmark *bookmark, int64_t now);
Span bookmark_read(Database *database, Span key, int64_t now);
void bookmarks_visit(Database *database, Span prefix, Span after, int64_t now,
                     BookmarkVisitor visit, void *data);

void receipts_drop_expired(Database *database, int64_t now);

/* Drops the oldest of those that hold lasting ids. Reads them all, so it is for now and then. */
void receipts_drop_surplus(Database *database);
