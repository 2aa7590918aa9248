#include "report/panel.h"

static void panel_clear(void *data)
{
    g_array_unref(((Panel *)data)->rows);
}

static Panel *panel_for(GArray *panels, const char *topic)
{
    unsigned i = 0;
    while (i < panels->len && g_array_index(panels, Panel, i).topic != topic)
        i++;
    if (i == panels->len) {
        Panel panel = {.topic = topic, .rows = g_array_new(false, false, sizeof(PanelRow))};
        g_array_append_val(panels, panel);
    }
    return &g_array_index(panels, Panel, i);
}

/* From the end, since a subject's readings mostly stand together. */
static PanelRow *row_for(Panel *panel, const char *subject)
{
    GArray *rows = panel->rows;
    for (unsigned i = rows->len; i > 0; i--)
        if (g_array_index(rows, PanelRow, i - 1).subject == subject)
            return &g_array_index(rows, PanelRow, i - 1);
    PanelRow row = {.subject = subject};
    for (unsigned column = 0; column < PANEL_MOST_COLUMNS; column++)
        row.values[column] = PANEL_NO_VALUE;
    g_array_append_val(rows, row);
    return &g_array_index(rows, PanelRow, rows->len - 1);
}

static void place(Panel *panel, const Reading *reading)
{
    unsigned column = 0;
    while (column < panel->column_count && panel->columns[column].name != reading->name)
        column++;
    if (column == PANEL_MOST_COLUMNS)
        return;
    if (column == panel->column_count)
        panel->columns[panel->column_count++] = (PanelColumn){reading->name, reading->kind};
    row_for(panel, reading->subject)->values[column] = reading->value;
}

GArray *panels_of(const GArray *readings)
{
    GArray *panels = g_array_new(false, false, sizeof(Panel));
    g_array_set_clear_func(panels, panel_clear);
    for (unsigned i = 0; i < readings->len; i++) {
        const Reading *reading = &g_array_index(readings, Reading, i);
        place(panel_for(panels, reading->topic), reading);
    }
    return panels;
}
