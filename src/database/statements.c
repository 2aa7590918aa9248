#include "database/statements.h"

#include "database/dialect.h"

/* A statement as it is put together. The given rows are called v in it, and the table t. */
typedef struct {
    const Dialect *dialect;
    const Shape *shape;
    Grid grid;
    GString *text;
    GArray *values;
    Arena arena;
} Statement;

static void statement_clear(Statement *statement)
{
    string_free(statement->text);
    g_array_unref(statement->values);
    arena_clear(&statement->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Statement, statement_clear)

/* Takes as many of the first rows as one statement can. If they are `numbered`, a further column
 * counts them from 0. */
static Statement statement_new(const Db *db, const Values *rows, size_t count, size_t width,
                               bool numbered)
{
    Statement new = {.dialect = db_dialect(db),
                     .shape = rows->shape,
                     .text = g_string_new(NULL),
                     .values = g_array_new(false, false, sizeof(Cell))};
    size_t whole = width + numbered, height = 1;
    while (height < count && (height + 1) * whole <= new.dialect->most_cells &&
           shape_equal(rows[height].shape, new.shape))
        height++;
    const Column **columns = ARENA_NEW(&new.arena, const Column *, whole);
    Cell *cells = ARENA_NEW(&new.arena, Cell, whole * height);
    memcpy(columns, new.shape->columns, width * sizeof(void *));
    for (size_t y = 0; y < height; y++)
        memcpy(&cells[y * whole], rows[y].cells, width * sizeof(Cell));
    if (numbered) {
        static const Column number = {.type = (char *)"integer", .kind = COLUMN_NUMBER};
        columns[width] = &number;
        for (size_t y = 0; y < height; y++)
            cells[y * whole + width] = cell_of_integer((int64_t)y, &new.arena);
    }
    new.grid = (Grid){columns, whole, cells, height};
    return new;
}

static bool append_rows(Statement *statement, GError **error)
{
    g_string_append(statement->text, " FROM (");
    bool fits = statement->dialect->append_grid(&statement->grid, statement->text,
                                                statement->values, &statement->arena, error);
    g_string_append(statement->text, ") AS v");
    return fits;
}

static void append_names(Statement *statement)
{
    for (size_t i = 0; i < statement->grid.width; i++)
        g_string_append_printf(statement->text, "%s%s", i ? ", " : "(",
                               statement->shape->columns[i]->quoted);
    g_string_append_c(statement->text, ')');
}

static void append_match(Statement *statement)
{
    for (size_t i = 0; i < statement->shape->key_width; i++)
        g_string_append_printf(statement->text, " %s t.%s = v.column%zu", i ? "AND" : "WHERE",
                               statement->shape->columns[i]->quoted, i + 1);
}

static bool write_insert(Statement *statement, bool only_missing, GError **error)
{
    const char *table = statement->shape->table->quoted;
    g_string_printf(statement->text, "INSERT INTO %s ", table);
    append_names(statement);
    g_string_append_printf(statement->text, " %s SELECT *", statement->dialect->insert_option);
    if (!append_rows(statement, error))
        return false;
    if (only_missing) {
        g_string_append_printf(statement->text, " WHERE NOT EXISTS (SELECT 1 FROM %s AS t", table);
        append_match(statement);
        g_string_append_c(statement->text, ')');
    }
    return true;
}

/* One outside the key if there is any, since a key that numbers itself may not be set. */
static const char *column_to_touch(const Table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (!table->columns[i].key_place && !table->columns[i].generated)
            return table->columns[i].quoted;
    return table->columns->quoted;
}

static bool write_update(Statement *statement, GError **error)
{
    const Shape *shape = statement->shape;
    g_string_printf(statement->text, "UPDATE %s AS t SET", shape->table->quoted);
    for (size_t i = shape->key_width; i < shape->width; i++)
        g_string_append_printf(statement->text, "%s %s = v.column%zu",
                               i > shape->key_width ? "," : "", shape->columns[i]->quoted, i + 1);
    if (shape->width == shape->key_width)
        g_string_append_printf(statement->text, " %1$s = t.%1$s", column_to_touch(shape->table));
    if (!append_rows(statement, error))
        return false;
    append_match(statement);
    return true;
}

static bool write_delete(Statement *statement, GError **error)
{
    g_string_printf(statement->text, "DELETE FROM %s WHERE ", statement->shape->table->quoted);
    append_names(statement);
    g_string_append(statement->text, statement->grid.height > 1 ? " IN" : " =");
    for (size_t i = 0; i < statement->grid.width; i++)
        g_string_append_printf(statement->text, "%s column%zu", i ? "," : " (SELECT", i + 1);
    bool fits = append_rows(statement, error);
    g_string_append_c(statement->text, ')');
    return fits;
}

static Sql sql_of(const Statement *statement)
{
    return (Sql){statement->text->str, &g_array_index(statement->values, Cell, 0),
                 statement->values->len};
}

bool statement_run(Db *db, StatementKind kind, const Values *rows, size_t count, int64_t *changed,
                   GError **error)
{
    for (size_t at = 0; at < count;) {
        const Shape *shape = rows[at].shape;
        size_t width = kind == STATEMENT_DELETE ? shape->key_width : shape->width;
        bool singly = kind == STATEMENT_DELETE && width > 1 && db_dialect(db)->deletes_singly;
        g_auto(Statement) statement =
            statement_new(db, rows + at, singly ? 1 : count - at, width, false);
        bool fits = kind == STATEMENT_DELETE ? write_delete(&statement, error)
                    : kind == STATEMENT_UPDATE
                        ? write_update(&statement, error)
                        : write_insert(&statement, kind == STATEMENT_INSERT_MISSING, error);
        int64_t some = 0;
        if (!fits || !db_run(db, sql_of(&statement), &some, error))
            return false;
        *changed += some;
        at += statement.grid.height;
    }
    return true;
}

bool statement_find(Db *db, const char *select, const Values *rows, size_t count,
                    StatementFound *found, void *data, GError **error)
{
    for (size_t at = 0; at < count;) {
        g_auto(Statement) statement =
            statement_new(db, rows + at, count - at, rows->shape->key_width, true);
        g_string_printf(statement.text, "SELECT v.column%zu, %s", statement.grid.width, select);
        if (!append_rows(&statement, error))
            return false;
        g_string_append_printf(statement.text, " CROSS JOIN %s AS t", rows->shape->table->quoted);
        append_match(&statement);
        g_autoptr(DbRows) result = db_query(db, sql_of(&statement), error);
        if (!result)
            return false;
        for (const Cell *cells; db_next(result, &cells, NULL) && cells;)
            found(data, at + (size_t)cell_integer(cells[0]), cells + 1);
        at += statement.grid.height;
    }
    return true;
}
