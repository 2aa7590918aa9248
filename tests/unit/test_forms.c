/* The XML forms of EDIFACT and HL7. */
#include "test_hl7_support.h"

#include "format/edifact_format.h"
#include "format/hl7_format.h"
#include "format/xml_parse.h"

#include <stdio.h>

#define XML_UNB                                                                                    \
    "<UNB><UNB.1><UNB.1.1>UNOC</UNB.1.1><UNB.1.2>3</UNB.1.2></UNB.1><UNB.5>R</UNB.5></UNB>"
#define EDIFACT(body) "<EDIFACT>" XML_UNB "<UNH><UNH.1>1</UNH.1></UNH>" body "</EDIFACT>"
#define HL7(body) "<HL7><MSH/>" body "</HL7>"

static Message *read_one(const Format *format, const char *text)
{
    ReadOptions options = {.max_message_size = 1 << 24, .memory = span_of(text)};
    g_autoptr(Reader) reader = format->open(IN_MEMORY, 0, &options);
    Message *message;
    ck_assert(format->next(reader, &message, NULL) && message);
    return message;
}

static xmlNode *segment_of(Message *message, int number)
{
    xmlNode *segment = xmlDocGetRootElement(message_tree(message, NULL))->children;
    while (--number)
        segment = segment->next;
    return segment;
}

static char *as_text(xmlNode *element)
{
    xmlBuffer *buffer = xmlBufferCreate();
    xmlNodeDump(buffer, element->doc, element, 0, 0);
    char *text = g_strdup((const char *)xmlBufferContent(buffer));
    xmlBufferFree(buffer);
    return text;
}

/* The message's text, or why there is none. */
static char *from_xml(const char *xml)
{
    g_autoptr(xmlDoc) tree = xml_parse(span_of(xml), NULL, NULL);
    g_autoptr(GError) error = NULL;
    const Format *format = g_str_has_prefix(xml, "<HL7") ? &hl7_format : &edifact_format;
    g_autoptr(Message) message = format->from_xml(tree, &error);
    return g_strdup(message ? message->text->str : error->message);
}

static void check_result(const char *xml, const char *part)
{
    g_autofree char *result = from_xml(xml);
    ck_assert_msg(strstr(result, part), "%s gave %s", xml, result);
}

static void check_same_after_xml(const Format *format, const char *text)
{
    g_autoptr(Message) message = read_one(format, text);
    ck_assert_msg(message_tree(message, NULL), "%s has no form", text);
    g_autofree char *xml = as_text(xmlDocGetRootElement(message->tree));
    g_autofree char *again = from_xml(xml);
    ck_assert_str_eq(again, text);
}

TEST(text_stands_unescaped_at_the_deepest_level)
{
    g_autoptr(Message) notice =
        read_one(&edifact_format, "UNB+UNOA:2'UNH+1'TDT+20++:A?'s'UNT+3+1'UNZ+1'");
    g_autofree char *tdt = as_text(segment_of(notice, 3));
    ck_assert_str_eq(
        tdt,
        "<TDT><TDT.1><TDT.1.1>20</TDT.1.1></TDT.1><TDT.3><TDT.3.2>A's</TDT.3.2></TDT.3></TDT>");
    ck_assert_int_eq(xmlGetLineNo(segment_of(notice, 3)->children), 3);

    g_autoptr(Message) record = read_one(&hl7_format, MSH("1") "\rNTE|a\\T\\\\.br\\~\r");
    g_autofree char *nte = as_text(segment_of(record, 2));
    ck_assert_str_eq(nte, "<NTE><NTE.1><NTE.1.1><NTE.1.1.1>a&amp;<escape "
                          "V=\".br\"/></NTE.1.1.1></NTE.1.1></NTE.1><NTE.1/></NTE>");
}

TEST(a_stylesheet_may_leave_out_what_smm_can_work_out)
{
    check_result(EDIFACT("<FTX> <FTX.2>é'+:?*</FTX.2> </FTX><UNT><UNT.1>9</UNT.1></UNT>"),
                 "UNB+UNOC:3++++R'UNH+1'FTX++\xE9?'?+?:?\?*'UNT+3+1'UNZ+1+R'");
    check_result(HL7("<NTE><NTE.2>a|b&#13;PID</NTE.2></NTE>"),
                 "MSH|^~\\&\rNTE||a\\F\\b\\X0D\\PID\r");
}

TEST(a_tree_that_is_not_in_the_form_is_refused)
{
    check_result("<EDIFACT/>", "must start with <UNB>");
    check_result("<EDIFACT xmlns='urn:x'/>", "no namespace");
    check_result(EDIFACT("<UNH/>"), "holds only one");
    check_result(EDIFACT("<FTX><FTX.4294967297/></FTX>"), "position over 999");
    check_result(EDIFACT("<FTX><FTX.2/><FTX.1/></FTX>"), "<FTX.1> in segment 3 is out of order");
    check_result(EDIFACT("<FTX><FTX.1/><FTX.1/></FTX>"), "no repetition separator");
    check_result(EDIFACT("<FTX><TDT.1/></FTX>"), "is not a part of <FTX>");
    check_result(EDIFACT("<FTX>a</FTX>"), "text outside its parts");
    check_result(EDIFACT("<FTX><FTX.1>a\nb</FTX.1></FTX>"), "line break");
    check_result(EDIFACT("<FTX><FTX.1>Ł</FTX.1></FTX>"), "U+0141 in FTX-1");
    check_result(HL7("<MSH/>"), "holds one message");
    check_result(HL7("<NTE><NTE.1><escape V='|'/></NTE.1></NTE>"), "has a delimiter");
    check_result("<HL7><MSH><MSH.3>Ł</MSH.3><MSH.18>8859/1</MSH.18></MSH></HL7>",
                 "U+0141 in MSH-3");
}

static char *random_text(GRand *random, const char *alphabet)
{
    g_auto(GStrv) tokens = g_strsplit(alphabet, ",", -1);
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 0, 20); left; left--)
        g_string_append(text, tokens[g_rand_int_range(random, 0, (int)g_strv_length(tokens))]);
    return g_string_free(text, false);
}

TEST(random_messages_come_back_byte_for_byte)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < 500; i++) {
        g_autofree char *fields = random_text(random, "+,:,*,?+,?:,?*,?',??,a, ,\xE9,<,&");
        const char *end = i % 2 ? "\r\n" : "";
        g_autofree char *notice = g_strdup_printf(
            "%sUNB+UNOC:4'%sUNH+1'%sFTX+%s'%sUNT+03+1'%sUNZ+1'%s", i % 3 ? "UNA:+,?*'" : "", end,
            end, fields, end, end, i % 5 ? end : "\n");
        check_same_after_xml(&edifact_format, notice);

        g_autofree char *parts =
            random_text(random, "|,^,~,&,\\F\\,\\E\\,\\T\\,\\H\\,\\X0D\\,a, ,\xE9,<");
        g_autofree char *record = g_strdup_printf(MSH_IN("8859/1") "\rNTE|%s\r", parts);
        check_same_after_xml(&hl7_format, record);
    }
}

static char *tree_text(Message *message)
{
    return as_text(xmlDocGetRootElement(message_tree(message, NULL)));
}

/* Returns how many of its messages have a form. */
static unsigned check_public_file(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t length;
    ck_assert(g_file_get_contents(path, &bytes, &length, NULL));
    g_autoptr(GPtrArray) messages = messages_in((Span){bytes, length}, &usual_options);
    unsigned count = 0;
    for (unsigned i = 0; i < messages->len; i++) {
        Message *message = message_at(messages, i);
        if (!message_tree(message, NULL))
            continue;
        g_autoptr(Message) again = hl7_format.from_xml(message->tree, NULL);
        ck_assert_msg(again, "%s does not come back", path);
        g_autofree char *before = tree_text(message);
        g_autofree char *after = tree_text(again);
        ck_assert_msg(g_str_equal(before, after), "%s comes back changed", path);
        count++;
    }
    return count;
}

TEST(public_hl7_messages_keep_their_content)
{
    const char *shared = g_getenv("SMM_SHARED");
    g_autofree char *folder = g_build_filename(
        shared && *shared ? shared : SOURCE_FOLDER "/../shared", "hl7-samples", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (!listing) {
        (void)fprintf(stderr, "SKIPPED: %s is missing; set SMM_SHARED\n", folder);
        return;
    }
    unsigned count = 0;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        count += g_str_has_suffix(name, ".hl7") ? check_public_file(path) : 0;
    }
    ck_assert_uint_gt(count, 0);
}
