#include "source/sql/key.h"

static const char letters[] = {[CELL_NULL] = '-',
                               [CELL_TEXT] = 't',
                               [CELL_NUMBER] = 'n',
                               [CELL_BOOLEAN] = 'y',
                               [CELL_BLOB] = 'b'};

static bool needs_escape(unsigned char byte)
{
    return byte <= ' ' || byte > '~' || byte == '%' || byte == ',';
}

char *key_write(Tuple key, Arena *arena)
{
    size_t most = 0;
    for (size_t i = 0; i < key.count; i++)
        most += 3 * key.at[i].value.bytes.length + 2;
    char *word = arena_take(arena, most);
    char *out = word;
    for (size_t i = 0; i < key.count; i++) {
        Cell cell = key.at[i].value;
        *out++ = letters[cell.kind];
        for (size_t at = 0; at < cell.bytes.length; at++) {
            unsigned char byte = (unsigned char)cell.bytes.data[at];
            if (needs_escape(byte))
                out += g_snprintf(out, 4, "%%%02x", byte);
            else
                *out++ = (char)byte;
        }
        *out++ = i + 1 < key.count ? ',' : '\0';
    }
    return word;
}

char *key_of_cell(Cell cell, Arena *arena)
{
    return key_write((Tuple){&(NamedCell){.value = cell}, 1}, arena);
}

static bool is_number(const char *text)
{
    char *end;
    g_ascii_strtod(text, &end);
    return end > text && !*end && !text[strspn(text, "0123456789+-.eE")];
}

static Cell read_cell(Span word, Arena *arena)
{
    const char *letter = word.length ? memchr(letters, word.data[0], sizeof letters) : NULL;
    g_autoptr(GBytes) bytes =
        letter ? g_uri_unescape_bytes(word.data + 1, (gssize)word.length - 1, NULL, NULL) : NULL;
    if (!bytes)
        return cell_of_text(NULL);
    Span plain = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    Cell cell = {(CellKind)(letter - letters),
                 plain.length ? arena_span(arena, plain) : span_of("")};
    g_autofree char *text = span_dup(plain);
    if ((cell.kind == CELL_NUMBER && (strlen(text) < plain.length || !is_number(text))) ||
        (cell.kind == CELL_BOOLEAN && !span_is(plain, "true") && !span_is(plain, "false")))
        return cell_of_text(NULL);
    return cell;
}

void key_read(const char *key, Cell *cells, size_t count, Arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(key, ",");
        cells[i] = read_cell((Span){key, length}, arena);
        key += length + (key[length] == ',');
    }
}

bool key_has_null(Tuple key)
{
    for (size_t i = 0; i < key.count; i++)
        if (key.at[i].value.kind == CELL_NULL)
            return true;
    return false;
}
