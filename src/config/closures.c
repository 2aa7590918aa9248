#include "config/closures.h"

#include "config/values.h"

/* With the no-break space and the dashes that word processors put in. */
#define BLANKS "(?:\\s|\\xC2\\xA0)+"
#define DASH " ?(?:-|\\xE2\\x80[\\x90-\\x94]|\\bto\\b) ?"

/* Days, a time, a dash, a day and a time. */
#define ITEM "^(\\D*)(?:(\\d[^-]*)-(\\D*)(\\d[^-]*))?$"

#define FORM                                                                                       \
    "must be days, hours or both, such as Sun, 03:00-04:00, Mon-Fri 12:00-12:30 or Fri 22:00-Mon " \
    "06:00"

enum {
    MOST_ITEMS = 50,
    SHORTEST_DAY_NAME = 3,
    WEEKEND = 1 << 6 | 1 << 0,
};

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

/* In lower case, with single spaces, bare hyphens, and 10:00pm for 10pm. */
static char *tidy(Span text)
{
    g_autofree char *lower = g_ascii_strdown(text.data, (gssize)text.length);
    g_autofree char *spaced = replace(lower, BLANKS, " ");
    g_autofree char *dashed = spaced ? replace(spaced, DASH, "-") : NULL;
    return dashed ? replace(dashed, "(?<![\\d:])(\\d\\d?)(?= ?[ap]\\.?m)", "\\1:00") : NULL;
}

/* Takes sat, sat., saturday and saturdays. Gives -1 for what is no day. */
static int day_number(const char *typed)
{
    static const char *const names[WEEK_DAYS] = {"sundays",   "mondays", "tuesdays", "wednesdays",
                                                 "thursdays", "fridays", "saturdays"};
    size_t length = strspn(typed, G_CSET_a_2_z);
    if (length < SHORTEST_DAY_NAME || typed[length + strspn(typed + length, ". ")] != '\0')
        return -1;
    for (int day = 0; day < WEEK_DAYS; day++)
        if (strncmp(names[day], typed, length) == 0)
            return day;
    return -1;
}

/* A day, a run of days, or a word for one. Gives 0 for anything else. */
static unsigned days_of_word(const char *word)
{
    if (g_str_equal(word, "daily"))
        return EVERY_DAY;
    if (g_str_equal(word, "weekdays"))
        return EVERY_DAY & ~WEEKEND;
    if (g_str_equal(word, "weekends") || g_str_equal(word, "weekend"))
        return WEEKEND;
    g_auto(GStrv) ends = g_strsplit(word, "-", 2);
    int day = day_number(ends[0]);
    int last = ends[1] ? day_number(ends[1]) : day;
    if (day < 0 || last < 0)
        return 0;
    unsigned days = 1U << last;
    for (; day != last; day = (day + 1) % WEEK_DAYS)
        days |= 1U << day;
    return days;
}

static bool read_days(const char *text, unsigned *days)
{
    g_auto(GStrv) words = g_strsplit_set(text, " /&", -1);
    *days = 0;
    for (char **word = words; *word; word++) {
        if (!**word || g_str_equal(*word, "and"))
            continue;
        unsigned more = days_of_word(*word);
        if (!more)
            return false;
        *days |= more;
    }
    return *days != 0;
}

static bool read_item(const char *item, Closure *closure, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(ITEM, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, item, 0, &match))
        return fail(error, FORM);
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *days = parts[1];
    *closure = (Closure){EVERY_DAY, 0, DAY_SECONDS};
    if (*days && !read_days(days, &closure->days))
        return fail(error, FORM);
    if (!parts[2])
        return true;

    int end;
    if (!value_time_of_day(span_of(parts[2]), &closure->start, NULL) ||
        !value_time_of_day(span_of(parts[4]), &end, NULL))
        return fail(error, "must have times from 0:00 to 24:00, such as 18:30 or 6:30 PM");
    closure->length = end - closure->start;
    int cycle = DAY_SECONDS;
    if (*parts[3]) {
        int first_day = day_number(days);
        int last_day = day_number(parts[3]);
        if (first_day < 0 || last_day < 0)
            return fail(error, FORM);
        closure->length += (last_day - first_day) * DAY_SECONDS;
        cycle *= WEEK_DAYS;
    }
    if (closure->length < 0)
        closure->length += cycle;
    return closure->length > 0 ||
           fail(error, "ends when it starts; to block a whole day, name the day alone");
}

GArray *closures_parse(Span text, GError **error)
{
    g_autofree char *tidied = tidy(text);
    g_auto(GStrv) items = g_strsplit_set(tidied ? tidied : "", ",;", MOST_ITEMS + 1);
    if (g_strv_length(items) > MOST_ITEMS) {
        fail(error, "is past the limit of %d items", MOST_ITEMS);
        return NULL;
    }
    g_autoptr(GArray) closures = g_array_new(false, false, sizeof(Closure));
    for (char **item = items; *item; item++) {
        Closure closure;
        if (!*g_strstrip(*item))
            continue;
        if (!read_item(*item, &closure, error)) {
            g_prefix_error(error, "is a list with commas, and item %u ", closures->len + 1);
            return NULL;
        }
        g_array_append_val(closures, closure);
    }
    if (closures->len > 0)
        return g_steal_pointer(&closures);
    fail(error, FORM);
    return NULL;
}
