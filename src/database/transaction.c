#include "database/transaction.h"

#include "database/fingerprint.h"
#include "database/register.h"
#include "database/statements.h"

#define ENOUGH_TO_EXPECT_MORE 20

/* Changes that the same statements can make: alike in form, and each to another row. */
typedef struct {
    const Change *const *changes;
    size_t count;
    bool all_unheard_of;
} Run;

static bool are_alike(const Change *a, const Change *b)
{
    bool alike = a->operation == b->operation && a->brood_count == b->brood_count &&
                 shape_equal(a->values.shape, b->values.shape);
    for (size_t i = 0; alike && i < a->brood_count; i++)
        alike = shape_equal(a->broods[i].link.shape, b->broods[i].link.shape);
    return alike;
}

static bool has_primary_key(const Shape *shape)
{
    size_t in_table = 0, in_shape = 0;
    for (size_t i = 0; i < shape->table->count; i++)
        in_table += shape->table->columns[i].key_place > 0;
    for (size_t i = 0; i < shape->key_width; i++)
        in_shape += shape->columns[i]->key_place > 0;
    return in_table == shape->key_width && in_shape == shape->key_width;
}

static bool delete_children(Db *db, Run run, GError **error)
{
    g_autofree Values *links = g_new(Values, run.count);
    int64_t changed = 0;
    for (size_t brood = run.changes[0]->brood_count; brood-- > 0;) {
        for (size_t i = 0; i < run.count; i++)
            links[i] = run.changes[i]->broods[brood].link;
        if (!statement_run(db, STATEMENT_DELETE, links, run.count, &changed, error))
            return false;
    }
    return true;
}

static bool insert_children(Db *db, Run run, GError **error)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(Values));
    for (size_t brood = 0; brood < run.changes[0]->brood_count; brood++)
        for (size_t i = 0; i < run.count; i++)
            g_array_append_vals(rows, run.changes[i]->broods[brood].rows,
                                (guint)run.changes[i]->broods[brood].count);
    int64_t changed = 0;
    return statement_run(db, STATEMENT_INSERT, (const void *)rows->data, rows->len, &changed,
                         error);
}

static void note_found(void *found, G_GNUC_UNUSED size_t index, G_GNUC_UNUSED const Cell *cells)
{
    *(bool *)found = true;
}

/* Triggers and views can hide a write from the count, so a single row is looked for. */
static bool check_count(Db *db, Run run, int64_t changed, GError **error)
{
    const Change *first = run.changes[0];
    bool found = changed == (int64_t)run.count;
    if (!found && run.count == 1 &&
        !statement_find(db, "1", &first->values, 1, note_found, &found, error))
        return false;
    return found || db_fail(error, VERDICT_REJECTED,
                            first->operation == ROW_UPDATE
                                ? "only changed columns were sent, but %s has no row with this "
                                  "key; send the whole row"
                                : "the row is not in %s after it was written; check the table's "
                                  "triggers, and the type of its key",
                            first->values.shape->table->name);
}

static bool write_parents(Writing *writing, Run run, const Values *rows, GError **error)
{
    Db *db = writing->db;
    RowOperation operation = run.changes[0]->operation;
    int64_t changed = 0;
    if (operation == ROW_DELETE)
        return statement_run(db, STATEMENT_DELETE, rows, run.count, &changed, error);
    if (operation == ROW_UPSERT && writing->expects_new && run.all_unheard_of &&
        has_primary_key(rows->shape)) {
        writing->guessed = true;
        return statement_run(db, STATEMENT_INSERT, rows, run.count, &changed, error) &&
               (changed == (int64_t)run.count ||
                db_fail(error, VERDICT_REJECTED, "the database left some rows out"));
    }
    if (!statement_run(db, STATEMENT_UPDATE, rows, run.count, &changed, error))
        return false;
    writing->expects_new = changed == 0 && run.count >= ENOUGH_TO_EXPECT_MORE;
    if (operation == ROW_UPSERT && changed != (int64_t)run.count &&
        !statement_run(db, STATEMENT_INSERT_MISSING, rows, run.count, &changed, error))
        return false;
    return check_count(db, run, changed, error);
}

static bool write_run(Writing *writing, Run run, GError **error)
{
    g_autofree Values *rows = g_new(Values, run.count);
    for (size_t i = 0; i < run.count; i++)
        rows[i] = run.changes[i]->values;
    return !run.count ||
           (delete_children(writing->db, run, error) && write_parents(writing, run, rows, error) &&
            insert_children(writing->db, run, error));
}

static bool is_outdated(const Change *change, const Standing *standing)
{
    /* If nothing was received for it, this site's row is as new as the one that it sent. */
    return (change->version && change->version <= standing->version) ||
           (change->two_way == TWO_WAY_RETURNED && !standing->version);
}

static Origin origin_of(const Change *change, const Standing *before, uint32_t peer)
{
    /* A row with no version is some program's own change, which a source here must send on. */
    if (!change->version)
        return ORIGIN_HERE;
    if (change->two_way != TWO_WAY_UNRECORDED)
        return ORIGIN_RECORDED;
    return before->version && (before->origin == ORIGIN_HERE ||
                               before->origin == ORIGIN_CONTESTED || before->peer != peer)
               ? ORIGIN_CONTESTED
               : ORIGIN_UNRECORDED;
}

static bool write_all(Writing *writing, const Change *const *changes, size_t count, bool *outdated,
                      GError **error)
{
    g_autofree Standing **standings = g_new(Standing *, count);
    g_autoptr(Register) book =
        register_open(writing->db, writing->versions, changes, count, standings, error);
    if (!book)
        return false;

    g_autofree const Change **written = g_new(const Change *, count);
    size_t total = 0, runs = 1;
    Run run = {written, 0, true};
    for (size_t i = 0; i < count; i++) {
        Standing *standing = standings[i];
        outdated[i] = is_outdated(changes[i], standing);
        if (outdated[i])
            continue;
        if (run.count && (standing->mark == runs || !are_alike(run.changes[0], changes[i]))) {
            if (!write_run(writing, run, error))
                return false;
            run = (Run){written + total, 0, true};
            runs++;
        }
        run.all_unheard_of &= !standing->version && !standing->mark;
        run.count++;
        standing->mark = runs;
        standing->origin = origin_of(changes[i], standing, writing->peer);
        standing->peer = writing->peer;
        standing->version = MAX(standing->version, changes[i]->version);
        standings[total] = standing;
        written[total++] = changes[i];
    }
    if (!write_run(writing, run, error))
        return false;
    if (!writing->versions)
        return true;

    g_autofree Print *prints = g_new(Print, count);
    if (!fingerprints_of_written(writing->db, written, total, prints, error))
        return false;
    for (size_t i = 0; i < total; i++)
        standings[i]->print = prints[i];
    return register_save(book, error);
}

bool transaction_write(Writing *writing, const Change *const *changes, size_t count, bool *outdated,
                       GError **error)
{
    writing->guessed = writing->at_commit = false;
    if (!db_begin(writing->db, DB_WRITE, error))
        return false;
    writing->at_commit = write_all(writing, changes, count, outdated, error);
    if (writing->at_commit && db_commit(writing->db, error))
        return true;
    db_rollback(writing->db);
    writing->expects_new = false;
    return false;
}
