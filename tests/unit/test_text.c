#include "unit.h"

#include "util/text.h"

TEST(printable_text_is_one_line_of_utf8)
{
    g_autofree char *text = text_printable("Jos\xC3\xA9\r\n\x1B[2J\xE9 \xE2\x80\xA8 \xC3");
    ck_assert_str_eq(text, "Jos\xC3\xA9\\x0D\\x0A\\x1B[2J\\xE9 \\xE2\\x80\\xA8 \\xC3");
}

TEST(json_text_is_quoted)
{
    g_autoptr(GString) out = g_string_new(NULL);
    text_append_json(out, (Span){"a\"\\\n\0\xFF", 6});
    ck_assert_str_eq(out->str, "\"a\\\"\\\\\\u000A\\u0000\\\\xFF\"");
}

TEST(trimming_drops_controls_and_spaces_from_the_ends_only)
{
    ck_assert(span_is(span_trim(span_of("\t a b\xA0\r\n")), "a b\xA0"));
    ck_assert(span_is(span_trim(span_of("  ")), ""));
}
