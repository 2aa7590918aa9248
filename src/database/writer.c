#include "database/writer.h"

#include "database/register.h"
#include "database/transaction.h"

/* How often rows that broke a deferred constraint are tried together again, while that helps. */
#define MOST_ROUNDS 4

/* Among up to so many such rows, every pair is tried, and all but each one or two. */
#define MOST_COMBINED 16

struct RowWriter {
    Writing writing;
    Catalog *catalog;
    Table *versions;
};

typedef struct {
    Change change; /* first, so that a list of these is a list of changes */
    Outcome *outcome;
    char *refusal; /* at a commit: it may yet be taken along with others */
} Item;

RowWriter *row_writer_open(const DbOptions *options, const CatalogOptions *tables, GError **error)
{
    g_autoptr(RowWriter) writer = g_new0(RowWriter, 1);
    writer->writing.peer = tables->comes_from;
    writer->writing.db = db_open(options, error);
    if (writer->writing.db)
        writer->catalog = catalog_new(writer->writing.db, tables, error);
    return writer->catalog ? g_steal_pointer(&writer) : NULL;
}

void row_writer_close(RowWriter *writer)
{
    g_clear_pointer(&writer->catalog, catalog_free);
    g_clear_pointer(&writer->versions, table_free);
    g_clear_pointer(&writer->writing.db, db_close);
    g_free(writer);
}

static bool need_versions(RowWriter *writer, GError **error)
{
    if (!writer->versions)
        writer->writing.versions = writer->versions = register_prepare(writer->writing.db, error);
    return writer->versions != NULL;
}

bool row_writer_announce(RowWriter *writer, GError **error)
{
    bool done = need_versions(writer, error);
    for (size_t i = 0; done && catalog_table_at(writer->catalog, i); i++)
        done = register_lock(writer->writing.db, catalog_table_at(writer->catalog, i), error);
    return done;
}

/* Takes the reason over. */
static void decide(Item *item, Verdict verdict, char *reason)
{
    item->outcome->verdict = verdict;
    item->outcome->reason = reason;
    item->outcome->transmitted = true;
    g_clear_pointer(&item->refusal, g_free);
}

static void accept_all(Item *const *items, size_t count, const bool *outdated)
{
    for (size_t i = 0; i < count; i++)
        decide(items[i], VERDICT_ACCEPTED,
               outdated[i] ? g_strdup("the row has had this version or a newer one") : NULL);
}

static void refuse(const Writing *writing, Item *item, const GError *why)
{
    const char *words = db_words(writing->db);
    char *reason = g_strconcat(why->message, *words ? BEFORE_DETAIL : NULL, words, NULL);
    g_clear_pointer(&item->refusal, g_free);
    if (writing->at_commit)
        item->refusal = reason;
    else
        decide(item, VERDICT_REJECTED, reason);
}

/* Takes half as many after a refusal and twice as many after a success, so that the work stays in
 * proportion to the batch, however many are bad. Whole transactions, and not savepoints, so that a
 * deferred constraint is found like any other. */
static bool sift(Writing *writing, Item *const *items, size_t count, GError **error)
{
    g_autofree bool *outdated = g_new(bool, count);
    for (size_t at = 0, size = count; at < count;) {
        g_autoptr(GError) why = NULL;
        size = MIN(size, count - at);
        db_forget_words(writing->db);
        if (transaction_write(writing, (const Change *const *)items + at, size, outdated, &why)) {
            accept_all(items + at, size, outdated);
            at += size;
            size *= 2;
        } else if (why->code != VERDICT_REJECTED) {
            g_propagate_error(error, g_steal_pointer(&why));
            return false;
        } else if (size > 1) {
            size /= 2;
        } else if (!writing->guessed) {
            refuse(writing, items[at++], why);
        }
    }
    return true;
}

/* With no version to protect it, a row that a later change has written must be left alone. */
static bool keep_those_to_try_again(Db *db, GPtrArray *items, GError **error)
{
    size_t count = items->len, kept = 0;
    g_autofree Standing **standings = g_new(Standing *, count);
    g_autoptr(Register) keys =
        register_open(db, NULL, (const Change *const *)items->pdata, count, standings, error);
    for (size_t i = 0; keys && i < count; i++)
        if (((Item *)items->pdata[i])->outcome->verdict == VERDICT_ACCEPTED)
            standings[i]->mark = i;
    for (size_t i = 0; keys && i < count; i++) {
        Item *item = items->pdata[i];
        if (item->refusal && (item->change.version || standings[i]->mark <= i))
            items->pdata[kept++] = item;
    }
    g_ptr_array_set_size(items, (int)kept);
    return keys != NULL;
}

static size_t count_refused(const Item *items, size_t count)
{
    size_t refused = 0;
    for (size_t i = 0; i < count; i++)
        refused += items[i].refusal != NULL;
    return refused;
}

/* Of the rows at `a` and `b`, or with `others` of all the rest. A refusal leaves them as they are.
 */
static bool try_together(Writing *writing, const GPtrArray *items, size_t a, size_t b, bool others,
                         GError **error)
{
    Item *group[MOST_COMBINED] = {items->pdata[a], items->pdata[b]};
    size_t count = others ? 0 : 2;
    for (size_t i = 0; others && i < items->len; i++)
        if (i != a && i != b)
            group[count++] = items->pdata[i];
    bool outdated[MOST_COMBINED];
    g_autoptr(GError) why = NULL;
    if (count < 2 || !group[0]->refusal)
        return true;
    writing->expects_new = false;
    if (transaction_write(writing, (const Change *const *)group, count, outdated, &why))
        accept_all(group, count, outdated);
    return !why || why->code == VERDICT_REJECTED || db_fail(error, why->code, "%s", why->message);
}

static bool is_any_decided(const GPtrArray *items)
{
    for (unsigned i = 0; i < items->len; i++)
        if (!((const Item *)items->pdata[i])->refusal)
            return true;
    return false;
}

/* Rows that need each other fail alone, and beside a bad one, and the database does not say which
 * that is. Among many, only neighbours are paired, to keep the work in proportion. */
static bool find_cycles(Writing *writing, GPtrArray *items, GError **error)
{
    bool done = keep_those_to_try_again(writing->db, items, error);
    for (size_t i = 1; done && items->len > MOST_COMBINED && i < items->len; i++)
        done = try_together(writing, items, i - 1, i, false, error);
    while (done && (done = keep_those_to_try_again(writing->db, items, error)) &&
           items->len <= MOST_COMBINED) {
        for (size_t a = 0; done && a < items->len; a++)
            for (size_t b = a; done && b < items->len && !is_any_decided(items); b++)
                done = try_together(writing, items, a, b, true, error) &&
                       (a == b || is_any_decided(items) ||
                        try_together(writing, items, a, b, false, error));
        if (!is_any_decided(items))
            break;
    }
    return done;
}

static bool write_items(Writing *writing, Item *items, size_t count, GError **error)
{
    g_autoptr(GPtrArray) round = g_ptr_array_sized_new((guint)count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(round, &items[i]);
    bool done = true;
    for (size_t rounds = 0, before = count; done && rounds < MOST_ROUNDS; rounds++) {
        done = sift(writing, (Item *const *)round->pdata, round->len, error);
        size_t left = count_refused(items, count);
        if (done && left > 1 && left == before) {
            done = find_cycles(writing, round, error);
            left = count_refused(items, count);
        }
        if (!done || left == 0 || left == before)
            break;
        before = left;
        done = keep_those_to_try_again(writing->db, round, error);
    }
    for (Item *item = items; item < items + count; item++)
        if (item->refusal && done)
            decide(item, VERDICT_REJECTED, g_steal_pointer(&item->refusal));
        else
            g_free(item->refusal);
    return done;
}

/* Fails only for a reason that is not the row's fault. */
static bool read_task(RowWriter *writer, RowTask task, Item *item, Arena *arena, GError **error)
{
    g_autoptr(GError) why = NULL;
    Row row;
    *item = (Item){.outcome = task.outcome};
    bool is_row = row_read(task.line, &row, arena, &why);
    if (is_row && catalog_resolve(writer->catalog, &row, &item->change, &why))
        return !row.version || need_versions(writer, error);
    if (is_row && why->code != VERDICT_REJECTED) {
        g_propagate_error(error, g_steal_pointer(&why));
        return false;
    }
    outcome_set(task.outcome, VERDICT_REJECTED, "%s", why->message);
    return true;
}

bool row_writer_write(RowWriter *writer, const RowTask *tasks, size_t count, GError **error)
{
    g_auto(Arena) arena = {0};
    g_autofree Item *items = g_new(Item, count);
    g_autoptr(GError) obstacle = NULL;
    size_t ready = 0;
    for (const RowTask *task = tasks; !obstacle && task < tasks + count; task++)
        if (!task->outcome->verdict && read_task(writer, *task, &items[ready], &arena, &obstacle))
            ready += !task->outcome->verdict;
    bool done = write_items(&writer->writing, items, ready, error);
    catalog_forget(writer->catalog);
    if (!done || !obstacle)
        return done;
    g_propagate_error(error, g_steal_pointer(&obstacle));
    return false;
}
