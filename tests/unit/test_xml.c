#include "unit.h"

#include "util/xml.h"

TEST(markup_and_carriage_returns_become_references)
{
    g_autoptr(GString) out = g_string_new("<a>");
    ck_assert(xml_append_text(out, span_of("^~\\&|<b>]]>\r\n\t\"Zoë\" \U0001F489"), NULL));
    ck_assert_str_eq(out->str, "<a>^~\\&amp;|&lt;b&gt;]]&gt;&#xD;\n\t\"Zoë\" \U0001F489");
}

TEST(a_forbidden_character_is_found_at_any_offset)
{
    const Span forbidden[] = {{"\0", 1},           {"\x0B", 1},         {"\x1C", 1},
                              {"\xE9", 1},         {"\xC0\x80", 2},     {"\xED\xA0\x80", 3},
                              {"\xEF\xBF\xBE", 3}, {"\xEF\xBF\xBF", 3}, {"\xF4\x90\x80\x80", 4}};
    for (size_t kind = 0; kind < G_N_ELEMENTS(forbidden); kind++) {
        for (size_t offset = 0; offset <= 40; offset++) {
            g_autoptr(GString) text = g_string_new("0123456789012345678901234567890123456789");
            g_string_insert_len(text, (gssize)offset, forbidden[kind].data,
                                (gssize)forbidden[kind].length);
            g_autoptr(GString) out = g_string_new("");
            size_t at = 0;
            ck_assert(!xml_append_text(out, span_of_string(text), &at));
            ck_assert_uint_eq(at, offset);
        }
    }
}
