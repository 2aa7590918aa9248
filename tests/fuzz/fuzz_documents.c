/* A file of XML or JSONL, and XML as a stream. */
#include "fuzz.h"

#include "format/jsonl_format.h"
#include "format/xml_cut.h"
#include "format/xml_format.h"
#include "format/xml_parse.h"

static XmlCut cut_in_packets(Span stream, size_t size, XmlCutter *cutter, size_t *length)
{
    XmlCut cut = XML_CUT_MORE;
    *length = 0;
    for (size_t used; cut == XML_CUT_MORE && *length < stream.length; *length += used)
        cut = xml_cut(cutter, (Span){stream.data + *length, MIN(size, stream.length - *length)},
                      &used);
    return cut;
}

/* Packets make no difference, and the splitter agrees with libxml2 on all that is well-formed. */
static void check_stream(Span stream, size_t packet_size)
{
    XmlCutter whole = {0};
    XmlCutter pieces = {0};
    size_t length;
    size_t length_in_pieces;
    XmlCut cut = cut_in_packets(stream, SIZE_MAX, &whole, &length);
    g_assert_true(cut == cut_in_packets(stream, packet_size, &pieces, &length_in_pieces));
    g_assert_true(length == length_in_pieces && whole.broken == pieces.broken);

    g_autoptr(xmlDoc) tree = xml_parse(stream, NULL, NULL);
    g_autoptr(xmlDoc) root = xml_parse_root(stream, NULL);
    g_assert_true(!tree == !root);
    if (!tree || tree->encoding || memchr(stream.data, '\0', stream.length))
        return;
    g_assert_true(cut == XML_CUT_END && !whole.broken);
    g_autoptr(xmlDoc) part = xml_parse((Span){stream.data, length}, NULL, NULL);
    g_assert_nonnull(part);
}

static Message *first_message(const Format *format, Span file, Position from)
{
    ReadOptions options = {.max_message_size = SIZE_MAX, .memory = file};
    g_autoptr(Reader) reader = format->open(IN_MEMORY, from, &options);
    Message *message;
    g_assert_true(format->next(reader, &message, NULL));
    return message;
}

/* Each step makes progress, and a sound message reads back as itself. */
static void check_file(const Format *format, Span file, const char *path)
{
    for (Position at = 0;;) {
        g_autoptr(Message) message = first_message(format, file, at);
        if (!message)
            return;
        g_assert_cmpuint(message->end, >, at);
        at = message->end;
        message_examine(message);
        assert_utf8(message->fault ? message->fault : message->type);
        if (message->fault)
            continue;

        g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
        format->read_field(message, path, values);
        for (unsigned i = 0; i < values->len; i++)
            assert_utf8(values->pdata[i]);
        g_autoptr(Message) again = first_message(format, span_of_string(message->text), 0);
        g_assert_true(g_string_equal(again->text, message->text));
    }
}

void fuzz(Span input, unsigned variant)
{
    static const size_t packet_sizes[] = {1, 2, 3, 7, 64};
    check_stream(input, FUZZ_PICK(&variant, packet_sizes));
    check_file(&xml_format, input, "//Body");
    check_file(&jsonl_format, input, "a.0");
}
