#include "database/odbc.h"

#include "util/clock.h"

#include <odbcinst.h>
#include <sqlext.h>

enum {
    MOST_PREPARED = 32,
    PIECE_SIZE = 16 * 1024,
};

struct Odbc {
    SQLHENV environment;
    SQLHDBC connection;
    bool typed;
    GHashTable *prepared; /* from text to SQLHSTMT */
    SQLHSTMT stream;
};

/* What the driver reads when the statement runs. */
typedef struct {
    SQLLEN length;
    gint64 integer;
    double real;
} Binding;

bool odbc_is_built_in(G_GNUC_UNUSED GError **error)
{
    return true;
}

char *odbc_look_up(const char *file, const char *section, const char *attribute)
{
    char value[PATH_MAX] = "";
    if (*section)
        SQLGetPrivateProfileString(section, attribute, "", value, sizeof value, file);
    return g_strdup(value);
}

static bool went_well(SQLRETURN result, SQLSMALLINT type, SQLHANDLE handle, Diagnosis *why)
{
    if (SQL_SUCCEEDED(result) || result == SQL_NO_DATA)
        return true;
    *why = (Diagnosis){.state = "HY000"};
    SQLINTEGER native = 0;
    SQLSMALLINT length;
    SQLGetDiagRec(type, handle, 1, (SQLCHAR *)why->state, &native, (SQLCHAR *)why->words,
                  sizeof why->words, &length);
    why->native = native;
    return false;
}

static bool ran(SQLRETURN result, SQLHSTMT statement, Diagnosis *why)
{
    return went_well(result, SQL_HANDLE_STMT, statement, why);
}

static void free_statement(void *statement)
{
    SQLFreeHandle(SQL_HANDLE_STMT, statement);
}

/* NOLINTBEGIN(performance-no-int-to-ptr): ODBC passes numbers as pointers. */
Odbc *odbc_connect(const char *connection, int64_t timeout, bool typed, Diagnosis *why)
{
    Odbc *odbc = g_new0(Odbc, 1);
    odbc->typed = typed;
    odbc->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_statement);
    SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &odbc->environment);
    SQLSetEnvAttr(odbc->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0);
    SQLAllocHandle(SQL_HANDLE_DBC, odbc->environment, &odbc->connection);
    SQLSetConnectAttr(odbc->connection, SQL_ATTR_LOGIN_TIMEOUT,
                      (SQLPOINTER)(intptr_t)(timeout / SECOND + 1), 0);
    SQLRETURN result = SQLDriverConnect(odbc->connection, NULL, (SQLCHAR *)connection, SQL_NTS,
                                        NULL, 0, NULL, SQL_DRIVER_NOPROMPT);
    if (went_well(result, SQL_HANDLE_DBC, odbc->connection, why))
        return odbc;
    odbc_close(odbc);
    return NULL;
}
/* NOLINTEND(performance-no-int-to-ptr) */

void odbc_close(Odbc *odbc)
{
    odbc_end_stream(odbc);
    g_hash_table_unref(odbc->prepared);
    SQLDisconnect(odbc->connection);
    SQLFreeHandle(SQL_HANDLE_DBC, odbc->connection);
    SQLFreeHandle(SQL_HANDLE_ENV, odbc->environment);
    g_free(odbc);
}

static bool new_statement(Odbc *odbc, SQLHSTMT *statement, Diagnosis *why)
{
    return went_well(SQLAllocHandle(SQL_HANDLE_STMT, odbc->connection, statement), SQL_HANDLE_DBC,
                     odbc->connection, why);
}

static SQLHSTMT prepare(Odbc *odbc, const char *text, Diagnosis *why)
{
    SQLHSTMT statement = g_hash_table_lookup(odbc->prepared, text);
    if (statement)
        return statement;
    if (g_hash_table_size(odbc->prepared) == MOST_PREPARED)
        g_hash_table_remove_all(odbc->prepared);
    if (!new_statement(odbc, &statement, why))
        return NULL;
    if (!ran(SQLPrepare(statement, (SQLCHAR *)text, SQL_NTS), statement, why)) {
        free_statement(statement);
        return NULL;
    }
    g_hash_table_insert(odbc->prepared, g_strdup(text), statement);
    return statement;
}

static SQLRETURN bind_number(SQLHSTMT statement, SQLUSMALLINT place, Cell cell, Binding *binding)
{
    g_autofree char *text = span_dup(cell.bytes);
    binding->integer = g_str_equal(text, "true");
    if (cell.kind == CELL_BOOLEAN ||
        (!strpbrk(text, ".eE") &&
         g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &binding->integer, NULL)))
        return SQLBindParameter(statement, place, SQL_PARAM_INPUT, SQL_C_SBIGINT, SQL_BIGINT, 0, 0,
                                &binding->integer, 0, NULL);
    binding->real = g_ascii_strtod(text, NULL);
    return SQLBindParameter(statement, place, SQL_PARAM_INPUT, SQL_C_DOUBLE, SQL_DOUBLE, 0, 0,
                            &binding->real, 0, NULL);
}

static SQLRETURN bind_cell(SQLHSTMT statement, SQLUSMALLINT place, Cell cell, Binding *binding)
{
    bool is_blob = cell.kind == CELL_BLOB;
    binding->length = cell.kind == CELL_NULL ? SQL_NULL_DATA : (SQLLEN)cell.bytes.length;
    return SQLBindParameter(statement, place, SQL_PARAM_INPUT, is_blob ? SQL_C_BINARY : SQL_C_CHAR,
                            is_blob ? SQL_VARBINARY : SQL_VARCHAR, cell.bytes.length, 0,
                            (SQLPOINTER)(cell.bytes.length ? cell.bytes.data : ""),
                            (SQLLEN)cell.bytes.length, &binding->length);
}

static bool bind_all(const Odbc *odbc, SQLHSTMT statement, Sql sql, Binding *bindings,
                     Diagnosis *why)
{
    for (size_t i = 0; i < sql.count; i++) {
        Cell cell = sql.values[i];
        bool is_number = odbc->typed && (cell.kind == CELL_NUMBER || cell.kind == CELL_BOOLEAN);
        if (!ran((is_number ? bind_number : bind_cell)(statement, (SQLUSMALLINT)(i + 1), cell,
                                                       &bindings[i]),
                 statement, why))
            return false;
    }
    return true;
}

static bool read_cell(SQLHSTMT statement, SQLUSMALLINT place, Page *page, Diagnosis *why)
{
    char piece[PIECE_SIZE];
    SQLLEN length = 0;
    if (!ran(SQLGetData(statement, place, SQL_C_CHAR, piece, sizeof piece, &length), statement,
             why))
        return false;
    Cell cell = {CELL_NULL, span_of("")};
    if (length >= 0) {
        size_t size = (size_t)length;
        size_t have = MIN(size, sizeof piece - 1);
        char *text = memcpy(arena_take(&page->arena, size + 1), piece, have);
        if (have < size && !ran(SQLGetData(statement, place, SQL_C_CHAR, text + have,
                                           (SQLLEN)(size - have + 1), &length),
                                statement, why))
            return false;
        text[size] = '\0';
        cell = (Cell){CELL_TEXT, {text, size}};
    }
    page->bytes += cell.bytes.length + sizeof cell;
    g_array_append_val(page->cells, cell);
    return true;
}

static bool read_page(SQLHSTMT statement, size_t bytes, Page *page, Diagnosis *why)
{
    SQLSMALLINT width = 0;
    SQLNumResultCols(statement, &width);
    page->width = (size_t)width;
    page->is_last = width == 0;
    while (!page->is_last && page->bytes < bytes) {
        SQLRETURN result = SQLFetch(statement);
        if (!ran(result, statement, why))
            return false;
        page->is_last = result == SQL_NO_DATA;
        for (SQLUSMALLINT place = 1; !page->is_last && place <= page->width; place++)
            if (!read_cell(statement, place, page, why))
                return false;
    }
    return true;
}

static bool finish(SQLRETURN result, SQLHSTMT statement, Page *page, Diagnosis *why)
{
    SQLLEN changed = 0;
    if (result == SQL_NO_DATA || !ran(result, statement, why))
        return result == SQL_NO_DATA;
    SQLRowCount(statement, &changed);
    page->changed = changed;
    return read_page(statement, SIZE_MAX, page, why);
}

static bool run_once(Odbc *odbc, const char *text, Page *page, Diagnosis *why)
{
    SQLHSTMT statement;
    if (!new_statement(odbc, &statement, why))
        return false;
    bool done = finish(SQLExecDirect(statement, (SQLCHAR *)text, SQL_NTS), statement, page, why);
    free_statement(statement);
    return done;
}

bool odbc_run(Odbc *odbc, Sql sql, Page *page, Diagnosis *why)
{
    if (!sql.count)
        return run_once(odbc, sql.text, page, why);
    SQLHSTMT statement = prepare(odbc, sql.text, why);
    if (!statement)
        return false;
    g_autofree Binding *bindings = g_new(Binding, sql.count);
    bool done = bind_all(odbc, statement, sql, bindings, why) &&
                finish(SQLExecute(statement), statement, page, why);
    SQLFreeStmt(statement, SQL_CLOSE);
    SQLFreeStmt(statement, SQL_RESET_PARAMS);
    return done;
}

bool odbc_stream(Odbc *odbc, const char *text, size_t bytes, Page *page, Diagnosis *why)
{
    if (text) {
        odbc_end_stream(odbc);
        if (!new_statement(odbc, &odbc->stream, why) ||
            !ran(SQLExecDirect(odbc->stream, (SQLCHAR *)text, SQL_NTS), odbc->stream, why))
            return false;
    }
    return read_page(odbc->stream, bytes, page, why);
}

void odbc_end_stream(Odbc *odbc)
{
    g_clear_pointer(&odbc->stream, free_statement);
}
