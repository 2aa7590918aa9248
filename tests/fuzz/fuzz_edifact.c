/* An EDIFACT file: its survey, its messages, its rejected file; and the XML forms, both ways. */
#include "fuzz.h"

#include "format/edifact_format.h"
#include "format/hl7_format.h"
#include "format/xml_parse.h"

static Reader *open_text(const Format *format, Span text, Position from)
{
    return format->open(IN_MEMORY, from,
                        &(ReadOptions){.max_message_size = 1 << 24, .memory = text});
}

static void check_gives(Span file, Position from, const Message *expected)
{
    g_autoptr(Reader) reader = open_text(expected->format, file, from);
    g_autoptr(Message) message = fuzz_next(reader);
    g_assert_nonnull(message);
    assert_same_bytes(span_of_string(message->text), span_of_string(expected->text));
    g_assert_cmpint(!message->fault, ==, !expected->fault);
}

/* What smm wrote itself must come back from XML unchanged. */
static void check_from_xml(const Format *format, xmlDoc *tree)
{
    g_autoptr(Message) first = tree ? format->from_xml(tree, NULL) : NULL;
    if (!first || !message_tree(first, NULL))
        return;
    g_autoptr(Message) second = format->from_xml(first->tree, NULL);
    g_assert_nonnull(second);
    g_autofree xmlChar *before = xmlNodeGetContent(xmlDocGetRootElement(first->tree));
    g_autofree xmlChar *after = xmlNodeGetContent(xmlDocGetRootElement(message_tree(second, NULL)));
    g_assert_cmpstr((char *)before, ==, (char *)after);
}

static void check_edifact(Span file)
{
    g_autoptr(GError) why = NULL;
    Survey survey = edifact_survey(IN_MEMORY, &(ReadOptions){.memory = file}, &why);
    g_assert_cmpint(!why, ==, survey == SURVEY_PLAIN || survey == SURVEY_COMPLETE);

    g_autoptr(Reader) reader = open_text(&edifact_format, file, 0);
    Position reached = 0;
    for (Message *message; (message = fuzz_next(reader)); message_free(message)) {
        assert_utf8(message->control_id);
        assert_utf8(message->type);
        assert_utf8(message->fault ? message->fault : "");
        check_gives(file, reached, message);
        check_gives(file, message->start, message);
        reached = message->end;

        g_autoptr(GString) rejected = g_string_new(NULL);
        g_assert_true(edifact_format.write_rejected(&(Rejection){.message = message},
                                                    sink_of_string(rejected), NULL));
        g_autoptr(Reader) rereader = open_text(&edifact_format, span_of_string(rejected), 0);
        g_autoptr(Message) again = fuzz_next(rereader);
        g_assert_cmpint(again && !again->fault, ==, !message->fault);
        if (!message->fault)
            check_gives(span_of_string(rejected), 0, message);
        check_from_xml(&edifact_format, message_tree(message, NULL));
    }
}

void fuzz(Span input, G_GNUC_UNUSED unsigned variant)
{
    check_edifact(input);

    g_autoptr(Reader) reader = open_text(&hl7_format, input, 0);
    g_autoptr(Message) record = fuzz_next(reader);
    check_from_xml(&hl7_format, record ? message_tree(record, NULL) : NULL);

    g_autoptr(xmlDoc) tree = xml_parse(input, NULL, NULL);
    check_from_xml(&edifact_format, tree);
    check_from_xml(&hl7_format, tree);
}
