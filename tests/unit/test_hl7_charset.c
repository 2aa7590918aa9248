#include "test_hl7_support.h"

#include "format/charset.h"

static Message *read_one(Span file, const char *charset)
{
    ReadOptions options = usual_options;
    options.charset = charset;
    g_autoptr(GPtrArray) messages = messages_in(file, &options);
    ck_assert_uint_eq(messages->len, 1);
    return g_ptr_array_steal_index(messages, 0);
}

TEST(the_charset_is_the_mark_else_msh_18_else_the_key)
{
    static const struct {
        const char *file, *key, *charset, *id;
    } cases[] = {
        {BOM MSH_IN("8859/1") "\rPID|||é", "CP1252", NULL, "é"},
        {MSH_IN("8859/1") "\rPID|||\xE9", "UTF-8", "ISO-8859-1", "é"},
        {MSH_IN(" iso-8859-15~UNICODE") "\rPID|||\xA4", "UTF-8", "ISO-8859-15", "€"},
        {MSH_IN("UNICODE UTF-8") "\rPID|||é", "CP1252", NULL, "é"},
        {MSH_IN("BIG-5") "\rPID|||\xA4\x7C", "UTF-8", "BIG5", "弋"},
        {MSH_IN("") "\rPID|||\x80", "CP1252", "CP1252", "€"},
        {MSH_IN("ASCII") "\rPID|||\x80", "CP1252", "CP1252", "€"},
        {MSH_IN("\"\"") "\rPID|||é", "utf-8", NULL, "é"},
        {MSH_IN("USA") "\rPID|||e", "CP1252", NULL, "e"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Message) message = read_one(span_of(cases[i].file), cases[i].key);
        ck_assert_pstr_eq(message->fault, NULL);
        ck_assert_pstr_eq(message->charset, cases[i].charset);
        ck_assert_str_eq(message->ordering_key, cases[i].id);
        ck_assert(message->charset_by_mark == (i == 0));
    }
}

TEST(a_fault_names_the_byte_the_field_and_the_key)
{
    static const struct {
        const char *file, *key, *start;
    } cases[] = {
        {MSH("1") "\rPID|||||\xE9", "UTF-8", "byte 0xE9 in PID-5 is not valid UTF-8"},
        {MSH("1") "\rPID|\x81", "CP1252", "byte 0x81 in PID-1 is not valid CP1252"},
        {MSH_IN("UTF-8") "\rPID|\xC3", "CP1252", "byte 0xC3 in PID-1 is not valid UTF-8"},
        {BOM MSH("\xE9"), "CP1252", "byte 0xE9 in MSH-10 is not valid UTF-8"},
        {MSH_IN("USA") "\rPID|é", "UTF-8", "byte 0xC3 in PID-1 is not ASCII, and MSH-18"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Message) message = read_one(span_of(cases[i].file), cases[i].key);
        ck_assert_msg(g_str_has_prefix(message->fault, cases[i].start), "%s", message->fault);
        ck_assert_ptr_nonnull(strstr(message->fault, "Charset"));
    }
}

TEST(a_line_may_start_with_any_byte)
{
    check_texts(BYTES(MSH_IN("8859/1") "\r\xFF\xFE\xFD"), MSH_IN("8859/1") "\r\xFF\xFE\xFD\r/");
}

TEST(nul_is_a_character)
{
    g_autoptr(Message) message = read_one(BYTES(MSH("1") "\rPID|\0é\0\xFF"), "UTF-8");
    ck_assert(g_str_has_prefix(message->fault, "byte 0xFF"));
}

TEST(a_mark_holds_from_where_it_stands)
{
    check_texts(BYTES(MSH_IN("8859/1") "|\xE9\r" BOM MSH("2") "\r" MSH_IN("8859/1") "|\xE9"),
                MSH_IN("8859/1") "|\xE9\r/" MSH("2") "\r/!" MSH_IN("8859/1") "|\xE9\r/");
}

TEST(files_of_different_widths_can_be_joined)
{
    g_autoptr(GString) little = as_utf16(BYTES(MSH("é") "\r\n"), false);
    g_autoptr(GString) big = as_utf16(BYTES(MSH("𝄞")), true);
    g_autoptr(GString) file = g_string_new(MSH("1") "\n");
    string_append_span(file, span_of_string(little));
    string_append_span(file, span_of_string(big));
    g_string_append(file, MSH("4") "\n");
    string_append_span(file, span_of_string(little));
    g_string_append_c(file, '\x1A');
    check_texts(span_of_string(file),
                MSH("1") "\r/" MSH("é") "\r/" MSH("𝄞") "\r/" MSH("4") "\r/" MSH("é") "\r/");
}

TEST(half_a_utf16_character_is_a_fault)
{
    const Span halves[] = {BYTES("\x34\xD8"), BYTES("\x1E\xDDx\0"), BYTES("x")};
    for (size_t i = 0; i < G_N_ELEMENTS(halves); i++) {
        g_autoptr(GString) file = as_utf16(BYTES(MSH("1") "\rPID|"), false);
        string_append_span(file, halves[i]);
        g_autoptr(Message) message = read_one(span_of_string(file), "UTF-8");
        ck_assert(g_str_has_prefix(message->fault, "PID-1 holds half a character of UTF-16"));
    }
}

TEST(text_is_converted_only_if_it_has_a_charset)
{
    g_autoptr(Message) message = message_new(formats[0], g_string_new("PID|"));
    g_autoptr(GString) scratch = g_string_new("old");
    Span text;
    ck_assert(message_as_utf8(message, scratch, &text, NULL));
    ck_assert_ptr_eq(text.data, message->text->str);

    message->charset = "CP1252";
    for (int i = 0; i < 1000; i++)
        g_string_append_c(message->text, '\x80');
    ck_assert(message_as_utf8(message, scratch, &text, NULL));
    ck_assert_uint_eq(text.length, strlen("PID|") + 1000 * strlen("€"));

    g_autoptr(GError) error = NULL;
    g_string_append_c(message->text, '\x81');
    ck_assert(!message_as_utf8(message, scratch, &text, &error));
    ck_assert_str_eq(error->message, "byte 0x81 in PID-1 is not valid CP1252");
}
