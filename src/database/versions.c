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

/* Returns whether it is an echo. */
static bool claim_row(Claimant claimant, Row *row, Standing *standing, Print now)
{
    Print written = standing->print;
    bool knows_children = now.child_tables == written.child_tables;
    row->two_way = TWO_WAY_RECORDED;
    if (standing->origin == ORIGIN_HERE || now.row != written.row ||
        (knows_children && now.children != written.children)) {
        claim_as_own(row, standing);
        return false;
    }
    /* A row that goes on in another form needs a new version: the least, so that its origin's next
     * change, which may be on its way, is not taken for an old one. */
    bool has_other_children = now.child_tables && !knows_children;
    bool is_from_peer = claimant.peer && claimant.peer == standing->peer && !has_other_children;
    standing->version += has_other_children || (claimant.sends_again && !is_from_peer);
    row->version = standing->version;
    if (!is_from_peer)
        return false;
    if (row->operation == ROW_DELETE && now.row)
        return true; /* it only fails this site's Filter */
    if (claimant.sends_again)
        return false;
    row->two_way = TWO_WAY_RETURNED;
    return standing->origin != ORIGIN_CONTESTED &&
           !(standing->origin == ORIGIN_UNRECORDED && claimant.sent_unrecorded);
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
        is_echo[i] = claim_row(claimant, &rows[i], standings[i], prints[i]);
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
