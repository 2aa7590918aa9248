#include "source/mail_text.h"

#include "format/charset.h"

#define SIGNATURE_MARK "-- "

/* Takes a line off the front, and gives it without its end. */
static Span take_line(Span *rest)
{
    const char *end = memchr(rest->data, '\n', rest->length);
    Span line = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
    size_t size = line.length + (end != NULL);
    *rest = (Span){rest->data + size, rest->length - size};
    line.length -= line.length > 0 && line.data[line.length - 1] == '\r';
    return line;
}

GString *mail_text_unflow(Span text, bool deletes_space)
{
    GString *joined = g_string_sized_new(text.length);
    while (text.length > 0) {
        Span line = take_line(&text);
        bool may_flow = !span_is(line, SIGNATURE_MARK) && !span_starts_with(line, ">");
        if (span_starts_with(line, " "))
            line = (Span){line.data + 1, line.length - 1};
        bool flows = may_flow && line.length > 0 && line.data[line.length - 1] == ' ';
        line.length -= flows && deletes_space;
        string_append_span(joined, line);
        if (!flows)
            g_string_append(joined, "\r\n");
    }
    return joined;
}

static bool holds(Span line, const char *text)
{
    return memmem(line.data, line.length, text, strlen(text)) != NULL;
}

static bool starts_segment(Span line)
{
    for (size_t i = 0; i < 3; i++)
        if (i == line.length || !(g_ascii_isupper(line.data[i]) || g_ascii_isdigit(line.data[i])))
            return false;
    return line.length == 3 || line.data[3] == '|';
}

static bool has_fields(Span line)
{
    return line.length > 3 && starts_segment(line);
}

static bool fits_hl7(Span line)
{
    return starts_segment(line) || span_starts_with(line, "---");
}

static bool opens_xml(Span line)
{
    /* Mail programs put addresses in angle brackets too. */
    size_t length = 1;
    while (length < line.length && !strchr(" >", line.data[length]))
        length++;
    Span name = {line.data, MIN(length, line.length)};
    return span_starts_with(line, "<") && !holds(name, "@") && !holds(name, "://");
}

static bool closes_element(Span line)
{
    return holds(line, "</") || (holds(line, "/>") && !holds(line, "<http"));
}

static bool opens_edifact(Span line)
{
    return span_starts_with(line, "UNA")
               ? line.length > 3 && !g_ascii_isalnum(line.data[3])
               : span_starts_with(line, "UNB+") || span_starts_with(line, "UNH+");
}

static bool closes_edifact(Span line)
{
    return holds(line, "UNZ") || holds(line, "UNT+");
}

static bool opens_json(Span line)
{
    return span_starts_with(line, "{") || span_starts_with(line, "[{");
}

typedef struct {
    const char *format;
    bool (*opens)(Span line);
    bool (*belongs)(Span line); /* the last such line is in the messages' last paragraph */
    bool (*fits)(Span line);    /* if not NULL, any other line shows damage */
    bool ends_with_line;        /* rather than with that paragraph */
} Shape;

static const Shape shapes[] = {
    {"HL7", has_fields, has_fields, fits_hl7, false},
    {"XML", opens_xml, closes_element, NULL, true},
    {"EDIFACT", opens_edifact, closes_edifact, NULL, false},
    {"JSONL", opens_json, opens_json, NULL, false},
};

static Span find_run(Span rest, const Shape *shape)
{
    const char *start = NULL;
    const char *end = NULL;
    bool in_paragraph = false;
    while (rest.length > 0) {
        Span whole = take_line(&rest);
        Span line = without_utf8_mark(span_trim(whole));
        if (!start && shape->opens(line))
            start = whole.data;
        in_paragraph &= line.length > 0 && !span_is(line, "--") && !shape->ends_with_line;
        in_paragraph |= start && shape->belongs(line);
        if (in_paragraph)
            end = rest.data;
    }
    /* What never closes is taken whole, to be rejected with the cause. */
    return start ? (Span){start, (size_t)((end ? end : rest.data) - start)} : span_of(NULL);
}

bool mail_text_find(Span text, const Format *format, Span *messages, GError **error)
{
    const Shape *shape = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (g_str_equal(shapes[i].format, format->name))
            shape = &shapes[i];
    *messages = shape ? find_run(text, shape) : text;
    for (Span rest = *messages; shape && shape->fits && rest.length > 0;) {
        Span line = span_trim(take_line(&rest));
        if (line.length > 0 && !shape->fits(line))
            return fail(error, "its text has a line that is no segment among the segments, as when "
                               "a mail program wraps long lines; ask for an attachment");
    }
    return true;
}
