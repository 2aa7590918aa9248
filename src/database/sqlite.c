#include "database/dialect.h"
#include "database/hex.h"

#include <float.h>
#include <math.h>
#include <sqlite3.h>

#define LOCKED "the database is locked by another program"

/* The driver gives every failure the same state. */
static const Symptom symptoms[] = {
    {NULL, SQLITE_CONSTRAINT, NULL, VERDICT_REJECTED, "a row breaks a constraint"},
    {NULL, SQLITE_MISMATCH, NULL, VERDICT_REJECTED, "a value does not fit its column"},
    {NULL, SQLITE_TOOBIG, NULL, VERDICT_REJECTED, "a value is too large"},
    {NULL, SQLITE_ERROR, "malformed JSON", VERDICT_REJECTED, "a value is not JSON"},
    {NULL, SQLITE_ERROR, "integer overflow", VERDICT_REJECTED, "a value is too large"},
    {NULL, SQLITE_BUSY, NULL, VERDICT_TRY_LATER, LOCKED},
    {NULL, SQLITE_LOCKED, NULL, VERDICT_TRY_LATER, LOCKED},
    {NULL, SQLITE_PROTOCOL, NULL, VERDICT_TRY_LATER, LOCKED},
    {NULL, SQLITE_FULL, NULL, VERDICT_TRY_LATER, "the database's disk is full; make room"},
    {NULL, SQLITE_IOERR, NULL, VERDICT_TRY_LATER, "the database has trouble with its disk"},
    {NULL, SQLITE_NOMEM, NULL, VERDICT_TRY_LATER, "the database is short of memory"},
    {NULL, SQLITE_CANTOPEN, NULL, VERDICT_SETUP_PROBLEM,
     "the database's file cannot be opened; check its path, and the rights to it and its folder"},
    {NULL, SQLITE_READONLY, NULL, VERDICT_SETUP_PROBLEM,
     "the database is read-only; let smm's user write to the file and its folder"},
    {NULL, SQLITE_NOTADB, NULL, VERDICT_SETUP_PROBLEM,
     "the file is not an SQLite database; check its path"},
    {NULL, SQLITE_CORRUPT, NULL, VERDICT_SETUP_PROBLEM, "the database is damaged; restore it"},
    {NULL, 0, "no such table", VERDICT_SETUP_PROBLEM,
     "a table is missing; create it, or mend its name"},
    {NULL, 0, "unknown database", VERDICT_SETUP_PROBLEM, "SQLite has no such schema; remove it"},
    {NULL, 0, "column", VERDICT_SETUP_PROBLEM, "a column is missing; add it, or mend its name"},
    {NULL, SQLITE_ERROR, NULL, VERDICT_SETUP_PROBLEM,
     "the database does not understand a statement; check the config, and the table's triggers"},
    {0},
};

/* SQLite's rules of affinity. COLUMN_BLOB is a column that converts nothing. */
static ColumnKind kind_of(const char *type)
{
    if (strcasestr(type, "INT"))
        return COLUMN_NUMBER;
    if (strcasestr(type, "CHAR") || strcasestr(type, "CLOB") || strcasestr(type, "TEXT"))
        return COLUMN_TEXT;
    if (strcasestr(type, "BLOB") || !*type)
        return COLUMN_BLOB;
    if (strcasestr(type, "REAL") || strcasestr(type, "FLOA") || strcasestr(type, "DOUB"))
        return COLUMN_FLOAT;
    return strcasestr(type, "BOOL") ? COLUMN_BOOLEAN : COLUMN_NUMBER;
}

typedef struct {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
} Digits;

static Digits digits_of(double number, size_t count)
{
    Digits digits;
    char format[16];
    g_snprintf(format, sizeof format, "%%.%zug", count);
    g_ascii_formatd(digits.text, sizeof digits.text, format, number);
    return digits;
}

/* With the fewest digits that give the same double, and never spelt like an integer. */
static Cell read_real(Span text, Arena *arena)
{
    g_autofree char *copy = span_dup(text);
    double number = g_ascii_strtod(copy, NULL);
    if (isinf(number))
        return cell_of_text(number > 0 ? "Infinity" : "-Infinity");
    Digits digits = digits_of(number, DBL_DIG);
    for (size_t count = DBL_DIG + 1; g_ascii_strtod(digits.text, NULL) != number; count++)
        digits = digits_of(number, count);
    if (!strpbrk(digits.text, ".e"))
        g_strlcat(digits.text, ".0", sizeof digits.text);
    return (Cell){CELL_NUMBER, arena_span(arena, span_of(digits.text))};
}

/* Any column can hold any type, so `select` puts a letter before each value. */
static Cell read_cell(const Column *column, Cell raw, Arena *arena)
{
    Span text = {raw.bytes.data + 1, raw.bytes.length - 1};
    switch (raw.bytes.data[0]) {
    case 'i':
        if (column->kind == COLUMN_BOOLEAN && (span_is(text, "0") || span_is(text, "1")))
            return (Cell){CELL_BOOLEAN, span_of(span_is(text, "1") ? "true" : "false")};
        return (Cell){CELL_NUMBER, text};
    case 'r':
        return read_real(text, arena);
    case 'b':
        return (Cell){CELL_BLOB, hex_decode(text, arena)};
    case 'h':
        return (Cell){CELL_TEXT, hex_decode(text, arena)};
    default:
        return (Cell){CELL_TEXT, text};
    }
}

/* Without sign, point, exponent, or zeros at either end. */
static GString *significant_digits(const char *number)
{
    GString *digits = g_string_new(NULL);
    for (; *number && g_ascii_tolower(*number) != 'e'; number++)
        if (g_ascii_isdigit(*number) && (digits->len || *number != '0'))
            g_string_append_c(digits, *number);
    while (digits->len && digits->str[digits->len - 1] == '0')
        g_string_truncate(digits, digits->len - 1);
    return digits;
}

/* Whether it is a number that would lose digits as a 64-bit integer or a double. */
static bool is_too_exact(Span text, bool as_integer)
{
    if (text.length <= DBL_DIG && !memchr(text.data, 'e', text.length) &&
        !memchr(text.data, 'E', text.length))
        return false;
    g_autofree char *copy = span_dup(text);
    char *end;
    double number = g_ascii_strtod(copy, &end);
    if (end != copy + text.length ||
        (as_integer && g_ascii_string_to_signed(copy, 10, INT64_MIN, INT64_MAX, NULL, NULL)))
        return false;
    g_autoptr(GString) given = significant_digits(copy);
    if (given->len > DBL_DECIMAL_DIG)
        return true;
    g_autoptr(GString) kept = significant_digits(digits_of(number, given->len).text);
    /* A double's shortest spelling is not always the nearest of its length. */
    if (given->len > DBL_DIG && strpbrk(copy, "eE") && isnormal(number))
        return false;
    return !g_string_equal(given, kept);
}

static bool fit(const Column *column, Cell *cell, GError **error)
{
    if (cell->kind != CELL_NUMBER && cell->kind != CELL_TEXT)
        return true;
    if (column->kind == COLUMN_TEXT || column->kind == COLUMN_BLOB) {
        if (cell->kind == CELL_NUMBER &&
            (column->kind == COLUMN_TEXT || is_too_exact(cell->bytes, true)))
            cell->kind = CELL_TEXT;
        return true;
    }
    if (is_too_exact(cell->bytes, column->kind != COLUMN_FLOAT))
        return db_fail(error, VERDICT_REJECTED,
                       "SQLite would round the number for %s; make that column TEXT", column->name);
    if (span_is(cell->bytes, "Infinity") || span_is(cell->bytes, "-Infinity"))
        *cell = (Cell){CELL_NUMBER, span_of(cell->bytes.data[0] == '-' ? "-9e999" : "9e999")};
    return true;
}

static bool append_grid(const Grid *grid, GString *sql, GArray *values, G_GNUC_UNUSED Arena *arena,
                        GError **error)
{
    for (size_t y = 0; y < grid->height; y++) {
        g_string_append(sql, y ? ",(" : "VALUES (");
        for (size_t x = 0; x < grid->width; x++) {
            Cell cell = grid->cells[y * grid->width + x];
            if (!fit(grid->columns[x], &cell, error))
                return false;
            g_array_append_val(values, cell);
            g_string_append(sql, x + 1 < grid->width ? "?," : "?)");
        }
    }
    return true;
}

const Dialect sqlite_dialect = {
    .name = "SQLite",
    .drivers = (const char *const[]){"sqlite", NULL},
    .is_file = true,
    /* The driver's own choice of SyncPragma can lose a commit in a power cut. */
    .forced = "NoCreat=1;StepAPI=1;NoWCHAR=1;SyncPragma=FULL",
    .defaults = "FKSupport=1",
    .begin = {[DB_READ] = "BEGIN", [DB_WRITE] = "BEGIN IMMEDIATE"},
    .symptoms = symptoms,
    .describe = "SELECT c.name, c.type, c.pk, c.hidden > 1,"
                " printf('\"%w\".\"%w\"', lower(coalesce(g.s, 'main')), lower(g.t))"
                " FROM (SELECT ? AS s, ? AS t) AS g, pragma_table_xinfo(g.t, coalesce(g.s, 'main'))"
                " AS c WHERE c.hidden <> 1 ORDER BY c.cid",
    .kind_of = kind_of,
    .select = "CASE typeof(@) WHEN 'integer' THEN 'i' || @"
              " WHEN 'real' THEN printf('r%!.20e', @) WHEN 'blob' THEN 'b' || hex(@)"
              " WHEN 'text' THEN iif(instr(@, char(0)), 'h' || hex(@), 't' || @) END",
    .read = read_cell,
    .append_grid = append_grid,
    .most_cells = 2000,
    .deletes_singly = true,
    .clock = "SELECT 1000 * strftime('%s', 'now') + substr(strftime('%f', 'now'), 4),"
             " strftime('%s', 'now', 'localtime') - strftime('%s', 'now')",
    .blob_type = "BLOB",
    .insert_option = "",
};
