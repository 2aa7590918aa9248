#include "transform/outgoing.h"

#include "format/charset.h"
#include "format/hl7_format.h"
#include "transform/apply.h"
#include "util/buffer.h"

/* Rules work on UTF-8, because in some charsets half a character looks like a delimiter. The way
 * back must give the same bytes. */
static bool check_round_trip(const Message *part, Span text, GError **error)
{
    if (!part->charset)
        return true;
    g_autoptr(GString) again = charset_encode(part->charset, text);
    return (again && g_string_equal(again, part->text)) ||
           fail(error,
                "the message has a character that %s can write in two ways, and Custom "
                "Transformations would change it; save the file in UTF-8",
                part->charset);
}

static bool refuse_charset(const Occasion *occasion, const char *charset, GError **error)
{
    g_autofree char *rule = rules_blame_for_charset(occasion, charset);
    if (!rule)
        return fail(error,
                    "Custom Transformations set MSH-18 to %s, which cannot hold the message's "
                    "text; correct that rule or the text",
                    charset);
    return fail(error,
                "%s puts in text that the message's charset, %s, cannot hold; change the text, "
                "or have MSH-18 say UNICODE UTF-8",
                rule, charset);
}

/* Leaves the text as it is if the charset cannot hold it. */
static bool encode(GString **text, const char *charset)
{
    if (!charset)
        return true;
    GString *encoded = charset_encode(charset, span_of_string(*text));
    if (!encoded)
        return false;
    string_free(*text);
    *text = encoded;
    return true;
}

bool outgoing_make(Copy *copy, const char *file_name, GError **error)
{
    Occasion occasion = {copy->destination, .file_name = file_name, .now = time(NULL)};
    g_autoptr(GString) decoded = copy->part->charset ? g_string_new(NULL) : NULL;
    if (!message_as_utf8(copy->part, decoded, &occasion.text, error) ||
        !check_round_trip(copy->part, occasion.text, error))
        return false;
    GString *text = rules_apply(&occasion, error);
    if (!text)
        return false;

    g_autoptr(Message) outgoing = message_new(copy->part->format, text);
    outgoing->charset = hl7_charset_after_change(copy->part, occasion.text, span_of_string(text));
    g_autoptr(GString) shown = rules_apply_masked(&occasion);
    hl7_label(outgoing, span_of_string(shown ? shown : text));

    if (!encode(&outgoing->text, outgoing->charset))
        return refuse_charset(&occasion, outgoing->charset, error);
    buffer_fit(outgoing->text);
    if (shown) {
        encode(&shown, outgoing->charset);
        buffer_fit(shown);
    }
    copy->outgoing = g_steal_pointer(&outgoing);
    copy->shown = g_steal_pointer(&shown);
    return true;
}
