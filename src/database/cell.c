#include "database/cell.h"

Cell cell_of_integer(int64_t number, Arena *arena)
{
    char digits[24];
    g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, number);
    return (Cell){CELL_NUMBER, arena_span(arena, span_of(digits))};
}

int64_t cell_integer(Cell cell)
{
    char text[24] = "";
    if (cell.kind != CELL_NULL)
        memcpy(text, cell.bytes.data, MIN(cell.bytes.length, sizeof text - 1));
    return g_ascii_strtoll(text, NULL, 10);
}
