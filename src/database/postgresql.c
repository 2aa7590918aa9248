#include "database/dialect.h"
#include "database/hex.h"

#define REFUSED_LOGIN                                                                              \
    "the database refuses the login; check the user, pg_hba.conf and the password, which needs "   \
    "{braces} around it if it holds ; + or %"
#define DOWN "the database cannot be reached; check that it runs, and its server and port"

/* The driver gives every failure to connect the same state. */
static const Symptom symptoms[] = {
    {"08", 0, "in pqopt option conflicts", VERDICT_SETUP_PROBLEM,
     "pqopt sets what has a key of its own, such as SSLmode or Server; use that key instead"},
    {"08", 0, "connection parameter error", VERDICT_SETUP_PROBLEM,
     "libpq does not understand pqopt; write it like pqopt={sslrootcert=/path/of/ca.pem}"},
    {"08", 0, "authentication failed", VERDICT_SETUP_PROBLEM, REFUSED_LOGIN},
    {"08", 0, "password", VERDICT_SETUP_PROBLEM, REFUSED_LOGIN},
    {"08", 0, "pg_hba.conf", VERDICT_SETUP_PROBLEM, REFUSED_LOGIN},
    {"08", 0, "not permitted to log in", VERDICT_SETUP_PROBLEM, REFUSED_LOGIN},
    {"08", 0, "permission denied for", VERDICT_SETUP_PROBLEM, REFUSED_LOGIN},
    {"08", 0, "does not support SSL", VERDICT_SETUP_PROBLEM,
     "the database offers no TLS; turn it on there, or add SSLmode=disable to the connection "
     "string to send rows unencrypted"},
    {"08", 0, "certificate", VERDICT_SETUP_PROBLEM,
     "the database's certificate is not trusted, or is for another name; add "
     "pqopt={sslrootcert=/path/of/ca.pem} to the connection string, and check Server"},
    {"08", 0, "does not exist", VERDICT_SETUP_PROBLEM,
     "the server has no such database or user; check the connection string"},
    {"08", 0, NULL, VERDICT_TRY_LATER, DOWN},
    {"28", 0, NULL, VERDICT_SETUP_PROBLEM, REFUSED_LOGIN},
    {"22", 0, NULL, VERDICT_REJECTED, "a value does not fit its column"},
    {"23", 0, NULL, VERDICT_REJECTED, "a row breaks a constraint"},
    {"27", 0, NULL, VERDICT_REJECTED, "a trigger refuses a row"},
    {"P0", 0, NULL, VERDICT_REJECTED, "a trigger refuses a row"},
    {"45", 0, NULL, VERDICT_REJECTED, "a trigger refuses a row"},
    {"44", 0, NULL, VERDICT_REJECTED, "a view refuses a row"},
    {"54000", 0, NULL, VERDICT_REJECTED, "a value is too large"},
    {"42501", 0, "row-level security", VERDICT_REJECTED, "a policy refuses a row"},
    {"42501", 0, NULL, VERDICT_SETUP_PROBLEM, "the database's user lacks a right; grant it"},
    {"42P01", 0, NULL, VERDICT_SETUP_PROBLEM, "a table is missing; create it, or mend its name"},
    {"42703", 0, NULL, VERDICT_SETUP_PROBLEM, "a column is missing; add it, or mend its name"},
    {"42", 0, NULL, VERDICT_SETUP_PROBLEM,
     "the database does not understand a statement; see its own log, and check the config"},
    {"25006", 0, NULL, VERDICT_SETUP_PROBLEM, "the database is read-only; name the primary"},
    {"55P03", 0, NULL, VERDICT_TRY_LATER, "a table or row is locked by another program"},
    {"40", 0, NULL, VERDICT_TRY_LATER, "the transaction clashed with another"},
    {"53", 0, NULL, VERDICT_TRY_LATER, "the database is short of disk, memory or connections"},
    {"57014", 0, NULL, VERDICT_TRY_LATER, "a statement took longer than Timeout, or was cancelled"},
    {"57", 0, NULL, VERDICT_TRY_LATER, "the database is stopping or starting"},
    {"58", 0, NULL, VERDICT_TRY_LATER, "the database has trouble with its disk"},
    {"HY", 0, NULL, VERDICT_TRY_LATER, "the connection to the database broke"},
    {0},
};

static ColumnKind kind_of(const char *type)
{
    static const struct {
        const char *type;
        ColumnKind kind;
    } kinds[] = {
        {"smallint", COLUMN_NUMBER}, {"integer", COLUMN_NUMBER},
        {"bigint", COLUMN_NUMBER},   {"numeric", COLUMN_NUMBER},
        {"real", COLUMN_FLOAT},      {"double precision", COLUMN_FLOAT},
        {"boolean", COLUMN_BOOLEAN}, {"bytea", COLUMN_BLOB},
        {"text", COLUMN_TEXT},       {"character varying", COLUMN_TEXT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].type, type))
            return kinds[i].kind;
    return COLUMN_OTHER;
}

static bool is_number(const Column *column)
{
    return column->kind == COLUMN_NUMBER || column->kind == COLUMN_FLOAT;
}

static Cell read_cell(const Column *column, Cell raw, Arena *arena)
{
    Span text = raw.bytes;
    if (is_number(column) && g_ascii_isdigit(text.data[text.length - 1]))
        return (Cell){CELL_NUMBER, text};
    if (column->kind == COLUMN_BLOB)
        return (Cell){CELL_BLOB, hex_decode((Span){text.data + 2, text.length - 2}, arena)};
    return column->kind == COLUMN_BOOLEAN ? (Cell){CELL_BOOLEAN, text} : raw;
}

/* A field of a composite value. Inside quotes, a quote or backslash is doubled. */
static Cell take_field(char **at)
{
    char *start = *at;
    if (*start != '"') {
        *at += strcspn(start, ",)");
        return (Cell){*at > start ? CELL_TEXT : CELL_NULL, {start, (size_t)(*at - start)}};
    }
    char *in = start + 1, *out = start;
    while (*in && (*in != '"' || *++in == '"')) {
        in += *in == '\\' && in[1];
        *out++ = *in++;
    }
    *at = in;
    return (Cell){CELL_TEXT, {start, (size_t)(out - start)}};
}

static void unpack(char *row, GArray *cells)
{
    while (*row == '(' || *row == ',') {
        row++;
        Cell cell = take_field(&row);
        g_array_append_val(cells, cell);
    }
}

static bool append_quoted(GString *array, Span text)
{
    size_t start = array->len;
    g_string_set_size(array, start + 2 * text.length + 2);
    char *out = array->str + start;
    *out++ = '"';
    for (size_t i = 0; i < text.length; i++) {
        if (!text.data[i])
            return false;
        if (text.data[i] == '"' || text.data[i] == '\\')
            *out++ = '\\';
        *out++ = text.data[i];
    }
    *out++ = '"';
    g_string_truncate(array, (size_t)(out - array->str));
    return true;
}

static bool append_item(GString *array, const Column *column, Cell cell, GError **error)
{
    if (cell.kind == CELL_NULL) {
        g_string_append(array, "NULL");
    } else if (column->kind == COLUMN_BLOB) {
        g_string_append(array, "\\\\x");
        hex_append(array, cell.bytes);
    } else if (cell.kind == CELL_BLOB) {
        return db_fail(error, VERDICT_REJECTED, "the column %s is %s, and cannot hold a blob",
                       column->name, column->type);
    } else if (cell.kind == CELL_BOOLEAN && is_number(column)) {
        g_string_append_c(array, span_is(cell.bytes, "true") ? '1' : '0');
    } else if (!append_quoted(array, cell.bytes)) {
        return db_fail(error, VERDICT_REJECTED,
                       "the text for %s holds the character NUL, which PostgreSQL cannot store",
                       column->name);
    }
    return true;
}

/* An array for each column, so that one prepared statement serves any number of rows. The types
 * have no length: a cast to one would cut text short, where an assignment refuses it. */
static bool append_grid(const Grid *grid, GString *sql, GArray *values, Arena *arena,
                        GError **error)
{
    g_autoptr(GString) array = g_string_new(NULL);
    for (size_t x = 0; x < grid->width; x++) {
        const Column *column = grid->columns[x];
        g_string_append_printf(sql, "%s CAST(unnest(CAST(? AS text[])) AS %s) AS column%zu",
                               x ? "," : "SELECT", column->type, x + 1);
        g_string_truncate(array, 0);
        for (size_t y = 0; y < grid->height; y++) {
            g_string_append_c(array, y ? ',' : '{');
            if (!append_item(array, column, grid->cells[y * grid->width + x], error))
                return false;
        }
        g_string_append_c(array, '}');
        Cell value = {CELL_TEXT, arena_span(arena, span_of_string(array))};
        g_array_append_val(values, value);
    }
    return true;
}

const Dialect postgresql_dialect = {
    .name = "PostgreSQL",
    .drivers = (const char *const[]){"postgres", "psql", NULL},
    /* Protocol's last digit stops the driver from setting savepoints of its own. The logs would
     * hold values. */
    .forced = "Protocol=7.4-0;UseDeclareFetch=0;UseServerSidePrepare=1;LFConversion=0;"
              "ByteaAsLongVarBinary=1;CommLog=0;Debug=0",
    .defaults = "KeepaliveTime=60;KeepaliveInterval=10",
    .setup = "SELECT set_config('statement_timeout', ?, false),"
             " set_config('lock_timeout', ?, false),"
             " set_config('client_encoding', 'UTF8', false),"
             " set_config('client_min_messages', 'error', false),"
             " set_config('DateStyle', 'ISO', false),"
             " set_config('IntervalStyle', 'iso_8601', false),"
             " set_config('extra_float_digits', '3', false),"
             " set_config('bytea_output', 'hex', false),"
             " set_config('plan_cache_mode', 'force_custom_plan', false),"
             " set_config('jit', 'off', false),"
             " CASE current_setting('synchronous_commit') WHEN 'off'"
             " THEN set_config('synchronous_commit', 'local', false) END",
    .begin = {[DB_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ",
              [DB_WRITE] = "BEGIN ISOLATION LEVEL READ COMMITTED"},
    .symptoms = symptoms,
    .unpack = unpack,
    .describe =
        "SELECT attname, format_type(CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END, -1),"
        " (SELECT array_position(conkey, attnum) FROM pg_constraint"
        " WHERE conrelid = attrelid AND contype = 'p'), CAST(attgenerated <> '' AS integer),"
        " (SELECT CAST(CAST(relnamespace AS regnamespace) AS text) || '.' || quote_ident(relname)"
        " FROM pg_class WHERE oid = attrelid)"
        " FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid"
        " WHERE attnum > 0 AND NOT attisdropped AND attrelid ="
        " (SELECT coalesce(to_regclass(name), to_regclass(lower(name)))"
        " FROM concat_ws('.', quote_ident(?), quote_ident(?)) AS name) ORDER BY attnum",
    .kind_of = kind_of,
    .select = "CAST(@ AS text)",
    .read = read_cell,
    .append_grid = append_grid,
    .most_cells = 1 << 18,
    .clock = "SELECT CAST(floor(1000 * extract(epoch FROM now())) AS bigint),"
             " CAST(extract(timezone FROM now()) AS integer)",
    .blob_type = "bytea",
    .insert_option = "OVERRIDING SYSTEM VALUE",
    .writer_column = "t.xmin",
    .writer_query = "SELECT txid_current() % 4294967296",
};
