#include "tray/database.h"

#include "util/fs.h"
#include "util/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>

#define VERSION 1
#define LONGEST_WAIT_FOR_ANOTHER_PROCESS_MS 5000

/* doc/spool.md describes these. */
static const char tables[] =
    "CREATE TABLE floor (number INTEGER NOT NULL);"
    "CREATE TABLE bundles (number INTEGER PRIMARY KEY, count INTEGER NOT NULL,"
    "  flags INTEGER NOT NULL, format TEXT NOT NULL, name TEXT NOT NULL, content BLOB);"
    "CREATE TABLE receipts (number INTEGER PRIMARY KEY, count INTEGER NOT NULL,"
    "  sender TEXT NOT NULL, id BLOB, expires INTEGER, owed INTEGER NOT NULL, answer BLOB,"
    "  lasting INTEGER NOT NULL);"
    "CREATE UNIQUE INDEX receipts_by_id ON receipts (sender, id);"
    "CREATE INDEX receipts_by_expiry ON receipts (expires) WHERE expires NOT NULL;"
    "CREATE INDEX receipts_owed ON receipts (sender, number) WHERE owed;"
    "CREATE TABLE outcomes (number INTEGER PRIMARY KEY, verdict INTEGER NOT NULL, reason TEXT,"
    "  response BLOB, updates BLOB);"
    "CREATE TABLE bookmarks (key BLOB PRIMARY KEY, value BLOB NOT NULL, expires INTEGER)"
    "  WITHOUT ROWID;"
    "CREATE INDEX bookmarks_by_expiry ON bookmarks (expires) WHERE expires NOT NULL;"
    "PRAGMA user_version = " G_STRINGIFY(VERSION);

struct Database {
    sqlite3 *file;
    GHashTable *statements; /* by the address of their text */
    GError *failure;
};

static bool check(Database *database, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    if (database->failure)
        return false;
    int cause = result == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(database->file);
    errno = cause ? cause : EIO;
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
        return fail(&database->failure, TRAY_PATH " is damaged; move it and " TRAY_PATH "-wal "
                                                  "away, and check what was received last");
    if (result == SQLITE_FULL || result == SQLITE_IOERR || result == SQLITE_CANTOPEN)
        return fail_errno(&database->failure, "cannot write " TRAY_PATH);
    g_autofree char *sentence =
        g_strconcat("cannot use " TRAY_PATH ": ", sqlite3_errmsg(database->file), NULL);
    return fail_with_code(&database->failure, result == SQLITE_BUSY ? EBUSY : 0, sentence);
}

static void execute(Database *database, const char *statements)
{
    if (!database->failure)
        check(database, sqlite3_exec(database->file, statements, NULL, NULL, NULL));
}

static Rows *prepare(Database *database, const char *text)
{
    Rows *statement = g_hash_table_lookup(database->statements, text);
    if (statement)
        sqlite3_reset(statement);
    else if (check(database, sqlite3_prepare_v3(database->file, text, -1, SQLITE_PREPARE_PERSISTENT,
                                                &statement, NULL)))
        g_hash_table_insert(database->statements, (char *)text, statement);
    return statement;
}

static int bind_bytes(Rows *statement, int place, Span bytes)
{
    return sqlite3_bind_blob64(statement, place, bytes.length ? bytes.data : NULL, bytes.length,
                               SQLITE_STATIC);
}

Rows *database_run(Database *database, const char *statement, const char *types, ...)
{
    Rows *rows = database->failure ? NULL : prepare(database, statement);
    if (!rows)
        return NULL;
    va_list values;
    va_start(values, types);
    for (int place = 1; *types; types++, place++) {
        if (*types == 'n')
            check(database, sqlite3_bind_int64(rows, place, va_arg(values, int64_t)));
        else if (*types == 't')
            check(database,
                  sqlite3_bind_text(rows, place, va_arg(values, const char *), -1, SQLITE_STATIC));
        else
            check(database, bind_bytes(rows, place, va_arg(values, Span)));
    }
    va_end(values);
    return database_next(database, rows);
}

Rows *database_next(Database *database, Rows *rows)
{
    if (database->failure)
        return NULL;
    int result = sqlite3_step(rows);
    return check(database, result) && result == SQLITE_ROW ? rows : NULL;
}

static sqlite3_blob *open_content(Database *database, uint64_t number, bool writes)
{
    sqlite3_blob *blob = NULL;
    if (!database->failure)
        check(database, sqlite3_blob_open(database->file, "main", "bundles", "content",
                                          (int64_t)number, writes, &blob));
    return blob;
}

void database_write_content(Database *database, uint64_t number, Span content)
{
    sqlite3_blob *blob = open_content(database, number, true);
    if (blob)
        check(database, sqlite3_blob_write(blob, content.data, (int)content.length, 0));
    check(database, sqlite3_blob_close(blob));
}

void database_read_content(Database *database, uint64_t number, GString *out)
{
    sqlite3_blob *blob = open_content(database, number, false);
    size_t start = out->len;
    if (blob) {
        int size = sqlite3_blob_bytes(blob);
        g_string_set_size(out, start + (size_t)size);
        check(database, sqlite3_blob_read(blob, out->str + start, size, 0));
    }
    check(database, sqlite3_blob_close(blob));
}

int64_t rows_number(Rows *rows, int column)
{
    return rows ? sqlite3_column_int64(rows, column) : 0;
}

Span rows_bytes(Rows *rows, int column)
{
    const char *data = rows ? sqlite3_column_blob(rows, column) : NULL;
    return data ? (Span){data, (size_t)sqlite3_column_bytes(rows, column)} : span_of("");
}

GString *rows_copy(Rows *rows, int column)
{
    Span bytes = rows_bytes(rows, column);
    return bytes.length > 0 ? g_string_new_len(bytes.data, (gssize)bytes.length) : NULL;
}

void database_begin(Database *database)
{
    database_run(database, "BEGIN IMMEDIATE", "");
}

bool database_finish(Database *database, GError **error)
{
    for (Rows *rows = NULL; (rows = sqlite3_next_stmt(database->file, rows));)
        if (sqlite3_stmt_busy(rows))
            sqlite3_reset(rows);
    if (!sqlite3_get_autocommit(database->file))
        database_run(database, "COMMIT", "");
    if (database->failure)
        g_propagate_error(error, g_error_copy(database->failure));
    return !database->failure;
}

bool database_has_moved(Database *database)
{
    int moved = false;
    sqlite3_file_control(database->file, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

/* SQLite would give the file other permissions, and would not sync the names that lead to it. */
static bool create_file(const char *folder, GError **error)
{
    AUTO_CLOSE int parent = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Stamp owner, tray;
    if (parent < 0 || !stamp_fd(parent, &owner))
        return fail_errno(error, "cannot open the folder");
    if (stamp_at(parent, TRAY_PATH, &tray) && tray.size > 0)
        return true;
    AUTO_CLOSE int state = fs_create_folder(parent, ".smm", owner.group);
    if (state < 0 && errno == EEXIST)
        state = fs_open_folder(parent, ".smm");
    AUTO_CLOSE int file = state < 0 ? -1 : fs_create(state, "tray", owner.group);
    return (state >= 0 && (file >= 0 || errno == EEXIST) && fs_sync(state) && fs_sync(parent)) ||
           fail_errno(error, "cannot create " TRAY_PATH);
}

void database_distrust(sqlite3 *file)
{
    sqlite3_db_config(file, SQLITE_DBCONFIG_DEFENSIVE, true, NULL);
    sqlite3_db_config(file, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
    sqlite3_db_config(file, SQLITE_DBCONFIG_ENABLE_TRIGGER, false, NULL);
    sqlite3_db_config(file, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
}

static int64_t version_of(Database *database)
{
    int64_t version = rows_number(database_run(database, "PRAGMA user_version", ""), 0);
    sqlite3_reset(sqlite3_next_stmt(database->file, NULL));
    return version;
}

/* Numbers start at the time, so that those of a new tray are above all that a lost one gave. */
static void create_tables(Database *database)
{
    execute(database, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    database_begin(database);
    if (rows_number(database_run(database, "SELECT count(*) FROM sqlite_master", ""), 0) > 0)
        return;
    execute(database, tables);
    database_run(database, "INSERT INTO floor VALUES (?)", "n", g_get_real_time());
}

static bool make_ready(Database *database, GError **error)
{
    database_distrust(database->file);
    sqlite3_busy_timeout(database->file, LONGEST_WAIT_FOR_ANOTHER_PROCESS_MS);
    execute(database, "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                      "PRAGMA cache_size = -2048; PRAGMA journal_size_limit = 8388608;"
                      "PRAGMA temp_store = MEMORY");
    int64_t version = version_of(database);
    if (version > VERSION)
        return fail(error, TRAY_PATH " was written by a later release; install that one again");
    if (version == 0)
        create_tables(database);
    if (!database_finish(database, error))
        return false;
    /* A crash or a failed sync can leave a commit that shows but is not on disk. This writes it. */
    execute(database, "PRAGMA wal_checkpoint(TRUNCATE)");
    return database_finish(database, error);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Database *database_open(const char *folder, GError **error)
{
    if (!create_file(folder, error))
        return NULL;
    Database *database = g_new0(Database, 1);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    g_autofree char *path = g_build_filename(folder, TRAY_PATH, NULL);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW;
    check(database, sqlite3_open_v2(path, &database->file, flags, NULL));
    if (make_ready(database, error))
        return database;
    database_close(database);
    return NULL;
}

void database_close(Database *database)
{
    /* Free pages still hold the messages that were taken. */
    if (!database_has_moved(database))
        execute(database, "PRAGMA incremental_vacuum");
    /* Closing would copy from the WAL unchecked, whereas the next opening goes by its checksums. */
    if (database->failure && database->file)
        sqlite3_db_config(database->file, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
    g_hash_table_unref(database->statements);
    sqlite3_close(database->file);
    g_clear_error(&database->failure);
    g_free(database);
}
