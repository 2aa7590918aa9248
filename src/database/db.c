#include "database/db.h"

#include "database/agent.h"
#include "database/hex.h"
#include "database/odbc_string.h"
#include "util/clock.h"

#define LONGEST_LOCK_WAIT (10 * SECOND)
#define CURSOR "smm_stream"

enum {
    FIRST_FETCH = 8,
    LARGEST_FETCH = 2000,
};

struct Db {
    const Dialect *dialect;
    Agent *agent;
    Diagnosis last;
};

struct DbRows {
    Db *stream; /* NULL if the page is all */
    Page page;
    size_t next;  /* cell */
    size_t fetch; /* rows to ask a cursor for */
};

bool db_fail(GError **error, Verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail_with_code(error, (int)verdict, sentence);
}

static bool fits(const Symptom *symptom, const Diagnosis *seen)
{
    return (!symptom->state || g_str_has_prefix(seen->state, symptom->state)) &&
           (!symptom->native || symptom->native == seen->native) &&
           (!symptom->words || strstr(seen->words, symptom->words));
}

static bool explain(const Db *db, GError **error)
{
    const Diagnosis *seen = &db->last;
    if (g_str_has_prefix(seen->state, "IM") || strstr(seen->words, "Can't open lib"))
        return db_fail(
            error, VERDICT_SETUP_PROBLEM,
            "the ODBC driver for %s is missing; install odbc-postgresql or libsqliteodbc, "
            "and name it as in odbcinst.ini: \"PostgreSQL Unicode\" or \"SQLite3\"",
            db->dialect->name);
    for (const Symptom *symptom = db->dialect->symptoms; symptom->sentence; symptom++)
        if (fits(symptom, seen))
            return db_fail(error, symptom->verdict, "%s (%s %s)", symptom->sentence,
                           db->dialect->name, symptom->state ? seen->state : "error");
    return db_fail(error, VERDICT_SETUP_PROBLEM,
                   "%s failed with state %s and number %d; see the database's own log",
                   db->dialect->name, seen->state, seen->native);
}

/* `page` may be NULL. */
static bool send_errand(Db *db, ErrandKind kind, Sql sql, Page *page, GError **error)
{
    Page unwanted = {0};
    AgentResult result = agent_send(db->agent, kind, sql, page ? page : &unwanted, &db->last);
    page_clear(&unwanted);
    if (result == AGENT_LEFT)
        return db_fail(error, VERDICT_TRY_LATER,
                       "the database did not answer within Timeout, or smm had to stop waiting");
    return result == AGENT_DONE || explain(db, error);
}

bool db_check(const char *connection, GError **error)
{
    return odbc_string_dialect(connection, error) != NULL;
}

static bool set_up(Db *db, int64_t timeout, int64_t lock_wait, GError **error)
{
    g_autofree char *statement = g_strdup_printf("%" G_GINT64_FORMAT, timeout / MILLISECOND + 1);
    g_autofree char *lock = g_strdup_printf("%" G_GINT64_FORMAT, lock_wait / MILLISECOND + 1);
    const Cell times[] = {cell_of_text(statement), cell_of_text(lock)};
    return !db->dialect->setup || db_run(db, (Sql){db->dialect->setup, times, 2}, NULL, error);
}

Db *db_open(const DbOptions *options, GError **error)
{
    g_autoptr(GError) why = NULL;
    g_autoptr(Db) db = g_new0(Db, 1);
    db->dialect = odbc_string_dialect(options->connection, &why);
    if (!db->dialect) {
        db_fail(error, VERDICT_SETUP_PROBLEM, "the database's setting %s", why->message);
        return NULL;
    }
    db->agent = agent_new(options, db->dialect->is_file);
    if (!db->agent) {
        db_fail(error, VERDICT_TRY_LATER, "cannot start a thread for the database");
        return NULL;
    }
    int64_t lock_wait = MIN(options->timeout / 2, LONGEST_LOCK_WAIT);
    g_autofree char *address = odbc_string_complete(options, db->dialect, lock_wait, error);
    if (!address)
        return NULL;
    bool connected = send_errand(db, ERRAND_CONNECT, (Sql){.text = address}, NULL, error);
    explicit_bzero(address, strlen(address));
    return connected && set_up(db, options->timeout, lock_wait, error) ? g_steal_pointer(&db)
                                                                       : NULL;
}

void db_close(Db *db)
{
    g_clear_pointer(&db->agent, agent_free);
    g_free(db);
}

const Dialect *db_dialect(const Db *db)
{
    return db->dialect;
}

const char *db_words(const Db *db)
{
    return db->last.words;
}

void db_forget_words(Db *db)
{
    db->last.words[0] = '\0';
}

bool db_run(Db *db, Sql sql, int64_t *changed, GError **error)
{
    Page page = {0};
    bool done = send_errand(db, ERRAND_RUN, sql, &page, error);
    if (changed)
        *changed = page.changed;
    page_clear(&page);
    return done;
}

/* In SQL, since the SQLite driver does not stream in a transaction that it knows of. */
bool db_begin(Db *db, DbIntent intent, GError **error)
{
    return db_run(db, (Sql){.text = db->dialect->begin[intent]}, NULL, error);
}

bool db_commit(Db *db, GError **error)
{
    return db_run(db, (Sql){.text = "COMMIT"}, NULL, error);
}

/* For what may fail unheard. */
static void tidy_up(Db *db, ErrandKind kind, const char *text)
{
    Diagnosis kept = db->last;
    send_errand(db, kind, (Sql){.text = text}, NULL, NULL);
    db->last = kept;
}

void db_rollback(Db *db)
{
    tidy_up(db, ERRAND_RUN, "ROLLBACK");
}

DbRows *db_query(Db *db, Sql sql, GError **error)
{
    g_autoptr(DbRows) rows = g_new0(DbRows, 1);
    return send_errand(db, ERRAND_RUN, sql, &rows->page, error) ? g_steal_pointer(&rows) : NULL;
}

/* Text is written in hexadecimal, so no value can be taken for SQL. */
static void append_literal(GString *text, Cell cell)
{
    if (cell.kind == CELL_NULL) {
        g_string_append(text, "NULL");
    } else if (cell.kind == CELL_TEXT || cell.kind == CELL_BLOB) {
        g_string_append(text, "(X'");
        hex_append(text, cell.bytes);
        g_string_append(text, cell.kind == CELL_TEXT ? "' || '')" : "')");
    } else {
        g_string_append_printf(text, "(%.*s)", SPAN_ARGUMENTS(cell.bytes));
    }
}

static char *with_literals(Sql sql)
{
    GString *text = g_string_new(NULL);
    char quote = 0;
    size_t used = 0;
    for (const char *at = sql.text; *at; at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        if (*at == '?' && !quote && used < sql.count)
            append_literal(text, sql.values[used++]);
        else
            g_string_append_c(text, *at);
    }
    return g_string_free(text, false);
}

DbRows *db_stream(Db *db, Sql sql, GError **error)
{
    g_autoptr(DbRows) rows = g_new0(DbRows, 1);
    bool by_cursor = db->dialect->unpack;
    g_autofree char *text =
        by_cursor ? g_strconcat("DECLARE " CURSOR
                                " NO SCROLL CURSOR FOR SELECT CAST(ROW(r.*) AS text) FROM (",
                                sql.text, ") AS r", NULL)
                  : with_literals(sql);
    if (by_cursor ? !db_run(db, (Sql){text, sql.values, sql.count}, NULL, error)
                  : !send_errand(db, ERRAND_STREAM, (Sql){.text = text}, &rows->page, error))
        return NULL;
    rows->stream = db;
    rows->fetch = FIRST_FETCH;
    return g_steal_pointer(&rows);
}

static void unpack_page(const Dialect *dialect, Page *page)
{
    g_autoptr(GArray) packed = page->cells;
    page->cells = g_array_new(false, false, sizeof(Cell));
    for (unsigned i = 0; i < packed->len; i++)
        dialect->unpack((char *)g_array_index(packed, Cell, i).bytes.data, page->cells);
    page->width = page->cells->len / MAX(packed->len, 1);
    page->bytes += page->cells->len * sizeof(Cell);
}

static bool turn_page(DbRows *rows, GError **error)
{
    Db *db = rows->stream;
    Page *page = &rows->page;
    page_clear(page);
    rows->next = 0;
    if (!db->dialect->unpack)
        return send_errand(db, ERRAND_STREAM, (Sql){0}, page, error);
    g_autofree char *fetch = g_strdup_printf("FETCH %zu FROM " CURSOR, rows->fetch);
    if (!send_errand(db, ERRAND_RUN, (Sql){.text = fetch}, page, error))
        return false;
    page->is_last = page->cells->len < rows->fetch;
    unpack_page(db->dialect, page);
    size_t fitting = rows->fetch * PAGE_BYTES / (page->bytes + 1);
    rows->fetch = CLAMP(fitting, 1, MIN(4 * rows->fetch, LARGEST_FETCH));
    return true;
}

static bool is_read(const DbRows *rows)
{
    return !rows->page.cells || rows->next == rows->page.cells->len;
}

bool db_next(DbRows *rows, const Cell **cells, GError **error)
{
    *cells = NULL;
    if (is_read(rows) && rows->stream && !rows->page.is_last && !turn_page(rows, error))
        return false;
    if (!is_read(rows)) {
        *cells = &g_array_index(rows->page.cells, Cell, rows->next);
        rows->next += rows->page.width;
    }
    return true;
}

void db_rows_free(DbRows *rows)
{
    Db *db = rows->stream;
    if (db)
        tidy_up(db, db->dialect->unpack ? ERRAND_RUN : ERRAND_END_STREAM, "CLOSE " CURSOR);
    page_clear(&rows->page);
    g_free(rows);
}
