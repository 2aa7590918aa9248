#include "format/xml_cut.h"
#include "source/dialogue.h"
#include "source/framed_sources.h"
#include "util/buffer.h"

typedef struct {
    size_t limit;
    XmlCutter cutter;
    GString *text; /* NULL between documents */
    bool is_oversize;
} DocumentReader;

static void *reader_new(size_t max_frame_size)
{
    return g_memdup2(&(DocumentReader){.limit = max_frame_size}, sizeof(DocumentReader));
}

static void reader_free(void *data)
{
    DocumentReader *reader = data;
    g_clear_pointer(&reader->text, string_free);
    g_free(reader);
}

static XmlCut take(DocumentReader *reader, Span *input)
{
    size_t used;
    XmlCut cut = xml_cut(&reader->cutter, *input, &used);
    reader->is_oversize |= span_of_string(reader->text).length + used > reader->limit;
    if (!reader->text || reader->is_oversize)
        buffer_recycle(&reader->text);
    if (!reader->is_oversize)
        string_append_span(reader->text, (Span){input->data, used});
    *input = (Span){input->data + used, input->length - used};
    return cut;
}

static bool next(void *data, Span *input, Frame *frame)
{
    DocumentReader *reader = data;
    while (!reader->text && input->length > 0 && (unsigned char)*input->data <= ' ')
        *input = (Span){input->data + 1, input->length - 1};
    if (input->length == 0)
        return false;
    XmlCut cut = take(reader, input);
    if (cut == XML_CUT_MORE && !reader->cutter.broken)
        return false;

    *frame = (Frame){.text = reader->text, .is_last = reader->cutter.broken};
    if (reader->cutter.broken)
        frame->fault = "it is not well-formed XML in a charset that extends ASCII";
    else if (cut == XML_CUT_INTERRUPTED)
        frame->fault = "another document began before its root element was closed";
    else if (reader->is_oversize)
        frame->fault = FRAME_TOO_LARGE;
    *reader = (DocumentReader){.limit = reader->limit};
    if (cut == XML_CUT_INTERRUPTED)
        take(reader, &(Span){"<?xml ", XML_DECLARATION_START});
    return true;
}

static bool is_partway(const void *data, size_t *held)
{
    const DocumentReader *reader = data;
    *held = span_of_string(reader->text).length;
    return reader->text != NULL;
}

static void append_line(GString *out, const char *name, Span words)
{
    if (words.length == 0) {
        g_string_append_printf(out, "<%s/>\n", name);
        return;
    }
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_printable(line, words);
    g_autofree char *escaped = g_markup_escape_text(line->str, (gssize)line->len);
    g_string_append_printf(out, "<%s>%s</%s>\n", name, escaped, name);
}

static void stored(G_GNUC_UNUSED Span text, GString *out)
{
    g_string_append(out, "<stored/>\n");
}

static void refused(G_GNUC_UNUSED Span text, const char *cause, GString *out)
{
    append_line(out, "refused", span_of(cause));
}

static bool is_one_document(Span text)
{
    XmlCutter cutter = {0};
    size_t used;
    return xml_cut(&cutter, text, &used) == XML_CUT_END && !cutter.broken && used == text.length;
}

static void answered(G_GNUC_UNUSED Span text, const Outcome *outcome, GString *out)
{
    Span reply = span_trim(span_of_string(outcome->response));
    if (is_one_document(reply)) {
        string_append_span(out, reply);
        g_string_append_c(out, '\n');
    } else {
        append_line(out, outcome->verdict == VERDICT_ACCEPTED ? "accepted" : "rejected",
                    reply.length > 0 ? reply : span_of(outcome->reason));
    }
}

const Framing tcp_framing = {
    DIALOGUE_PROTOCOL("TCP"), reader_new, reader_free, next, is_partway, stored, refused, answered,
};

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    *key = "Source";
    if (!g_str_equal(options->format->name, "XML"))
        return fail(error, "Source: TCP takes XML documents; write \"Format: XML\"");
    return access_check(&options->access, "TCP", false, key, error);
}

static void *open_listener(Door *door, GError **error)
{
    return dialogues_open(&tcp_framing, door, error);
}

const Source tcp_source = {
    .name = "TCP",
    .check = check,
    .open = open_listener,
    .resume = dialogues_resume,
    .close = dialogues_close,
};
