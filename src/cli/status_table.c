#include "cli/status_table.h"

#include "report/facts.h"
#include "util/clock.h"
#include "util/text.h"

#include <unistd.h>

enum {
    WIDTH = 100,
    GAP = 2,
    INDENT = 4,
    MOST_FILES = 5, /* of each kind, for each connection */
};

enum {
    NAME,
    STATUS,
    WAITING,
    OLDEST,
    ACCEPTED,
    REJECTED,
    LAST_SUCCESS,
    NEXT_RETRY,
    COLUMNS
};

static const char *const headings[COLUMNS] = {
    "CONNECTION", "STATUS",   "WAITING",      "OLDEST",
    "ACCEPTED",   "REJECTED", "LAST SUCCESS", "NEXT RETRY",
};

static const char *const inks[] = {
    [HEALTH_WELL] = "32",
    [HEALTH_NEEDS_A_LOOK] = "33",
    [HEALTH_BROKEN] = "1;31",
};

typedef struct {
    GString *out;
    bool colour;
    int widths[COLUMNS];
} Table;

bool status_has_screen(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

char *status_duration(int64_t duration)
{
    if (duration < 2 * MINUTE)
        return g_strdup_printf("%ds", (int)(MAX(duration, 0) / SECOND));
    if (duration < 2 * HOUR)
        return g_strdup_printf("%dm", (int)(duration / MINUTE));
    if (duration < 2 * DAY)
        return g_strdup_printf("%dh", (int)(duration / HOUR));
    return g_strdup_printf("%dd", (int)(duration / DAY));
}

static int width_of_character(const char *text)
{
    if ((unsigned char)*text < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += width_of_character(text);
    return width;
}

/* Where the part that fits ends. */
static const char *fit(const char *text, int width)
{
    while (*text && (width -= width_of_character(text)) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

static void pad(GString *out, int count)
{
    while (count-- > 0)
        g_string_append_c(out, ' ');
}

static void paint(const Table *table, const char *ink, const char *text)
{
    if (table->colour && ink)
        g_string_append_printf(table->out, "\033[%sm%s\033[0m", ink, text);
    else
        g_string_append(table->out, text);
}

static void add_wrapped(const Table *table, int indent, const char *ink, const char *text)
{
    for (int margin = indent; *text; margin = indent + GAP) {
        const char *end = fit(text, WIDTH - margin);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;
        if (space && space > text)
            end = space;
        g_autofree char *line = g_strndup(text, (size_t)(end - text));
        pad(table->out, margin);
        paint(table, ink, line);
        g_string_append_c(table->out, '\n');
        text = end + strspn(end, " ");
    }
}

G_GNUC_PRINTF(3, 4)
static void add_remark(const Table *table, const char *ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_printable(text);
    add_wrapped(table, INDENT, ink, line);
}

static void add_files(const Table *table, const Facts *facts)
{
    const GArray *held = facts->held;
    for (unsigned i = 0; i < MIN(held->len, MOST_FILES); i++) {
        const HeldFact *file = &g_array_index(held, HeldFact, i);
        add_remark(table, NULL, "held: %s: %s", file->name, file->reason);
    }
    if (held->len > MOST_FILES)
        add_remark(table, NULL, "held: %u more, which --json lists", held->len - MOST_FILES);

    const GPtrArray *rejected = facts->rejected_files;
    for (unsigned i = 0; i < MIN(rejected->len, MOST_FILES); i++)
        add_remark(table, NULL, "rejected: %s", (const char *)rejected->pdata[i]);
    if (rejected->len > MOST_FILES)
        add_remark(table, NULL, "rejected: %u more, which --json lists",
                   rejected->len - MOST_FILES);
}

static void add_inbox(const Table *table, const Facts *facts)
{
    g_autofree char *age = status_duration(facts->read_at - facts->oldest_in_inbox_at);
    if (facts->inbox_files == 0)
        add_remark(table, "2", "inbox: empty");
    else
        add_remark(table, "2",
                   "inbox: %" G_GUINT64_FORMAT " file%s for another program, the oldest for %s",
                   facts->inbox_files, facts->inbox_files == 1 ? "" : "s", age);
}

static void add_remarks(const Table *table, const Facts *facts)
{
    if (facts->health != HEALTH_WELL)
        add_remark(table, "2", "%s", facts->path);
    if (facts->source)
        add_remark(table, "2", "%s", facts->source);
    if (facts->is_inbox)
        add_inbox(table, facts);
    if (facts->problem)
        add_remark(table, inks[MAX(facts->health, HEALTH_NEEDS_A_LOOK)], "%s", facts->problem);
    if (facts->paused)
        add_remark(table, NULL, "paused until 'smm resume'");
    if (facts->certificate_warning)
        add_remark(table, NULL, "%s", facts->certificate_warning);
    if (facts->low_disk) {
        g_autofree char *size = g_format_size(facts->free_bytes);
        add_remark(table, NULL, "the disk has only %s free", size);
    }
    add_files(table, facts);
}

static char *time_cell(const char *before, int64_t time, int64_t duration, const char *after)
{
    g_autofree char *text = time ? status_duration(duration) : NULL;
    return text ? g_strconcat(before, text, after, NULL) : g_strdup("-");
}

static char *number_cell(uint64_t number)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT, number);
}

static char *reading_cell(ReadingKind kind, int64_t value, int64_t now)
{
    if (value == PANEL_NO_VALUE)
        return g_strdup("-");
    if (kind == READING_TIME)
        return value > now ? time_cell("in ", value, value - now, "")
                           : time_cell("", value, now - value, " ago");
    return kind == READING_DURATION ? status_duration(value) : number_cell((uint64_t)value);
}

static char *heading_cell(const char *word)
{
    return g_strdelimit(g_ascii_strup(word, -1), "_", ' ');
}

/* The headings, and then row after row. */
static GPtrArray *panel_cells(const Panel *panel, int64_t now)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, heading_cell(panel->topic));
    for (unsigned column = 0; column < panel->column_count; column++)
        g_ptr_array_add(cells, heading_cell(panel->columns[column].name));
    for (unsigned i = 0; i < panel->rows->len; i++) {
        const PanelRow *row = &g_array_index(panel->rows, PanelRow, i);
        g_ptr_array_add(cells, g_strdup(row->subject));
        for (unsigned column = 0; column < panel->column_count; column++)
            g_ptr_array_add(cells,
                            reading_cell(panel->columns[column].kind, row->values[column], now));
    }
    return cells;
}

static void add_panel(const Table *table, const Panel *panel, int64_t now)
{
    g_autoptr(GPtrArray) cells = panel_cells(panel, now);
    unsigned across = 1 + panel->column_count;
    int widths[1 + PANEL_MOST_COLUMNS] = {0};
    for (unsigned i = 0; i < cells->len; i++)
        widths[i % across] = MAX(widths[i % across], width_of(cells->pdata[i]));
    for (unsigned i = 0; i < cells->len; i++) {
        unsigned column = i % across;
        int spare = widths[column] - width_of(cells->pdata[i]);
        pad(table->out, column == 0 ? INDENT : GAP + spare);
        paint(table, i < across ? "2" : NULL, cells->pdata[i]);
        pad(table->out, column == 0 ? spare : 0);
        if (column == panel->column_count)
            g_string_append_c(table->out, '\n');
    }
}

/* Many folders may have one label, so the folder comes first. */
static char *name_cell(const Facts *facts)
{
    const char *slash = strrchr(facts->path, '/');
    g_autofree char *folder = text_printable(slash && slash[1] ? slash + 1 : facts->path);
    if (g_str_equal(folder, facts->label))
        return g_steal_pointer(&folder);
    return g_strconcat(folder, " (", facts->label, ")", NULL);
}

static char **cells_of(const Facts *facts)
{
    int64_t now = facts->read_at;
    char *cells[COLUMNS + 1] = {
        [NAME] = name_cell(facts),
        [STATUS] = g_strdup(facts->status_name),
        [WAITING] = number_cell(facts->waiting),
        [OLDEST] = time_cell("", facts->oldest_waiting_at, now - facts->oldest_waiting_at, ""),
        [ACCEPTED] = number_cell(facts->accepted),
        [REJECTED] = number_cell(facts->rejected),
        [LAST_SUCCESS] =
            time_cell("", facts->last_success_at, now - facts->last_success_at, " ago"),
        [NEXT_RETRY] = time_cell("in ", facts->next_retry_at, facts->next_retry_at - now, ""),
    };
    return g_memdup2(cells, sizeof cells);
}

static void measure(Table *table, const char *const *cells)
{
    for (int column = 0; column < COLUMNS; column++)
        table->widths[column] = MAX(table->widths[column], width_of(cells[column]));
}

static void narrow_names(Table *table)
{
    int room = WIDTH;
    for (int column = NAME + 1; column < COLUMNS; column++)
        room -= GAP + table->widths[column];
    table->widths[NAME] = MIN(table->widths[NAME], MAX(room, (int)strlen(headings[NAME])));
}

static void add_row(const Table *table, const char *const *cells, const char *ink,
                    const char *status_ink)
{
    for (int column = 0; column < COLUMNS; column++) {
        const char *text = cells[column];
        int width = table->widths[column];
        g_autofree char *cut = NULL;
        if (width_of(text) > width)
            text = cut = g_strdup_printf("%.*s...", (int)(fit(text, width - 3) - text), text);
        int spare = width - width_of(text);
        pad(table->out, (column > NAME ? GAP : 0) + (column > STATUS ? spare : 0));
        paint(table, column == STATUS ? status_ink : ink, text);
        pad(table->out, column > STATUS ? 0 : spare);
    }
    g_string_append_c(table->out, '\n');
}

static void add_summary(const Table *table, const GPtrArray *all)
{
    unsigned healths[HEALTH_BROKEN + 1] = {0};
    unsigned alive = 0;
    uint64_t least_free = UINT64_MAX;
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        healths[facts->health]++;
        alive += facts->daemon_alive;
        least_free = MIN(least_free, facts->disk_bytes ? facts->free_bytes : UINT64_MAX);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (healths[HEALTH_BROKEN] > 0)
        g_string_append_printf(text, "%u broken, ", healths[HEALTH_BROKEN]);
    if (healths[HEALTH_NEEDS_A_LOOK] > 0)
        g_string_append_printf(text, "%u to look at, ", healths[HEALTH_NEEDS_A_LOOK]);
    g_string_append_printf(text, "%u well.", healths[HEALTH_WELL]);
    if (alive == all->len)
        g_string_append(text, " A daemon is running.");
    else if (alive > 0)
        g_string_append_printf(text, " A daemon serves %u of the %u.", alive, all->len);
    else if (least_free != UINT64_MAX) /* or no folder could be opened, and nothing is known */
        g_string_append(text, " No daemon is running.");
    if (least_free != UINT64_MAX) {
        g_autofree char *size = g_format_size(least_free);
        g_string_append_printf(text, " Free disk: %s.", size);
    }
    g_string_append_c(table->out, '\n');
    add_wrapped(table, 0, NULL, text->str);
}

void status_table_append(GString *out, const GPtrArray *all, bool colour)
{
    Table table = {out, colour, {0}};
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    measure(&table, headings);
    for (unsigned i = 0; i < all->len; i++) {
        g_ptr_array_add(rows, cells_of(all->pdata[i]));
        measure(&table, rows->pdata[i]);
    }
    narrow_names(&table);

    add_row(&table, headings, "1", "1");
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        add_row(&table, rows->pdata[i], NULL, inks[facts->health]);
        add_remarks(&table, facts);
        for (unsigned j = 0; facts->panels && j < facts->panels->len; j++)
            add_panel(&table, &g_array_index(facts->panels, Panel, j), facts->read_at);
    }
    add_summary(&table, all);
}
