#include "transport/sql.h"

#include "database/writer.h"
#include "format/jsonl_format.h"
#include "transport/parcel.h"
#include "util/clock.h"

typedef struct {
    Session session;
    const Destination *destination;
    DbOptions options;
    RowWriter *writer; /* NULL while it is not connected */
} SqlSession;

static bool carries(const Format *format)
{
    return format == &jsonl_format;
}

static bool check(const Destination *destination, const char **key, GError **error)
{
    *key = "URL";
    if (*destination->url || *destination->user_id || *destination->password)
        return fail(error, "Type: SQL finds its server, user and password in Database; remove URL, "
                           "User Id and Password");
    *key = "Type";
    if (!*destination->database)
        return fail(error, "Type: SQL needs a line such as "
                           "\"Database: Driver=SQLite3;Database=shore.db\"");
    return catalog_check(&destination->tables, key, error);
}

static char *place(const Destination *to)
{
    return db_place(to->database, to->folder);
}

static Session *open_session(const SessionOptions *options)
{
    const Destination *to = options->destination;
    SqlSession *sql = g_new(SqlSession, 1);
    *sql = (SqlSession){.session = {&sql_transport},
                        .destination = to,
                        .options = {to->database, to->folder, to->timeout, options->cancelled,
                                    options->meanwhile, options->data}};
    return &sql->session;
}

static void close_session(Session *session)
{
    g_clear_pointer(&((SqlSession *)session)->writer, row_writer_close);
    g_free(session);
}

static bool write_tasks(SqlSession *sql, const RowTask *tasks, size_t count, GError **error)
{
    if (!sql->writer)
        sql->writer = row_writer_open(&sql->options, &sql->destination->tables, error);
    if (sql->writer && row_writer_write(sql->writer, tasks, count, error))
        return true;
    g_clear_pointer(&sql->writer, row_writer_close);
    return false;
}

static void deliver(Session *session, Parcel *const *parcels, size_t count)
{
    SqlSession *sql = (SqlSession *)session;
    g_autofree RowTask *tasks = g_new(RowTask, count);
    for (size_t i = 0; i < count; i++) {
        parcel_admit(parcels[i], sql->destination);
        tasks[i] = (RowTask){span_of_string(parcels[i]->message->text), &parcels[i]->outcome};
    }
    /* A kept connection that fails at once may have died, or know the tables as they were. */
    int64_t soon = sql->writer ? g_get_monotonic_time() + SECOND : 0;
    g_autoptr(GError) error = NULL;
    if (!write_tasks(sql, tasks, count, &error) && g_get_monotonic_time() < soon) {
        g_clear_error(&error);
        write_tasks(sql, tasks, count, &error);
    }
    for (size_t i = 0; error && i < count; i++)
        if (!parcels[i]->outcome.verdict)
            outcome_set(&parcels[i]->outcome, (Verdict)error->code, "%s", error->message);
}

/* Only a head start for two-way sync, so it is brief, and a failure is left for the first row. */
static void *attach(const Destination *to, G_GNUC_UNUSED Log *log, G_GNUC_UNUSED Waker summons,
                    G_GNUC_UNUSED GError **error)
{
    DbOptions options = {to->database, to->folder, MIN(to->timeout, 2 * SECOND), .cancelled = NULL};
    g_autoptr(RowWriter) writer = row_writer_open(&options, &to->tables, NULL);
    if (writer)
        row_writer_announce(writer, NULL);
    return (void *)to;
}

static void detach(G_GNUC_UNUSED void *shared)
{
}

static Contact contact(Session *session)
{
    SqlSession *sql = (SqlSession *)session;
    g_autoptr(GError) error = NULL;
    g_autoptr(Db) db = db_open(&sql->options, &error);
    if (!db)
        return (Contact){false, STEP_CONNECT, g_strdup(error->message)};
    g_autoptr(Catalog) catalog = catalog_new(db, &sql->destination->tables, &error);
    if (!catalog)
        return (Contact){false, STEP_REPLY, g_strdup(error->message)};
    return (Contact){true, STEP_REPLY,
                     g_strdup("the database has each table; only a row can show that smm may "
                              "write to them")};
}

const Transport sql_transport = {
    .name = "SQL",
    /* Three fit in the window: one is filed, one written, and one read ahead. */
    .batch_size = 2000,
    .gives_no_reply = true,
    .carries = carries,
    .format = &jsonl_format,
    .keys = OWN_KEYS("Database", "Table", "Key", "Site Column", "Sending Site", "Peer"),
    .check = check,
    .place = place,
    .open = open_session,
    .deliver = deliver,
    .close = close_session,
    .attach = attach,
    .detach = detach,
    .contact = contact,
};
