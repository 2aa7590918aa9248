#include "source/mail_limits.h"

#include "util/text.h"

#include <pthread.h>

/* A part has two at most, and the rest may be comments or rules in a text. */
#define MOST_LINES_LIKE_BOUNDARIES (50 * MAIL_MOST_PARTS)
#define MOST_GROUPS 100
#define MOST_HEADER_BYTES ((size_t)MAIL_MOST_HEADER_KILOBYTES * 1024)

static const char too_many_headers[] = "it has over " G_STRINGIFY(
    MAIL_MOST_HEADERS) " headers, or over " G_STRINGIFY(MAIL_MOST_HEADER_KILOBYTES) " KB of them";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GMimeParser, g_object_unref)

/* Takes a line off the front, with those that would continue it if it were a header. */
static Span take_folded_line(Span *rest)
{
    const char *end = rest->data + rest->length;
    const char *at = rest->data;
    do {
        at = memchr(at, '\n', (size_t)(end - at));
        at = at ? at + 1 : end;
    } while (at < end && (*at == ' ' || *at == '\t'));
    Span line = {rest->data, (size_t)(at - rest->data)};
    *rest = (Span){at, (size_t)(end - at)};
    return line;
}

/* Empty if the line is like no header. */
static Span header_name(Span line)
{
    size_t length = 0;
    while (length < line.length && (g_ascii_isalnum(line.data[length]) || line.data[length] == '-'))
        length++;
    size_t colon = length;
    while (colon < line.length && g_ascii_isspace(line.data[colon]))
        colon++;
    return (Span){line.data, colon < line.length && line.data[colon] == ':' ? length : 0};
}

static bool holds_addresses(Span name)
{
    static const char *const names[] = {"From", "Sender", "Reply-To", "To", "Cc", "Bcc"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (name.length == strlen(names[i]) &&
            !g_ascii_strncasecmp(name.data, names[i], name.length))
            return true;
    return false;
}

static size_t count_colons(Span line)
{
    size_t count = 0;
    for (size_t i = 0; i < line.length; i++)
        count += line.data[i] == ':';
    return count;
}

/* What GMime would act on before telling us. Only it knows which lines are headers, so all count.
 */
static const char *name_excess(Span rest)
{
    for (unsigned boundaries = 0; rest.length > 0;) {
        Span line = take_folded_line(&rest);
        Span name = header_name(line);
        if (span_starts_with(line, "--") && ++boundaries > MOST_LINES_LIKE_BOUNDARIES)
            return MAIL_TOO_MANY_PARTS;
        if (name.length > 0 && line.length > MOST_HEADER_BYTES)
            return too_many_headers;
        if (holds_addresses(name) && count_colons(line) > MOST_GROUPS)
            return "a header of it has over " G_STRINGIFY(MOST_GROUPS) " groups of addresses";
    }
    return NULL;
}

static bool is_spent(const HeaderTally *tally)
{
    return tally->count > MAIL_MOST_HEADERS || tally->bytes > MOST_HEADER_BYTES;
}

typedef struct {
    HeaderTally *tally;
    GMimeStream *stream;
} Reading;

static void on_header(GMimeParser *parser G_GNUC_UNUSED, const char *name, const char *value,
                      gint64 offset G_GNUC_UNUSED, void *data)
{
    const Reading *reading = data;
    reading->tally->count++;
    reading->tally->bytes += strlen(name) + strlen(value);
    if (is_spent(reading->tally))
        g_mime_stream_seek(reading->stream, 0, GMIME_STREAM_SEEK_END);
}

GMimeMessage *mail_parse(GByteArray *bytes, HeaderTally *tally, const char **fault)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, g_mime_init);
    const char *excess = name_excess((Span){(const char *)bytes->data, bytes->len});
    if (excess || bytes->len == 0) {
        *fault = excess ? excess : "it is empty";
        return NULL;
    }
    g_autoptr(GMimeStream) stream = g_mime_stream_mem_new_with_byte_array(bytes);
    g_mime_stream_mem_set_owner(GMIME_STREAM_MEM(stream), false);
    g_object_set_data_full(G_OBJECT(stream), "bytes", g_byte_array_ref(bytes),
                           (GDestroyNotify)g_byte_array_unref);
    g_autoptr(GMimeParser) parser = g_mime_parser_new_with_stream(stream);
    Reading reading = {tally, stream};
    g_mime_parser_set_header_regex(parser, "^", on_header, &reading);
    g_autoptr(GMimeMessage) message = g_mime_parser_construct_message(parser, NULL);
    if (message && !is_spent(tally))
        return g_steal_pointer(&message);
    *fault = is_spent(tally) ? too_many_headers : "its headers cannot be read";
    return NULL;
}
