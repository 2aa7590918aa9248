#include "config/values.h"

#include "util/clock.h"
#include "util/take.h"

#include <openssl/evp.h>

#define HIDDEN_PREFIX "PASSWORD_HIDDEN_BY_SMM|"
#define KILOBYTE INT64_C(1024)

typedef struct {
    const char *spellings[6];
    int64_t factor;
} Unit;

typedef struct {
    const Unit *units; /* ends with a factor of 0 */
    const char *form;
    int64_t most;
    const char *most_in_words;
} Measure;

static const Unit time_units[] = {
    {{"ms", "msec", "millisecond", "milliseconds"}, MILLISECOND},
    {{"s", "sec", "secs", "second", "seconds"}, SECOND},
    {{"m", "min", "mins", "minute", "minutes"}, MINUTE},
    {{"h", "hr", "hrs", "hour", "hours"}, HOUR},
    {{"d", "day", "days"}, DAY},
    {{NULL}, 0},
};

static const Unit size_units[] = {
    {{"", "B", "byte", "bytes"}, 1},
    {{"K", "KB", "KiB"}, KILOBYTE},
    {{"M", "MB", "MiB"}, KILOBYTE << 10},
    {{"G", "GB", "GiB"}, KILOBYTE << 20},
    {{NULL}, 0},
};

static const Measure durations = {
    time_units, "a number with its unit, such as 500ms, 30s, 5m, 2h or 1d", 36500 * DAY, "36500d"};
static const Measure sizes = {size_units, "a size such as 4096, 512K or 16M", KILOBYTE << 30,
                              "1024G"};

static int64_t unit_factor(const Unit *unit, Span typed)
{
    for (; unit->factor != 0; unit++)
        for (const char *const *spelling = unit->spellings; *spelling; spelling++)
            if (word_is(typed, *spelling))
                return unit->factor;
    return 0;
}

/* Moves `text` past its digits. A number that is too large stays at INT64_MAX. */
static size_t take_digits(Span *text, int64_t *number)
{
    size_t count = 0;
    *number = 0;
    for (; count < text->length && g_ascii_isdigit(text->data[count]); count++)
        *number = *number >= INT64_MAX / 10 ? INT64_MAX : *number * 10 + (text->data[count] - '0');
    *text = span_from(*text, count);
    return count;
}

/* Three decimals are refused, since 1.000 is a thousand in much of the world. */
static bool take_hundredths(Span *text, int64_t *hundredths)
{
    *hundredths = 0;
    if (!span_starts_with(*text, "."))
        return true;
    *text = span_from(*text, 1);
    size_t count = take_digits(text, hundredths);
    if (count == 1)
        *hundredths *= 10;
    return count == 1 || count == 2;
}

static bool measure(const Measure *kind, Span text, int64_t *amount, GError **error)
{
    int64_t whole = 0;
    int64_t hundredths = 0;
    bool is_number = take_digits(&text, &whole) > 0 && take_hundredths(&text, &hundredths);
    int64_t factor = unit_factor(kind->units, text);
    if (!is_number || factor == 0 || (factor == 1 && hundredths > 0))
        return fail(error, "must be %s", kind->form);
    int64_t part = hundredths * factor / 100;
    if (whole > (kind->most - part) / factor)
        return fail(error, "is too large; the limit is %s", kind->most_in_words);
    *amount = whole * factor + part;
    return true;
}

bool value_duration(Span text, int64_t *duration, GError **error)
{
    return measure(&durations, span_is(text, "0") ? span_of("0s") : text, duration, error);
}

bool value_size(Span text, int64_t *size, GError **error)
{
    return measure(&sizes, text, size, error);
}

static bool take_sixtieths(Span *text, int64_t *number)
{
    if (!span_starts_with(*text, ":"))
        return false;
    *text = span_from(*text, 1);
    return take_digits(text, number) > 0 && *number < 60;
}

/* `suffix` is empty, AM or PM. */
static bool to_24_hours(int64_t *hour, Span suffix)
{
    bool afternoon = word_is(suffix, "PM") || word_is(suffix, "p.m.");
    if (!afternoon && !word_is(suffix, "AM") && !word_is(suffix, "a.m."))
        return suffix.length == 0 && *hour <= 24;
    if (*hour < 1 || *hour > 12)
        return false;
    *hour = *hour % 12 + (afternoon ? 12 : 0);
    return true;
}

bool value_count(Span text, int64_t most, int64_t *count, GError **error)
{
    take_digits(&text, count);
    return (text.length == 0 && *count >= 1 && *count <= most) ||
           fail(error, "must be a whole number from 1 to %" G_GINT64_FORMAT, most);
}

bool value_rate(Span text, int64_t *interval, GError **error)
{
    int64_t count;
    take_digits(&text, &count);
    text = span_trim(text);
    size_t between = span_starts_with(text, "/")                              ? 1
                     : word_is((Span){text.data, MIN(text.length, 3)}, "per") ? 3
                                                                              : 0;
    text = span_trim(span_from(text, between));
    int64_t period = unit_factor(time_units, text);
    if (between == 0 || count == 0 || (period == 0 && !value_duration(text, &period, NULL)) ||
        period < count || period > DAY)
        return fail(
            error,
            "must be a number of messages in a time of up to a day, such as 20/s, 100/m or 5/10s");
    *interval = (period + count - 1) / count;
    return true;
}

bool value_time_of_day(Span text, int *seconds, GError **error)
{
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    bool valid = take_digits(&text, &hour) > 0 && take_sixtieths(&text, &minute) &&
                 (!span_starts_with(text, ":") || take_sixtieths(&text, &second)) &&
                 to_24_hours(&hour, text) && (hour < 24 || minute + second == 0);
    if (!valid)
        return fail(error, "must be a time of day from 0:00 to 24:00, such as 18:30 or 6:30 PM");
    *seconds = (int)((hour * 60 + minute) * 60 + second);
    return true;
}

static const char *no_or_yes(size_t index)
{
    static const char *const words[] = {"no",  "yes", "n", "y", "false", "true",
                                        "off", "on",  "0", "1", NULL};
    return words[index];
}

bool value_yes_no(Span text, bool *yes, GError **error)
{
    size_t index;
    if (!words_find(no_or_yes, text, &index))
        return fail(error, "must be yes or no");
    *yes = index % 2 == 1;
    return true;
}

static bool add_step(GArray *steps, Span text, GError **error)
{
    enum {
        MOST_STEPS = 100
    };
    int64_t step = 0;
    if (steps->len == MOST_STEPS)
        return fail(error, "is past the limit of %d steps", MOST_STEPS);
    if (!value_duration(plain_text_trim(text), &step, error))
        return false;
    if (step == 0)
        return fail(error, "must be above 0");
    g_array_append_val(steps, step);
    return true;
}

GArray *value_schedule(Span text, GError **error)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(int64_t));
    size_t at = 0;
    do {
        const char *start = text.data + at;
        const char *comma = memchr(start, ',', text.length - at);
        size_t length = comma ? (size_t)(comma - start) : text.length - at;
        if (!add_step(steps, (Span){start, length}, error)) {
            g_prefix_error(error, "is a list with commas, and step %u ", steps->len + 1);
            return NULL;
        }
        at += length + 1;
    } while (at < text.length);
    return g_steal_pointer(&steps);
}

char **value_list(Span text)
{
    g_autofree char *list = span_dup(text);
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    for (char *rest = list, *part; (part = strsep(&rest, ","));) {
        g_autofree char *item = span_dup(plain_text_trim(span_of(part)));
        if (*item)
            g_strv_builder_add(items, item);
    }
    return g_strv_builder_end(items);
}

bool value_choice(Span text, WordList choices, size_t *index, GError **error)
{
    if (words_find(choices, text, index))
        return true;
    g_autofree char *known = words_join(choices);
    const char *nearest = words_nearest(choices, text);
    if (!nearest)
        return fail(error, "must be one of: %s", known);
    return fail(error, "must be one of: %s; the nearest is \"%s\"", known, nearest);
}

char *value_path(Span text)
{
    if (text.length > 2 && text.data[0] == '"' && text.data[text.length - 1] == '"')
        text = (Span){text.data + 1, text.length - 2};
    return span_dup(text);
}

/* The Java SMM's key is public, so this hides a password from a glance and no more. */
static bool decipher(unsigned char *bytes, int length)
{
    static const unsigned char key[] = {0x1A, 0x1F, 0x12, 0x1B, 0x1C, 0x14, 0x14, 0x19,
                                        0x19, 0x1E, 0x1F, 0x10, 0x16, 0x1E, 0x1D, 0x13,
                                        0x1D, 0x1C, 0x1B, 0x1A, 0x19, 0x18, 0x17, 0x17};
    static const unsigned char vector[] = {0x00, 0x1A, 0x20, 0x01, 0x07, 0x09, 0x10, 0x1E};
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int done = 0;
    bool whole = context && EVP_DecryptInit_ex(context, EVP_des_ede3_cbc(), NULL, key, vector) &&
                 EVP_CIPHER_CTX_set_padding(context, 0) &&
                 EVP_DecryptUpdate(context, bytes, &done, bytes, length) && done == length;
    EVP_CIPHER_CTX_free(context);
    return whole;
}

static Secret *reveal(Span hidden)
{
    g_autoptr(Secret) base64 = span_dup(hidden);
    size_t length = 0;
    g_autofree unsigned char *bytes = g_base64_decode(base64, &length);
    /* GLib skips what is not base64, and only the way back shows that it did. */
    g_autoptr(Secret) again = g_base64_encode(bytes, length);
    if (!g_str_equal(again, base64) || !decipher(bytes, (int)length))
        return NULL;
    Span plain = span_trim((Span){(const char *)bytes, length});
    Secret *password = g_utf8_validate_len(plain.data, plain.length, NULL) ? span_dup(plain) : NULL;
    explicit_bzero(bytes, length);
    return password;
}

Secret *value_password(Span text, GError **error)
{
    if (!span_starts_with(text, HIDDEN_PREFIX))
        return span_dup(text);
    size_t skipped = strlen(HIDDEN_PREFIX);
    Secret *password = reveal(span_from(text, skipped));
    if (!password)
        fail(error,
             "starts with " HIDDEN_PREFIX " but cannot be decoded; write the plain password");
    return password;
}

/* Where the @ is missing, or is written as %40, a password stands in the place of the port. */
static const char *end_of_safe_part(const char *host)
{
    const char *colon = *host == '[' ? strchrnul(host, ']') : host;
    colon += strcspn(colon, ":/");
    if (*colon != ':')
        return strchr(host, '\0');
    char after_port = colon[1 + strspn(colon + 1, "0123456789")];
    return !after_port || strchr("/?#, \t", after_port) ? strchr(host, '\0') : colon;
}

/* By hand, because a faulty URL is shown too. A password may hold an unescaped /, ? or #, so all
 * up to the last @ goes; if that may have been in a query, so does the rest. */
static char *show_one_url(const char *url)
{
    size_t scheme = strcspn(url, ":/?#@");
    scheme = g_str_has_prefix(url + scheme, "://") ? scheme + strlen("://") : 0;
    const char *at = strrchr(url, '@');
    const char *start = at ? at + 1 : url + scheme;
    const char *safe_end = end_of_safe_part(start);
    const char *end = MIN(url + strcspn(url, "?# \t"), safe_end);
    g_autofree char *shown =
        g_strdup_printf("%.*s%.*s", (int)scheme, url, (int)MAX(end - start, 0), start);
    return text_printable(shown);
}

/* A list is cut only where a scheme follows, and never if there may be a query. */
char *value_shown_url(const char *url)
{
    if (strpbrk(url, "?#") || !strpbrk(url, ", \t"))
        return show_one_url(url);
    g_auto(GStrv) urls = g_regex_split_simple("[, \\t]+(?=[a-z]+://)", url, G_REGEX_RAW, 0);
    for (char **each = urls; *each; each++) {
        g_autoptr(Secret) whole = *each;
        *each = show_one_url(whole);
    }
    return g_strjoinv(", ", urls);
}

char *value_url_host(Span url)
{
    g_autoptr(Secret) text = span_dup(url);
    char *host = NULL;
    g_uri_split_network(text, G_URI_FLAGS_PARSE_RELAXED, NULL, &host, NULL, NULL);
    return host;
}
