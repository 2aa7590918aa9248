#include "source/sql/batch.h"

#include "database/versions.h"
#include "source/sql/failures.h"
#include "source/sql/hash.h"

#include <inttypes.h>

#define VERSION_KEY "sql version"

typedef struct {
    TableRun *table;
    Reason reason;
    GArray *rows;      /* of Row: those to send */
    GArray *reasons;   /* of Wanted: one for each */
    GArray *sightings; /* of Sighting */
    GString *scratch;
    Arena arena;
} Draft;

static void draft_clear(Draft *draft)
{
    g_array_unref(draft->rows);
    g_array_unref(draft->reasons);
    g_array_unref(draft->sightings);
    string_free(draft->scratch);
    arena_clear(&draft->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool is_listed_as_failed(const Draft *draft)
{
    return draft->reason == REASON_AGAIN || draft->reason == REASON_RETRY;
}

static void note_failure(const Draft *draft, const Wanted *wanted, FailureState state, bool deletes)
{
    failure_note(&draft->table->notes, draft->table->options->name, wanted->key,
                 (Failure){state, deletes, wanted->failed_since, 0});
}

/* The note of one row: that it was sent, and for Only Changed Columns, a hash of each column. */

static bool keeps_row_notes(const TableRun *table)
{
    return *table->options->filter || table->position.salt;
}

static bool is_as_before(GString *hashes, const GString *before, uint64_t hash)
{
    guint64 stored = GUINT64_TO_LE(hash);
    size_t at = hashes->len;
    g_string_append_len(hashes, (const char *)&stored, sizeof stored);
    return before->len >= hashes->len && memcmp(before->str + at, &stored, sizeof stored) == 0;
}

/* Returns whether anything is left. */
static bool leave_out_unchanged(Draft *draft, Row *row, const GString *before, GString *hashes)
{
    uint64_t salt = (uint64_t)draft->table->position.salt;
    bool is_known = is_as_before(hashes, before, salt);
    NamedCell *columns = ARENA_NEW(&draft->arena, NamedCell, row->columns.count);
    Children *children = ARENA_NEW(&draft->arena, Children, row->child_tables);
    size_t column_count = 0, child_tables = 0;
    for (size_t i = 0; i < row->columns.count; i++)
        if (!is_as_before(hashes, before, hash_cell(salt, row->columns.at[i])))
            columns[column_count++] = row->columns.at[i];
    for (size_t i = 0; i < row->child_tables; i++)
        if (!is_as_before(hashes, before, hash_children(salt, &row->children[i])))
            children[child_tables++] = row->children[i];
    if (!is_known)
        return true;
    row->operation = ROW_UPDATE;
    row->columns = (Tuple){columns, column_count};
    row->children = children;
    row->child_tables = child_tables;
    return column_count + child_tables > 0;
}

static bool consult_row_note(Draft *draft, const char *key, Gone gone, Row *row, bool *send,
                             GError **error)
{
    TableRun *table = draft->table;
    bool deletes = row->operation == ROW_DELETE;
    g_autofree char *name = note_key("row", table->options->name, key);
    GString *before = g_string_truncate(draft->scratch, 0);
    if ((deletes || (table->position.salt && draft->reason == REASON_CHANGED)) &&
        !note_read(table->run->door, name, before, error))
        return false;
    g_autoptr(GString) after = g_string_new(deletes || table->position.salt ? "" : "1");
    if (deletes)
        *send = before->len > 0 || table->position.sent_all || gone == GONE_DELETE;
    else if (table->position.salt)
        *send = leave_out_unchanged(draft, row, before, after);
    if (*send)
        notes_set(&table->notes, name, span_of_string(after));
    return true;
}

/* Choosing */

static bool is_news(Draft *draft, const Found *found, bool is_wanted)
{
    const TableRun *table = draft->table;
    if (!table->seen || !(is_wanted || found->is_within_overlap))
        return true;
    Sighting row = {hash_tuple(0, found->row.key), hash_content(&found->row)};
    if (draft->reason == REASON_CHANGED && seen_matches(table->seen, row))
        return false;
    g_array_append_val(draft->sightings, row);
    return true;
}

static bool consider(Draft *draft, const Found *found, Wanted *wanted, Turn turn, GError **error)
{
    Wanted why = wanted ? *wanted : (Wanted){.key = found->key};
    Row row = found->row;
    bool deletes = row.operation == ROW_DELETE;
    if (wanted && deletes && why.gone != GONE_IGNORE && turn == TURN_UPSERTS) {
        wanted->is_left = draft->table->has_deletes = true;
        return true;
    }
    if (found->is_too_fresh) {
        note_failure(draft, &why, FAILURE_PUT_OFF, false);
        return true;
    }
    bool send = deletes ? why.gone != GONE_IGNORE
                        : draft->reason != REASON_BEFORE_COPY && is_news(draft, found, wanted);
    if (send && keeps_row_notes(draft->table) &&
        !consult_row_note(draft, found->key, why.gone, &row, &send, error))
        return false;
    if (send) {
        row.version = ++draft->table->run->version;
        row.site = span_of(door_options(draft->table->run->door)->line->tables.site);
        g_array_append_val(draft->rows, row);
        g_array_append_val(draft->reasons, why);
    } else if (is_listed_as_failed(draft)) {
        note_failure(draft, &why, FAILURE_NONE, false);
    }
    return true;
}

/* Storing */

/* Failed rows are retried ahead of a full copy, and belong to it. */
static bool is_sent_again(const Draft *draft)
{
    const TableRun *table = draft->table;
    return is_listed_as_failed(draft) ? table->position.must_sweep
                                      : table->sends_again && draft->reason == REASON_COPY;
}

static bool claim(const Draft *draft, Row *rows, size_t count, bool *is_echo, GError **error)
{
    TableRun *table = draft->table;
    Db *db = table->run->db;
    /* A target may have connected since the run began. */
    if (!table->is_two_way &&
        !versions_are_kept(db, table->options->name, &table->is_two_way, error))
        return false;
    table->position.sent_unrecorded |= !table->is_two_way;
    Claimant claimant = {.table = table->options->name,
                         .peer = door_options(table->run->door)->line->tables.goes_to,
                         .relay = table->run->options->relay,
                         .sent_unrecorded = table->position.sent_unrecorded,
                         .sends_again = is_sent_again(draft)};
    return !table->is_two_way || versions_claim(db, claimant, rows, count, is_echo, error);
}

static bool store(Draft *draft, size_t bytes, GError **error)
{
    TableRun *table = draft->table;
    Run *run = table->run;
    Row *rows = (Row *)(void *)draft->rows->data;
    size_t count = draft->rows->len;
    g_autofree bool *is_echo = g_new0(bool, count);
    if (count > 0 && !claim(draft, rows, count, is_echo, error))
        return false;

    g_autoptr(GString) content = g_string_sized_new(bytes + bytes / 2);
    g_autoptr(GString) manifest = manifest_new(is_listed_as_failed(draft));
    for (size_t i = 0; i < count; i++) {
        const Wanted *why = &g_array_index(draft->reasons, Wanted, i);
        bool deletes = rows[i].operation == ROW_DELETE;
        if (is_listed_as_failed(draft))
            note_failure(draft, why, is_echo[i] ? FAILURE_NONE : FAILURE_ON_ITS_WAY, deletes);
        if (is_echo[i])
            continue;
        row_write(&rows[i], content);
        manifest_add(manifest, why->key, deletes);
        table->position.rows++;
    }
    if (table->seen)
        seen_add(table->seen, draft->sightings, ++run->version, &table->notes);
    g_autofree char *version = g_strdup_printf("%" PRId64, run->version);
    if (count + draft->sightings->len > 0)
        notes_set(&table->notes, VERSION_KEY, span_of(version));
    if (content->len == 0)
        return table_store(table, NULL, error);

    table->position.batches++;
    table->position.transferred_at = g_get_real_time();
    g_autofree char *name = g_strconcat(table->options->name, ".jsonl", NULL);
    Consignment consignment = {.sender = table->options->name,
                               .content = span_of_string(content),
                               .name = name,
                               .answer = span_of_string(manifest),
                               .outcome_goes_home = true,
                               .is_retry = draft->reason == REASON_RETRY};
    return table_store(table, &consignment, error);
}

bool batch_recall_version(Run *run, GError **error)
{
    g_autoptr(GString) last = g_string_new(NULL);
    if (!note_read(run->door, VERSION_KEY, last, error))
        return false;
    run->version = CLAMP(g_ascii_strtoll(last->str, NULL, 10), 0, INT64_MAX / 2);
    return true;
}

bool batch_send(TableRun *table, const Sheaf *sheaf, Wanted *wanted, Reason reason, Turn turn,
                GError **error)
{
    unsigned count = sheaf->found->len;
    g_auto(Draft) draft = {.table = table,
                           .reason = reason,
                           .rows = g_array_sized_new(false, false, sizeof(Row), count),
                           .reasons = g_array_sized_new(false, false, sizeof(Wanted), count),
                           .sightings = g_array_new(false, false, sizeof(Sighting)),
                           .scratch = g_string_new(NULL)};
    /* The clock keeps versions growing if the tray is lost, and the tray if the clock is set back.
     */
    table->run->version = MAX(table->run->version + VERSION_GAP, g_get_real_time());
    for (unsigned i = 0; i < count; i++)
        if (!consider(&draft, &g_array_index(sheaf->found, Found, i), wanted ? &wanted[i] : NULL,
                      turn, error))
            return false;
    return store(&draft, sheaf->bytes, error);
}

bool batch_send_wanted(TableRun *table, GArray *wanted, Reason reason, Turn turn, GError **error)
{
    g_autofree const char **keys = g_new(const char *, wanted->len);
    for (unsigned i = 0; i < wanted->len; i++)
        keys[i] = g_array_index(wanted, Wanted, i).key;
    for (size_t done = 0, most = wanted->len; done < wanted->len;) {
        g_auto(Sheaf) sheaf = {0};
        most = MIN(most, wanted->len - done);
        if (!run_wait_for_room(table->run, &most, error) ||
            !sheaf_read_keys(&sheaf, table, keys + done, most, error) ||
            !batch_send(table, &sheaf, &g_array_index(wanted, Wanted, done), reason, turn, error))
            return false;
        done += sheaf.found->len;
        most = 2 * (size_t)sheaf.found->len;
    }
    return true;
}
