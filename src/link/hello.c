#include "link/hello.h"

#include "util/clock.h"

#include <inttypes.h>

#define MAGIC "smm link"

enum {
    SENDS = 1,
    IS_TEST = 2,
    LONGEST_SITE = 256,
};

Hello hello_of(bool sends, const Format *format, const char *charset, int64_t timeout)
{
    return (Hello){.sends = sends,
                   .timeout = timeout,
                   .format = span_of(format ? format->name : NULL),
                   .charset = span_of(!format || format_is_text(format) ? charset : NULL)};
}

GString *hello_write(const Hello *hello)
{
    GString *body = g_string_new(NULL);
    put_string(body, span_of(MAGIC));
    put_number(body, LINK_VERSION);
    put_number(body, (hello->sends ? SENDS : 0) | (hello->is_test ? IS_TEST : 0));
    put_number(body, (uint64_t)(hello->timeout / MILLISECOND));
    put_string(body, hello->format);
    put_string(body, hello->charset);
    put_string(body, hello->site);
    put_string(body, hello->password);
    return body;
}

bool hello_read(Span body, Hello *hello, GError **error)
{
    Fields fields = {.rest = body};
    if (!span_is(get_string(&fields), MAGIC))
        return frame_fail_as_malformed(FRAME_HELLO, error);
    uint64_t version = get_number(&fields);
    if (version != LINK_VERSION)
        return fail(error,
                    "one end speaks version %" PRIu64 " of the link, and the other version %d; "
                    "upgrade the older smm",
                    version, LINK_VERSION);
    uint64_t flags = get_number(&fields);
    uint64_t timeout = get_number(&fields);
    *hello = (Hello){.sends = flags & SENDS,
                     .is_test = flags & IS_TEST,
                     .timeout = (int64_t)CLAMP(timeout, 1, DAY / MILLISECOND) * MILLISECOND};
    hello->format = get_string(&fields);
    hello->charset = get_string(&fields);
    hello->site = get_string(&fields);
    hello->password = get_string(&fields);
    return (!fields.is_faulty && hello->site.length <= LONGEST_SITE) ||
           frame_fail_as_malformed(FRAME_HELLO, error);
}

/* So that UTF-8 and utf8 are one. */
static char *essence_of(Span name)
{
    GString *essence = g_string_new(NULL);
    for (size_t i = 0; i < name.length; i++)
        if (g_ascii_isalnum(name.data[i]))
            g_string_append_c(essence, g_ascii_toupper(name.data[i]));
    return g_string_free(essence, false);
}

static bool agree_on(const char *key, Span sent, Span expected, GError **error)
{
    g_autofree char *one = essence_of(sent), *other = essence_of(expected);
    if (!*one || !*other || g_str_equal(one, other))
        return true;
    return fail(error,
                "the sending folder has %s: %.*s, and the receiving folder has %s: %.*s; make "
                "them the same",
                key, SPAN_ARGUMENTS(sent), key, SPAN_ARGUMENTS(expected));
}

bool hellos_agree(const Hello *own, const Hello *peer, GError **error)
{
    const Hello *sender = own->sends ? own : peer, *receiver = own->sends ? peer : own;
    return agree_on("Format", sender->format, receiver->format, error) &&
           agree_on("Charset", sender->charset, receiver->charset, error);
}
