#include "test_hl7_support.h"

#include "format/edifact_format.h"

#define UNB_IN(syntax) "UNB+" syntax "+A+B+270104:1200+R'"
#define UNB UNB_IN("UNOC:3")
#define UNG(id) "UNG+ORDERS+A+B+270104:1200+" id "'"
#define HOLDING(id, text) "UNH+" id "+ORDERS:D:96A:UN'FTX+" text "'UNT+3+" id "'"
#define ORDER(id) HOLDING(id, "x")
#define ALONE(body) UNB body "UNZ+1+R'"

static GPtrArray *read_from(Span file, Position from, unsigned most)
{
    ReadOptions options = {.max_message_size = 1 << 20, .memory = file};
    g_autoptr(Reader) reader = edifact_open(IN_MEMORY, from, &options);
    GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    for (Message *message; most-- && edifact_next(reader, &message, NULL) && message;)
        g_ptr_array_add(messages, message);
    return messages;
}

/* Also reads each message from its position, and all of them from a rejected file. */
static GPtrArray *read_all(Span file)
{
    GPtrArray *messages = read_from(file, 0, UINT_MAX);
    g_autoptr(GString) rejected = g_string_new(NULL);
    for (unsigned i = 0; i < messages->len; i++) {
        Message *message = message_at(messages, i);
        g_autoptr(GPtrArray) again = read_from(file, i ? message_at(messages, i - 1)->end : 0, 1);
        ck_assert_str_eq(message_at(again, 0)->text->str, message->text->str);
        ck_assert_pstr_eq(message_at(again, 0)->fault, message->fault);
        ck_assert(edifact_format.write_rejected(&(Rejection){.message = message},
                                                sink_of_string(rejected), NULL));
    }
    g_autoptr(GPtrArray) resent = read_from(span_of_string(rejected), 0, UINT_MAX);
    g_autoptr(GString) before = texts_of(messages);
    g_autoptr(GString) after = texts_of(resent);
    ck_assert_str_eq(after->str, before->str);
    return messages;
}

static void check_split(const char *file, const char *expected)
{
    g_autoptr(GPtrArray) messages = read_all(span_of(file));
    g_autoptr(GString) texts = texts_of(messages);
    ck_assert_str_eq(texts->str, expected);
}

static void check_fault(const char *file, const char *words)
{
    g_autoptr(GPtrArray) messages = read_all(span_of(file));
    const char *fault = message_at(messages, 0)->fault;
    ck_assert_msg(fault && strstr(fault, words), "%s gave %s", file, fault);
}

static void check_field(Span file, const char *path, const char *expected)
{
    g_autoptr(GPtrArray) messages = read_all(file);
    ck_assert_pstr_eq(message_at(messages, 0)->fault, NULL);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    edifact_format.read_field(message_at(messages, 0), path, values);
    g_ptr_array_add(values, NULL);
    g_autofree char *joined = g_strjoinv("/", (char **)values->pdata);
    ck_assert_str_eq(joined, expected);
}

TEST(each_message_gets_an_interchange_of_its_own)
{
    check_split(UNB ORDER("1") ORDER("2") "UNZ+2+R'" ALONE(ORDER("3")),
                ALONE(ORDER("1")) "/" ALONE(ORDER("2")) "/" ALONE(ORDER("3")) "/");
    check_split(
        UNB UNG("G") ORDER("1") ORDER("2") "UNE+2+G'" UNG("H") ORDER("3")
            ORDER("4") "UNE+2+H'UNZ+2+R'",
        ALONE(UNG("G") ORDER("1") "UNE+1+G'") "/" ALONE(UNG("G") ORDER("2") "UNE+1+G'") "/" ALONE(
            UNG("H") ORDER("3") "UNE+1+H'") "/" ALONE(UNG("H") ORDER("4") "UNE+1+H'") "/");
    check_split("Dear port,\n\n" UNB "\r\n" ORDER("1") "UNZ+001+R'\nRegards\n",
                UNB "\r\n" ORDER("1") "UNZ+001+R'\n/");
}

TEST(a_wrong_count_is_named_and_stays_wrong)
{
    check_fault(ALONE("UNH+1+X'UNT+5+1'"), "UNT-1 gives a count of 5, but the message holds 2");
    check_fault(ALONE("UNH+1+X'UNT+2+7'"),
                "UNT-2 gives the reference \"7\", but UNH-1 gives \"1\"");
    check_fault(ALONE(UNG("G") ORDER("1") ORDER("2") "UNE+1+G'"), "the group holds 2");
    check_fault(UNB ORDER("1") ORDER("2") "UNZ+2+Q'", "but UNB-5 gives \"R\"");
    check_split(ALONE(ORDER("1") ORDER("2")),
                "!" UNB ORDER("1") "UNZ+0+R'/!" UNB ORDER("2") "UNZ+0+R'/");
}

TEST(no_segment_is_dropped_for_want_of_an_envelope)
{
    check_fault(ORDER("1"), "no UNB");
    check_fault(UNB ORDER("1") ALONE(ORDER("2")), "does not end with UNZ");
    check_fault(ALONE("UNH+1+X'"), "does not end with UNT");
    check_fault(UNB "UNZ+0+R'", "holds no message");
    check_fault("UNA::.? '" ALONE(ORDER("1")), "UNA is not");
    check_split(ALONE(ORDER("1") "FTX+y'"), ALONE(ORDER("1")) "/!" ALONE("FTX+y'") "/");
}

TEST(delimiters_are_those_that_una_and_the_version_declare)
{
    check_field(span_of(ALONE(HOLDING("1", "a?'b?+??:c"))), "FTX-1.1", "a'b+?");
    check_field(span_of(ALONE(HOLDING("1", "a*b"))), "FTX-1", "a*b");
    check_field(span_of(UNB_IN("UNOC:4") HOLDING("1", "a*b?*") "UNZ+1+R'"), "FTX-1", "a/b*");
    check_field(span_of("UNA^|,! \nUNB|UNOA^2||||R\nUNH|1|X^a!|'\nUNT|2|1\nUNZ|1|R\n"), "UNH-2.2",
                "a|'");
    check_field(span_of("UNB\35UNOB\0371\34UNH\0351\35X\37?+\34UNT\0352\0351\34UNZ\0351\34"),
                "UNH-2.2", "?+");
    check_field(span_of(ALONE(HOLDING("1", "a:b"))), "FTX-1", "a/a:b");
    ck_assert(edifact_format.check_path("TDT-8.1", NULL));
    ck_assert(!edifact_format.check_path("TDT-8.1.1", NULL));
    ck_assert(!edifact_format.check_path("TDT-0", NULL));
}

TEST(lines_may_be_wrapped_at_any_width)
{
    const char *file = "UNA:+.? '" UNB HOLDING("1", "a?'b??") ORDER("2") "UNZ+2+R'";
    for (size_t width = 2; width <= 80; width++) {
        g_autoptr(GString) wrapped = g_string_new(NULL);
        for (size_t i = 0; file[i]; i++)
            g_string_append_printf(wrapped, "%c%s", file[i], (i + 1) % width ? "" : "\r\n");
        check_field(span_of_string(wrapped), "FTX-1", "a'b?");
    }
}

TEST(text_is_in_the_charset_that_unb_declares)
{
    check_field(span_of(ALONE(HOLDING("1", "\xE9"))), "FTX-1", "é");
    check_field(span_of(UNB_IN("UNOD:3") HOLDING("1", "\xA3") "UNZ+1+R'"), "FTX-1", "Ł");
    check_field(span_of(UNB_IN("UNOW:4") HOLDING("1", "Ł") "UNZ+1+R'"), "FTX-1", "Ł");
    check_split(BOM ALONE(HOLDING("1", "é")), ALONE(HOLDING("1", "\xE9")) "/");
    g_autoptr(GString) wide = as_utf16(span_of(UNB HOLDING("1", "é") ORDER("2") "UNZ+2+R'"), false);
    check_field(span_of_string(wide), "FTX-1", "é");
    check_fault(BOM ALONE(HOLDING("1", "Ł")), "U+0141 in FTX-1");
    check_fault(UNB_IN("UNOA:2") HOLDING("1", "\xE9") "UNZ+1+R'", "byte 0xE9 in FTX-1");
    check_fault(UNB_IN("UNOX:4") ORDER("1") "UNZ+1+R'", "UNOX");
}

TEST(a_file_is_complete_only_with_its_last_terminator)
{
    Span file = span_of(ALONE(ORDER("7")));
    for (size_t length = 0; length <= file.length; length++) {
        Survey expected = length < strlen("UNB+") ? SURVEY_NO_MESSAGE : SURVEY_INCOMPLETE;
        ck_assert_int_eq(
            edifact_survey(IN_MEMORY, &(ReadOptions){.memory = {file.data, length}}, NULL),
            length == file.length ? SURVEY_COMPLETE : expected);
    }
    g_autoptr(GPtrArray) messages = read_all(file);
    ck_assert_str_eq(message_at(messages, 0)->control_id, "7");
    ck_assert_str_eq(message_at(messages, 0)->type, "ORDERS");
}

/* Would take minutes if each reader went through the interchange. */
TEST(a_large_interchange_can_be_entered_at_each_message)
{
    g_autoptr(GString) file = g_string_new(UNB UNG("G"));
    for (int i = 0; i < 10000; i++)
        g_string_append(file, ORDER("1"));
    g_string_append(file, "UNE+10000+G'UNZ+1+R'");
    g_autoptr(GPtrArray) messages = read_all(span_of_string(file));
    ck_assert_uint_eq(messages->len, 10000);
    ck_assert_pstr_eq(message_at(messages, 9999)->fault, NULL);
}
