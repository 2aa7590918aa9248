#include "unit.h"

#include "format/hl7.h"

static void check_span(Span span, const char *expected)
{
    g_autofree char *text = span_dup(span);
    ck_assert_str_eq(text, expected);
}

static Span field_of(const char *message, const char *segment, unsigned number)
{
    return hl7_field(hl7_find_segment(span_of(message), segment), hl7_delimiters(span_of(message)),
                     number);
}

TEST(a_header_counts_its_separator_as_a_field)
{
    const char *message = "MSH|^~\\&|app\rPID|1||id\rBHS|^~\\&|batch";
    check_span(field_of(message, "MSH", 0), "MSH");
    check_span(field_of(message, "MSH", 1), "|");
    check_span(field_of(message, "MSH", 2), "^~\\&");
    check_span(field_of(message, "MSH", 3), "app");
    check_span(field_of(message, "BHS", 3), "batch");
    check_span(field_of(message, "PID", 1), "1");
    check_span(field_of(message, "PID", 3), "id");
}

TEST(missing_parts_are_empty)
{
    check_span(field_of("MSH|^~\\&|app\rPIDX|1\r", "PID", 1), "");
    check_span(field_of("MSH|^~\\&|app\rPID|1\r", "MSH", 4), "");
    check_span(field_of("", "MSH", 1), "");
    check_span(hl7_component(span_of("a^b"), HL7_USUAL_DELIMITERS, 3), "");
}

TEST(a_message_has_its_own_delimiters)
{
    const char *message = "MSH@~&#\\@x\rPID@a~b\\c&d~e\r";
    Hl7Delimiters delimiters = hl7_delimiters(span_of(message));
    Span field = field_of(message, "PID", 1);
    check_span(hl7_repeat(field, delimiters, 2), "d~e");
    check_span(hl7_component(field, delimiters, 2), "b\\c");
    check_span(hl7_subcomponent(hl7_component(field, delimiters, 2), delimiters, 2), "c");
}

TEST(encoding_characters_may_be_fewer_more_or_mangled)
{
    ck_assert_int_eq(hl7_delimiters(span_of("MSH|^~\\|&")).subcomponent, HL7_NO_DELIMITER);
    ck_assert_int_eq(hl7_delimiters(span_of("MSH|^~\\&#|")).subcomponent, '&');
    Hl7Delimiters pasted = hl7_delimiters(span_of("MSH|^\u02DC\\&|"));
    ck_assert_int_eq(pasted.repeat, HL7_NO_DELIMITER);
    ck_assert_int_eq(pasted.subcomponent, '&');
}

TEST(empty_segments_are_skipped)
{
    Span rest = span_of("\rA\r\rB");
    Span segment;
    ck_assert(hl7_next_segment(&rest, &segment));
    check_span(segment, "A");
    ck_assert(hl7_next_segment(&rest, &segment));
    check_span(segment, "B");
    ck_assert(!hl7_next_segment(&rest, &segment));
}

TEST(a_place_is_named_without_content)
{
    const char *message = "MSH|^~\\&|a\rPID|1||||b\rDOE JOHN|c\r";
    g_autoptr(GString) places = g_string_new(NULL);
    for (const char *letter = "abc"; *letter; letter++) {
        hl7_name_place(span_of(message), (size_t)(strchr(message, *letter) - message), places);
        g_string_append_c(places, ';');
    }
    ck_assert_str_eq(places->str, "MSH-3;PID-5;segment 3;");
}
