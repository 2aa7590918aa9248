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

static bool claim(Db *db, const Table *stored, const Change *const *changes, Row *rows,
                  size_t count, bool *received, GError **error)
{
    g_autofree Standing **standings = g_new(Standing *, count);
    g_autofree uint64_t *prints = g_new(uint64_t, count);
    g_autoptr(Register) book = register_open(db, stored, changes, count, standings, error);
    if (!book || !fingerprints_read(db, changes, count, prints, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Standing *standing = standings[i];
        received[i] = standing->version && standing->print == prints[i];
        if (!received[i]) {
            /* By chance, lest two sites whose clocks are behind both choose the same. */
            standing->version = rows[i].version > standing->version
                                    ? rows[i].version
                                    : standing->version + g_random_int_range(1, 1 << 16);
            standing->print = PRINT_OF_OWN_CHANGE;
        }
        rows[i].version = standing->version;
    }
    return register_save(book, error);
}

bool versions_claim(Db *db, const char *table, Row *rows, size_t count, bool *received,
                    GError **error)
{
    if (!count)
        return true;
    g_autoptr(Catalog) catalog = catalog_new(db, NULL, error);
    g_autofree Change *changes = g_new(Change, count);
    g_autofree const Change **each = g_new(const Change *, count);
    for (size_t i = 0; i < count; i++) {
        Row keys = rows[i];
        keys.table = span_of(table);
        keys.operation = ROW_DELETE;
        each[i] = &changes[i];
        if (!catalog_resolve(catalog, &keys, &changes[i], error))
            return false;
    }
    g_autoptr(Table) stored = register_prepare(db, error);
    if (!stored || !db_begin(db, DB_WRITE, error))
        return false;
    if (claim(db, stored, each, rows, count, received, error) && db_commit(db, error))
        return true;
    db_rollback(db);
    return false;
}
