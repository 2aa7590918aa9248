#include "database/register.h"

#include "database/dialect.h"
#include "database/hex.h"
#include "database/statements.h"
#include "util/digest.h"

enum {
    FORMAT_VERSION = 1,
    SLOTS = 1 + 10 + 100, /* for no last digit, one, and two */
    NAME_BYTES = 16,
};

enum {
    LEAF_NAME,
    LEAF_TABLE,
    LEAF_ENTRIES,
    LEAF_WIDTH
};

typedef struct {
    Cell cells[LEAF_WIDTH]; /* as stored; the entries are CELL_NULL if it is not */
    Standing standings[SLOTS];
} Leaf;

struct Register {
    Db *db;
    Shape shape;
    const Column *columns[LEAF_WIDTH];
    GPtrArray *leaves;
    Arena arena;
    bool unreadable;
};

Table *register_prepare(Db *db, GError **error)
{
    g_autoptr(GError) why = NULL;
    Table *table = table_describe(db, REGISTER_TABLE, NULL);
    if (table)
        return table;
    g_autofree char *create =
        g_strdup_printf("CREATE TABLE " REGISTER_TABLE " (leaf text PRIMARY KEY, table_name text "
                        "NOT NULL, entries %s)",
                        db_dialect(db)->blob_type);
    bool created = db_run(db, (Sql){.text = create}, NULL, &why);
    /* Another folder may have been quicker. */
    table = table_describe(db, REGISTER_TABLE, created ? error : NULL);
    if (!table && !created)
        db_fail(error, why->code == VERDICT_TRY_LATER ? VERDICT_TRY_LATER : VERDICT_SETUP_PROBLEM,
                "cannot create the table " REGISTER_TABLE ", which tables.md describes: %s",
                why->message);
    return table;
}

bool register_lock(Db *db, const Table *table, GError **error)
{
    const Cell names[] = {cell_of_text(table->quoted), cell_of_text(table->quoted)};
    return db_run(db,
                  (Sql){"INSERT INTO " REGISTER_TABLE " (leaf, table_name) VALUES (?, ?)"
                        " ON CONFLICT (leaf) DO UPDATE SET entries = NULL",
                        names, 2},
                  NULL, error);
}

static size_t last_digits(Span text)
{
    size_t count = 0;
    while (count < text.length && g_ascii_isdigit(text.data[text.length - 1 - count]))
        count++;
    return count;
}

static void append_number(GString *out, uint64_t number, size_t size)
{
    guint64 bytes = GUINT64_TO_BE(number);
    g_string_append_len(out, (const char *)&bytes + sizeof bytes - size, (gssize)size);
}

/* Sets `stem` to the key without the digits that choose its slot: those of the column that ends in
 * the most. Columns go in order of name, so that it does not matter how a message lists them. */
static size_t split_key(Values key, GString *stem)
{
    const Shape *shape = key.shape;
    Span *parts = g_newa(Span, shape->key_width);
    for (size_t i = 0; i < shape->key_width; i++) {
        size_t place = 0;
        for (size_t j = 0; j < shape->key_width; j++)
            place += j != i && strcmp(shape->columns[j]->name, shape->columns[i]->name) < 0;
        parts[place] = key.cells[i].bytes;
    }
    size_t counting = 0;
    for (size_t i = 1; i < shape->key_width; i++)
        if (last_digits(parts[i]) > last_digits(parts[counting]))
            counting = i;

    g_string_assign(stem, shape->table->quoted);
    append_number(stem, counting, 8);
    size_t slot = 0;
    for (size_t i = 0; i < shape->key_width; i++) {
        size_t cut = i == counting ? MIN(last_digits(parts[i]), 2) : 0;
        parts[i].length -= cut;
        for (size_t j = 0; j < cut; j++)
            slot = slot * 10 + 1 + (size_t)(parts[i].data[parts[i].length + j] - '0');
        append_number(stem, parts[i].length, 8);
        string_append_span(stem, parts[i]);
    }
    return slot;
}

static Leaf *leaf_for(Register *book, GHashTable *by_name, const Table *table, const GString *stem)
{
    Digest digest = digest_of(span_of(""), span_of_string(stem));
    g_autoptr(GString) name = g_string_new(NULL);
    hex_append(name, (Span){digest.bytes, NAME_BYTES});
    Leaf *leaf = g_hash_table_lookup(by_name, name->str);
    if (leaf)
        return leaf;
    char *kept = arena_copy(&book->arena, name->str, name->len + 1);
    leaf = ARENA_NEW(&book->arena, Leaf, 1);
    *leaf = (Leaf){.cells = {cell_of_text(kept), cell_of_text(table->quoted), cell_of_text(NULL)}};
    g_hash_table_insert(by_name, kept, leaf);
    g_ptr_array_add(book->leaves, leaf);
    return leaf;
}

static uint64_t take_number(Register *book, Span *bytes, size_t size)
{
    uint64_t number = 0;
    book->unreadable |= bytes->length < size;
    for (; size > 0 && bytes->length > 0; size--, bytes->length--)
        number = number << 8 | (guchar)*bytes->data++;
    return number;
}

static void read_leaf(void *data, size_t index, const Cell *cells)
{
    Register *book = data;
    Leaf *leaf = book->leaves->pdata[index];
    Cell entries = column_read(book->db, book->columns[LEAF_ENTRIES], cells[0], &book->arena);
    Span bytes = entries.bytes;
    if (entries.kind != CELL_BLOB || take_number(book, &bytes, 1) != FORMAT_VERSION)
        book->unreadable = true;
    leaf->cells[LEAF_ENTRIES] = entries;
    while (!book->unreadable && bytes.length > 0) {
        Standing *standing = &leaf->standings[take_number(book, &bytes, 1) % SLOTS];
        standing->version = (int64_t)take_number(book, &bytes, 8);
        standing->print.row = take_number(book, &bytes, 8);
        standing->peer = (uint32_t)take_number(book, &bytes, 4);
        standing->origin = (Origin)take_number(book, &bytes, 1);
        if (take_number(book, &bytes, 1)) {
            standing->print.child_tables = (uint32_t)take_number(book, &bytes, 4);
            standing->print.children = take_number(book, &bytes, 8);
        }
    }
}

static bool load(Register *book, const Table *stored, GError **error)
{
    static const char *const names[] = {"leaf", "table_name", "entries"};
    for (size_t i = 0; i < LEAF_WIDTH; i++) {
        book->columns[i] = table_column(stored, span_of(names[i]));
        book->unreadable |= !book->columns[i];
    }
    book->shape = (Shape){stored, book->columns, 1, LEAF_WIDTH};
    if (!book->unreadable) {
        Values *keys = ARENA_NEW(&book->arena, Values, book->leaves->len);
        for (unsigned i = 0; i < book->leaves->len; i++)
            keys[i] = (Values){&book->shape, ((Leaf *)book->leaves->pdata[i])->cells};
        g_autoptr(GString) select = g_string_new(NULL);
        column_append_select(book->db, select, "t", book->columns[LEAF_ENTRIES]);
        if (!statement_find(book->db, select->str, keys, book->leaves->len, read_leaf, book, error))
            return false;
    }
    return !book->unreadable ||
           db_fail(error, VERDICT_SETUP_PROBLEM,
                   "the table " REGISTER_TABLE " was altered, or is from a later smm; restore it, "
                   "or upgrade smm");
}

static int by_quoted_name(const void *a, const void *b)
{
    return strcmp((*(const Table *const *)a)->quoted, (*(const Table *const *)b)->quoted);
}

/* In one order, so that two writers never wait for each other. */
static bool lock_all(Db *db, const Change *const *changes, size_t count, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (!g_ptr_array_find(tables, changes[i]->values.shape->table, NULL))
            g_ptr_array_add(tables, (void *)changes[i]->values.shape->table);
    g_ptr_array_sort(tables, by_quoted_name);
    for (unsigned i = 0; i < tables->len; i++)
        if (!register_lock(db, tables->pdata[i], error))
            return false;
    return true;
}

Register *register_open(Db *db, const Table *stored, const Change *const *changes, size_t count,
                        Standing **standings, GError **error)
{
    g_autoptr(Register) book = g_new(Register, 1);
    *book = (Register){.db = db, .leaves = g_ptr_array_new()};
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) stem = g_string_new(NULL), last_stem = g_string_new(NULL);
    Leaf *leaf = NULL;
    for (size_t i = 0; i < count; i++) {
        size_t slot = split_key(changes[i]->values, stem);
        if (!leaf || !span_equal(span_of_string(stem), span_of_string(last_stem))) {
            leaf = leaf_for(book, by_name, changes[i]->values.shape->table, stem);
            string_append_span(g_string_truncate(last_stem, 0), span_of_string(stem));
        }
        standings[i] = &leaf->standings[slot];
    }
    if (stored && !(lock_all(db, changes, count, error) && load(book, stored, error)))
        return NULL;
    return g_steal_pointer(&book);
}

static void write_leaf(const Leaf *leaf, GString *out)
{
    g_string_append_c(g_string_truncate(out, 0), FORMAT_VERSION);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        const Standing *standing = &leaf->standings[slot];
        if (!standing->version)
            continue;
        append_number(out, slot, 1);
        append_number(out, (uint64_t)standing->version, 8);
        append_number(out, standing->print.row, 8);
        append_number(out, standing->peer, 4);
        append_number(out, standing->origin, 1);
        append_number(out, standing->print.child_tables != 0, 1);
        if (standing->print.child_tables) {
            append_number(out, standing->print.child_tables, 4);
            append_number(out, standing->print.children, 8);
        }
    }
}

bool register_save(Register *book, GError **error)
{
    Values *fresh = ARENA_NEW(&book->arena, Values, book->leaves->len);
    Values *known = ARENA_NEW(&book->arena, Values, book->leaves->len);
    size_t fresh_count = 0, known_count = 0;
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (unsigned i = 0; i < book->leaves->len; i++) {
        Leaf *leaf = book->leaves->pdata[i];
        Cell *entries = &leaf->cells[LEAF_ENTRIES];
        write_leaf(leaf, bytes);
        if (bytes->len == 1 || span_equal(span_of_string(bytes), entries->bytes))
            continue;
        *(entries->kind == CELL_NULL ? &fresh[fresh_count++] : &known[known_count++]) =
            (Values){&book->shape, leaf->cells};
        *entries = (Cell){CELL_BLOB, arena_span(&book->arena, span_of_string(bytes))};
    }
    int64_t changed = 0;
    return statement_run(book->db, STATEMENT_INSERT, fresh, fresh_count, &changed, error) &&
           statement_run(book->db, STATEMENT_UPDATE, known, known_count, &changed, error);
}

void register_free(Register *book)
{
    g_ptr_array_unref(book->leaves);
    arena_clear(&book->arena);
    g_free(book);
}
