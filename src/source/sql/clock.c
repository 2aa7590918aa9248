#include "source/sql/clock.h"

#include "database/dialect.h"
#include "util/clock.h"

#define DATE_LENGTH strlen("2027-01-31")

/* A number from here on is a time since 1970, in the unit that puts it after 2001. */
#define LEAST_TIME 1e9

/* The clocks of those who write may be a little fast. */
#define SLACK MINUTE

bool db_clock_read(Db *db, DbClock *clock, GError **error)
{
    g_autoptr(DbRows) rows = db_query(db, (Sql){.text = db_dialect(db)->clock}, error);
    const Cell *cells;
    if (!rows || !db_next(rows, &cells, error))
        return false;
    *clock = (DbClock){cell_integer(cells[0]) * MILLISECOND, cell_integer(cells[1]) * SECOND,
                       g_get_monotonic_time()};
    return true;
}

Cell time_as_cell(int64_t time, const char *ending, Arena *arena)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) moment = g_date_time_add(epoch, MAX(time, 0));
    g_autofree char *digits = g_date_time_format(moment, "%F %T.%f");
    g_autofree char *text = g_strconcat(digits, ending, NULL);
    return (Cell){CELL_TEXT, arena_span(arena, span_of(text))};
}

static double number_of(Cell cell)
{
    g_autofree char *text = span_dup(cell.bytes);
    return g_ascii_strtod(text, NULL);
}

/* Of a second; 0 for a counter. */
static int64_t parts_in(Cell number)
{
    double value = number_of(number);
    int64_t parts = value >= LEAST_TIME;
    while (parts && parts < 1000 * SECOND && value >= LEAST_TIME * 1000 * (double)parts)
        parts *= 1000;
    return parts;
}

static bool has_zone(const Column *column)
{
    return g_str_equal(column->type, "timestamp with time zone");
}

static bool is_time(Span text)
{
    g_autofree char *copy = span_dup(text);
    return g_pattern_match_simple("????"
                                  "-??"
                                  "-??*",
                                  copy) ||
           g_str_has_suffix(copy, "infinity");
}

bool time_like(Cell sample, const Column *column, DbClock clock, int64_t time, Cell *cell,
               Arena *arena)
{
    /* A column may round down to its second or its day. */
    time -= SECOND;
    if (sample.kind == CELL_NUMBER) {
        int64_t parts = parts_in(sample);
        *cell = parts ? cell_of_integer(time / SECOND * parts, arena) : cell_of_text(NULL);
    } else if (has_zone(column)) {
        *cell = time_as_cell(time, "+00", arena);
    } else {
        time += MIN(clock.zone, 0) - (sample.bytes.length <= DATE_LENGTH ? DAY : 0);
        *cell = time_as_cell(time, "", arena);
    }
    return sample.kind == CELL_NUMBER || (sample.kind == CELL_TEXT && is_time(sample.bytes));
}

/* 0 if it is no time. */
static int64_t time_of(Cell cell)
{
    if (cell.kind == CELL_NUMBER)
        return parts_in(cell)
                   ? (int64_t)MIN(number_of(cell) / (double)parts_in(cell), 1e12) * SECOND
                   : 0;
    g_autofree char *text = span_dup(cell.bytes);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
    return time ? g_date_time_to_unix(time) * SECOND + g_date_time_get_microsecond(time) : 0;
}

bool time_is_after(Cell value, Cell other, const Column *column)
{
    if (other.kind == CELL_NUMBER || has_zone(column))
        return time_of(value) > time_of(other);
    return memcmp(value.bytes.data, other.bytes.data, MIN(value.bytes.length, other.bytes.length)) >
           0;
}

bool time_is_recent(Cell value, DbClock clock, int64_t span)
{
    int64_t now = clock.now + g_get_monotonic_time() - clock.read_at;
    int64_t age = now - time_of(value);
    int64_t local_age = age + clock.zone;
    return (age > -SLACK && age < span) || (local_age > -SLACK && local_age < span);
}
