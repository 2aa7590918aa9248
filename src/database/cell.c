#include "database/cell.h"

int64_t cell_integer(Cell cell)
{
    char text[24] = "";
    if (cell.kind != CELL_NULL)
        memcpy(text, cell.bytes.data, MIN(cell.bytes.length, sizeof text - 1));
    return g_ascii_strtoll(text, NULL, 10);
}
