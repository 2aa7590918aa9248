/* Which charset an EDIFACT message is in. */
#include "format/charset.h"
#include "format/edifact_format.h"

/* Code list 0001 of ISO 9735. Levels A and B are parts of ASCII, and so is all that can safely be
 * read under a name that is not here. */
static const struct {
    const char *identifier;
    const char *charset;
} charsets[] = {
    {"UNOC", "ISO-8859-1"}, {"UNOD", "ISO-8859-2"},  {"UNOE", "ISO-8859-5"}, {"UNOF", "ISO-8859-7"},
    {"UNOG", "ISO-8859-3"}, {"UNOH", "ISO-8859-4"},  {"UNOI", "ISO-8859-6"}, {"UNOJ", "ISO-8859-8"},
    {"UNOK", "ISO-8859-9"}, {"UNOL", "ISO-8859-15"}, {"UNOW", NULL},         {"UNOY", NULL},
};

const char *edifact_charset(const Notation *notation, Span unb)
{
    g_autofree char *identifier = edifact_value(notation, unb, 1, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(charsets); i++)
        if (g_ascii_strcasecmp(identifier, charsets[i].identifier) == 0)
            return g_intern_static_string(charsets[i].charset);
    return g_intern_static_string("ASCII");
}

static void object_to_byte(Message *message, size_t offset, const char *charset, const char *source)
{
    if (message->fault)
        return;
    g_autofree char *byte = message_describe_byte(message, span_of_string(message->text), offset);
    message->fault =
        g_strdup_printf("%s is not valid %s, which %s declares; correct the text or %s", byte,
                        charset, source, source);
}

static bool check_utf8(Message *message, const char *source)
{
    size_t valid = charset_count_utf8(span_of_string(message->text));
    if (valid < message->text->len)
        object_to_byte(message, valid, "UTF-8", source);
    return valid == message->text->len;
}

static void convert_marked(Message *message, const char *charset)
{
    message->charset_by_mark = true;
    if (!check_utf8(message, "the byte order mark") || message->fault)
        return;
    g_autoptr(GError) error = NULL;
    GString *text = message_encode(message->format, span_of_string(message->text), charset, &error);
    if (!text) {
        message->fault = g_strdup(error->message);
        return;
    }
    string_free(message->text);
    message->text = text;
    message->charset = charset;
    message->charset_by_mark = false;
}

void edifact_decode(Message *message, const Notation *notation, Span unb, Mark mark)
{
    g_autofree char *identifier = edifact_value(notation, unb, 1, 1);
    if (!message->fault && g_ascii_strcasecmp(identifier, "UNOX") == 0)
        message->fault = g_strdup("UNB-1 declares UNOX, whose switching between charsets smm "
                                  "cannot read; ask for UNOW, which is UTF-8");
    Span text = span_of_string(message->text);
    if (!message->oversize && charset_is_ascii(text))
        return;

    const char *charset = edifact_charset(notation, unb);
    if (mark != MARK_NONE) {
        convert_marked(message, charset);
    } else if (!charset) {
        check_utf8(message, "UNB-1");
    } else {
        message->charset = charset;
        g_autoptr(GString) scratch = g_string_new(NULL);
        size_t decoded = charset_decode(charset, text, 0, scratch);
        if (decoded < text.length)
            object_to_byte(message, decoded, charset, "UNB-1");
    }
}
