#include "source/sql/audit_script.h"

#include "database/dialect.h"
#include "source/sql/query.h"

enum {
    LEAST_KEY_COLUMNS = 4,
    LONGEST_STEM = 40, /* PostgreSQL cuts names at 63 bytes */
};

/* What the triggers on one table log. */
typedef struct {
    const Part *part;
    const char *audit;  /* its name, for SQL */
    const char *logged; /* the parent's name, as a literal */
    const char *stem;   /* of the triggers' names */
    bool is_child;
} Watch;

static bool is_sqlite(const Db *db)
{
    return db_dialect(db) == &sqlite_dialect;
}

/* TABLE or SCHEMA.TABLE, spelt so that table_describe() finds it. */
static GStrv name_parts(const char *name)
{
    GStrv parts = sql_split_path(name);
    for (char **part = parts; *part; part++) {
        g_autofree char *typed = *part;
        *part = sql_unquote(typed);
    }
    return parts;
}

static char *quoted_name(const char *name)
{
    g_auto(GStrv) parts = name_parts(name);
    GString *quoted = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        sql_append_name(g_string_append(quoted, part > parts ? "." : ""), span_of(*part));
    return g_string_free(quoted, false);
}

static char *bare_name(const char *name)
{
    g_auto(GStrv) parts = name_parts(name);
    return g_strdup(parts[g_strv_length(parts) - 1]);
}

static char *literal_of(const char *text)
{
    GString *literal = g_string_new(text);
    g_string_replace(literal, "'", "''", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(literal, '\''), '\''), false);
}

/* A name that needs no quotes, and differs for different words. */
static char *stem_of(const char *words)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, words, -1);
    g_autofree char *plain = g_ascii_strdown(words, -1);
    g_strcanon(plain, G_CSET_a_2_z G_CSET_DIGITS, '_');
    return g_strdup_printf("%s%.*s_%.6s", g_ascii_isalpha(*plain) ? "" : "_", LONGEST_STEM, plain,
                           digest);
}

static void write_table(Query *out, const char *name, unsigned key_columns)
{
    bool sqlite = is_sqlite(out->db);
    g_autofree char *quoted = quoted_name(name);
    g_autofree char *stem = stem_of(name);
    query_add(out, "CREATE TABLE IF NOT EXISTS %s (\n    id %s PRIMARY KEY,\n", quoted,
              sqlite ? "INTEGER" : "bigint GENERATED ALWAYS AS IDENTITY");
    query_add(out, "    table_name text NOT NULL,\n    deleted integer NOT NULL,\n");
    for (unsigned i = 1; i <= key_columns; i++)
        query_add(out, "    key%u%s,\n", i, sqlite ? "" : " text");
    query_add(out, "    changed_at %s,\n    consumed_at %s\n);\n",
              sqlite ? "text NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now'))"
                     : "timestamptz NOT NULL DEFAULT clock_timestamp()",
              sqlite ? "text" : "timestamptz");
    query_add(out,
              "CREATE INDEX IF NOT EXISTS %s_waiting ON %s (table_name, id)\n"
              "    WHERE consumed_at IS NULL;\n"
              "CREATE INDEX IF NOT EXISTS %s_consumed ON %s (table_name, consumed_at)\n"
              "    WHERE consumed_at IS NOT NULL;\n",
              stem, quoted, stem, quoted);
}

/* The caller ends the statement. */
static void write_logging(Query *out, const Watch *watch, const char *row)
{
    const GPtrArray *key = watch->part->key;
    query_add(out, "    INSERT INTO %s (table_name, deleted", watch->audit);
    for (unsigned i = 1; i <= key->len; i++)
        query_add(out, ", key%u", i);
    query_add(out, ")\n        SELECT %s, %d, ", watch->logged,
              !watch->is_child && !g_str_equal(row, "NEW"));
    query_list(out, row, key);
}

static void write_key_differs(Query *out, const Watch *watch, const char *comparison)
{
    query_add(out, "(");
    query_list(out, "OLD", watch->part->key);
    query_add(out, ") %s (", comparison);
    query_list(out, "NEW", watch->part->key);
    query_add(out, ")");
}

static void write_sqlite_triggers(Query *out, const Watch *watch)
{
    static const char *const events[] = {"insert", "update", "delete"};
    g_autofree char *table = quoted_name(watch->part->options->name);
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        bool has_old = i > 0, has_new = i < 2;
        query_add(out, "DROP TRIGGER IF EXISTS %s_%s;\nCREATE TRIGGER %s_%s AFTER %s ON %s BEGIN\n",
                  watch->stem, events[i], watch->stem, events[i], events[i], table);
        if (has_old)
            write_logging(out, watch, "OLD");
        if (has_old && has_new) {
            query_add(out, " WHERE ");
            write_key_differs(out, watch, "IS NOT");
            query_add(out, ";\n");
        }
        if (has_new)
            write_logging(out, watch, "NEW");
        query_add(out, ";\nEND;\n");
    }
}

/* It runs with its owner's rights, so writers need none to the audit table; and with settings of
 * its own, so that keys are spelt alike whoever writes. */
static void write_postgresql_triggers(Query *out, const Watch *watch)
{
    const char *stem = watch->stem, *table = watch->part->table->quoted;
    query_add(out,
              "CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql\n"
              "SECURITY DEFINER SET search_path FROM CURRENT SET DateStyle = ISO\n"
              "SET IntervalStyle = iso_8601 SET bytea_output = hex SET extra_float_digits = 3\n"
              "AS $smm$ BEGIN\nIF TG_OP = 'TRUNCATE' THEN\n",
              stem);
    write_logging(out, watch, "t");
    query_add(out, " FROM %s AS t;\nELSIF TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND ", table);
    write_key_differs(out, watch, "IS DISTINCT FROM");
    query_add(out, " THEN\n");
    write_logging(out, watch, "OLD");
    query_add(out, ";\nEND IF;\nIF TG_OP IN ('INSERT', 'UPDATE') THEN\n");
    write_logging(out, watch, "NEW");
    query_add(out,
              ";\nEND IF;\nRETURN NULL;\nEND $smm$;\nREVOKE ALL ON FUNCTION %s() FROM PUBLIC;\n",
              stem);
    query_add(out,
              "CREATE OR REPLACE TRIGGER %s AFTER INSERT OR UPDATE OR DELETE\n"
              "    ON %s FOR EACH ROW EXECUTE FUNCTION %s();\n"
              "CREATE OR REPLACE TRIGGER %s_truncate BEFORE TRUNCATE\n"
              "    ON %s EXECUTE FUNCTION %s();\n",
              stem, table, stem, stem, table, stem);
}

static void write_triggers(Query *out, const Layout *layout)
{
    const SourceTable *parent = layout->parts->options;
    g_autofree char *audit = quoted_name(parent->audit_table);
    g_autofree char *logged = literal_of(parent->name);
    for (size_t i = 0; i < layout->count; i++) {
        g_autofree char *words = g_strjoin(" ", parent->audit_table, parent->name,
                                           i ? layout->parts[i].options->name : NULL, NULL);
        g_autofree char *stem = stem_of(words);
        Watch watch = {&layout->parts[i], audit, logged, stem, i > 0};
        query_add(out, "\n");
        (is_sqlite(out->db) ? write_sqlite_triggers : write_postgresql_triggers)(out, &watch);
    }
}

bool audit_write_script(Db *db, const GPtrArray *tables, GString *script, GError **error)
{
    g_auto(Query) triggers = query_start(db);
    g_autoptr(GPtrArray) audits = g_ptr_array_new();
    unsigned key_columns = LEAST_KEY_COLUMNS;
    for (unsigned i = 0; i < tables->len; i++) {
        const SourceTable *table = tables->pdata[i];
        g_auto(Layout) layout = {0};
        if (!*table->audit_table)
            continue;
        if (!layout_read(&layout, db, table, error))
            return false;
        if (!g_ptr_array_find_with_equal_func(audits, table->audit_table, g_str_equal, NULL))
            g_ptr_array_add(audits, table->audit_table);
        key_columns = MAX(key_columns, layout.parts->key->len);
        write_triggers(&triggers, &layout);
    }
    if (audits->len == 0)
        return db_fail(error, VERDICT_SETUP_PROBLEM,
                       "the config names no Audit Table; write \"Audit Table: smm_audit\" in place "
                       "of Changed Column");
    g_auto(Query) out = query_start(db);
    query_add(&out, "-- For %s\nBEGIN;\n", db_dialect(db)->name);
    /* Or a writer's temporary table could stand in for the audit table. */
    if (!is_sqlite(db))
        query_add(&out, "SELECT set_config('search_path', "
                        "current_setting('search_path') || ', pg_temp', true);\n");
    for (unsigned i = 0; i < audits->len; i++)
        write_table(&out, audits->pdata[i], key_columns);
    g_string_append_printf(script, "%s%sCOMMIT;\n", out.text->str, triggers.text->str);
    return true;
}

/* One that logs another name or key would lose every change in silence. */
bool audit_has_triggers(Db *db, const Layout *layout, size_t part, bool *found, GError **error)
{
    static const char for_sqlite[] =
        "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND lower(tbl_name) = lower(?)"
        " AND instr(replace(sql, char(13), ''), ?)";
    static const char for_postgresql[] =
        "SELECT 1 FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid"
        " WHERE tgrelid = to_regclass(CAST(? AS text)) AND tgenabled IN ('O', 'A')"
        " AND strpos(replace(prosrc, chr(13), ''), ?) > 0";
    const SourceTable *parent = layout->parts->options;
    g_autofree char *audit = quoted_name(parent->audit_table);
    g_autofree char *logged = literal_of(parent->name);
    g_auto(Query) logging = query_start(db);
    write_logging(&logging, &(Watch){&layout->parts[part], audit, logged, NULL, part > 0}, "NEW");
    query_add(&logging, ";");

    const Table *table = layout->parts[part].table;
    g_autofree char *bare = bare_name(table->name);
    const Cell names[] = {cell_of_text(is_sqlite(db) ? bare : table->quoted),
                          cell_of_text(logging.text->str)};
    g_autoptr(DbRows) rows =
        db_query(db, (Sql){is_sqlite(db) ? for_sqlite : for_postgresql, names, 2}, error);
    const Cell *cells = NULL;
    bool read = rows && db_next(rows, &cells, error);
    *found = cells != NULL;
    return read;
}
