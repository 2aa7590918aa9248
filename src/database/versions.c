#include "database/versions.h"

#include "database/fingerprint.h"
#include "database/register.h"

bool versions_are_kept(Db *db, const char *table, bool *kept, GError **error)
{
    *kept = false;
    g_autoptr(Table) described = table_describe(db, table, error);
    if (!described)
        return false;
    g_autoptr(GError) why = NULL;
    g_autoptr(Table) stored = table_describe(db, REGISTER_TABLE, &why);
    if (!stored)
        return why->code == VERDICT_SETUP_PROBLEM || db_fail(error, why->code, "%s", why->message);
    Cell name = cell_of_text(described->quoted);
    g_autoptr(DbRows) rows =
        db_query(db, (Sql){"SELECT 1 FROM " REGISTER_TABLE " WHERE leaf = ?", &name, 1}, error);
    const Cell *cells;
    if (!rows || !db_next(rows, &cells, error)) {
        g_prefix_error(error, "cannot read the table " REGISTER_TABLE ": ");
        return false;
    }
    *kept = cells != NULL;
    return true;
}

static void claim_as_own(Row *row, Standing *standing)
{
    /* By chance, lest two sites whose clocks are behind both choose the same. */
    int64_t least = standing->version + VERSION_GAP + g_random_int_range(0, 1 << 16);
    row->version = MAX(row->version, least);
    *standing = (Standing){.version = row->version, .origin = ORIGIN_HERE};
}

static bool has_other_children(const Standing *standing, Print now)
{
    return now.child_tables && now.child_tables != standing->print.child_tables;
}

static bool is_as_written(const Standing *standing, Print now)
{
    Print written = standing->print;
    return standing->origin != ORIGIN_HERE && now.row == written.row &&
           (now.child_tables != written.child_tables || now.children == written.children);
}

static bool pass_on(Claimant claimant, Row *row, Standing *standing, Print now, GError **error)
{
    if (claimant.relay != RELAY_YES)
        return db_fail(error, VERDICT_SETUP_PROBLEM,
                       "it has rows from another site, and smm cannot tell whether this folder "
                       "leads back there; write \"Relay: no\" if it does, or \"Relay: yes\" if it "
                       "leads to a third site");
    /* A row that goes on in another form needs a new version: the least, so that its origin's next
     * change, which may be on its way, is not taken for an old one. */
    standing->version += has_other_children(standing, now) || claimant.sends_again;
    row->version = standing->version;
    return true;
}

static bool hold_back(Claimant claimant, Row *row, Standing *standing, Print now, bool *is_echo,
                      GError **error)
{
    if (row->operation != ROW_DELETE && has_other_children(standing, now)) {
        if (!claimant.sends_again)
            return db_fail(error, VERDICT_SETUP_PROBLEM,
                           "the other site sends its rows with other child tables; list the same "
                           "Child Tables at both sites, and then run 'smm sync --full' here");
        standing->version++;
        standing->print = now;
    }
    row->version = standing->version;
    if (row->operation == ROW_DELETE && now.row) {
        *is_echo = true; /* it only fails this site's Filter */
    } else if (!claimant.sends_again) {
        row->two_way = TWO_WAY_RETURNED;
        *is_echo = standing->origin != ORIGIN_CONTESTED &&
                   !(standing->origin == ORIGIN_UNRECORDED && claimant.sent_unrecorded);
    }
    return true;
}

static bool claim_row(Claimant claimant, Row *row, Standing *standing, Print now, bool *is_echo,
                      GError **error)
{
    *is_echo = false;
    row->two_way = TWO_WAY_RECORDED;
    if (!is_as_written(standing, now)) {
        claim_as_own(row, standing);
        return true;
    }
    return claimant.relay == RELAY_NO || (claimant.peer && claimant.peer == standing->peer)
               ? hold_back(claimant, row, standing, now, is_echo, error)
               : pass_on(claimant, row, standing, now, error);
}

static bool claim(Db *db, Claimant claimant, const Table *stored, const Change *const *changes,
                  Row *rows, size_t count, bool *is_echo, GError **error)
{
    g_autofree Standing **standings = g_new(Standing *, count);
    g_autofree Print *prints = g_new(Print, count);
    g_autoptr(Register) book = register_open(db, stored, changes, count, standings, error);
    if (!book || !fingerprints_read(db, changes, count, prints, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!claim_row(claimant, &rows[i], standings[i], prints[i], &is_echo[i], error))
            return false;
    return register_save(book, error);
}

bool versions_claim(Db *db, Claimant claimant, Row *rows, size_t count, bool *is_echo,
                    GError **error)
{
    if (!count)
        return true;
    g_autoptr(Catalog) catalog = catalog_new(db, NULL, error);
    g_autofree Change *changes = g_new(Change, count);
    g_autofree const Change **each = g_new(const Change *, count);
    for (size_t i = 0; i < count; i++) {
        Row keys = rows[i];
        keys.table = span_of(claimant.table);
        keys.operation = ROW_DELETE;
        each[i] = &changes[i];
        if (!catalog_resolve(catalog, &keys, &changes[i], error))
            return false;
    }
    g_autoptr(Table) stored = register_prepare(db, error);
    if (!stored || !db_begin(db, DB_WRITE, error))
        return false;
    if (claim(db, claimant, stored, each, rows, count, is_echo, error) && db_commit(db, error))
        return true;
    db_rollback(db);
    return false;
}
