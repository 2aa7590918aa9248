/* A line of JSONL as a row: what is read can be written, and read again as the same. */
#include "fuzz.h"

#include "database/row.h"
#include "format/json_scan.h"

static GString *rewrite(Span line)
{
    g_auto(Arena) arena = {0};
    size_t offset;
    Row row;
    if (!g_utf8_validate_len(line.data, line.length, NULL) || json_scan_fault(line, &offset) ||
        !row_read(line, &row, &arena, NULL))
        return NULL;
    if (!row.table.length)
        row.table = span_of("plain");
    GString *written = g_string_new(NULL);
    row_write(&row, written);
    return written;
}

void fuzz(Span input, G_GNUC_UNUSED unsigned variant)
{
    g_autoptr(GString) once = rewrite(input);
    g_autoptr(GString) twice = once ? rewrite(span_of_string(once)) : NULL;
    assert_same_bytes(span_of_string(once), span_of_string(twice));
}
