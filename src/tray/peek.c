#include "tray/peek.h"

#include "tray/database.h"
#include "util/fs.h"

#include <fcntl.h>
#include <sqlite3.h>

#define LONGEST_WAIT_MS 500

/* NULL on failure. */
static Rows *ask(const char *folder, const char *question)
{
    g_autofree char *path = g_build_filename(folder, TRAY_PATH, NULL);
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    /* Even a reader would create the log and its index, as the wrong user. */
    g_autofree char *uri = g_strconcat(
        "file:", escaped, fs_exists(AT_FDCWD, log) ? "?readonly_shm=1" : "?immutable=1", NULL);

    sqlite3 *file = NULL;
    Rows *rows = NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOFOLLOW;
    if (sqlite3_open_v2(uri, &file, flags, NULL) == SQLITE_OK) {
        database_distrust(file);
        sqlite3_busy_timeout(file, LONGEST_WAIT_MS);
        sqlite3_prepare_v2(file, question, -1, &rows, NULL);
    }
    if (!rows)
        sqlite3_close(file);
    return rows;
}

static void finish(Rows *rows)
{
    sqlite3 *file = sqlite3_db_handle(rows);
    sqlite3_finalize(rows);
    sqlite3_close(file);
}

uint64_t tray_peek(const char *folder, uint64_t taken)
{
    Rows *rows = ask(folder, "SELECT sum(count) FROM bundles WHERE number > ?");
    bool read = rows && sqlite3_bind_int64(rows, 1, (int64_t)taken) == SQLITE_OK &&
                sqlite3_step(rows) == SQLITE_ROW;
    int64_t count = read ? rows_number(rows, 0) : 0;
    finish(rows);
    return (uint64_t)MAX(count, 0);
}

GString *tray_peek_at_bookmark(const char *folder, const char *key)
{
    Rows *rows = ask(folder, "SELECT value FROM bookmarks WHERE key = ?");
    bool read = rows &&
                sqlite3_bind_blob64(rows, 1, key, strlen(key), SQLITE_STATIC) == SQLITE_OK &&
                sqlite3_step(rows) == SQLITE_ROW;
    Span bytes = rows_bytes(read ? rows : NULL, 0);
    GString *value = g_string_new_len(bytes.data, (gssize)bytes.length);
    finish(rows);
    return value;
}
