/* JSONL, FILE, the paths of HL7, and what all formats promise. */
#include "test_format_support.h"

#include "format/file_format.h"
#include "format/hl7_format.h"
#include "format/json_scan.h"
#include "format/jsonl_format.h"
#include "format/xml_format.h"
#include "util/fs.h"

#include <jansson.h>

static void cuts(const char *file, const char *expected)
{
    check_cuts(&jsonl_format, span_of(file), expected);
}

TEST(jsonl_lines_are_the_same_however_saved)
{
    const char *expected = "{\"a\": \"é\"}\n/[1]\n/2\n/";
    const char *untidy = BOM "\r\n {\"a\": \"é\"} \r\n\r\n" BOM "[1]\r2";
    cuts("{\"a\": \"é\"}\n[1]\n2\n", expected);
    cuts(untidy, expected);
    g_autoptr(GString) wide = as_utf16(span_of(untidy), false);
    check_cuts(&jsonl_format, span_of_string(wide), expected);
}

TEST(jsonl_takes_all_valid_json)
{
    cuts("[1e999,123456789012345678901234567890]\n{\"\\u0000\":\"\\u0000\\ud800\"}",
         "[1e999,123456789012345678901234567890]\n/{\"\\u0000\":\"\\u0000\\ud800\"}\n/");
}

TEST(jsonl_sends_no_part_of_a_value_on_several_lines)
{
    const char *const files[] = {
        "{\n  \"a\": [\n    1,\n    2\n  ],\n  \"b\": 3\n}\n",
        "[\n{\"a\":1},\n{\"a\":2}\n]",
        "[{\"a\":1},\r\n{\"a\":2}]",
        "[ {\"a\":1}\n, {\"a\":2}\n]",
        "{\"rows\":[{\"a\":1},\n{\"a\":2}\n]}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        check_fault(&jsonl_format, span_of(files[i]), "several lines");
    cuts("{\"a\":1,\n{\"b\":2}\n{\"c\n{\n}\n3", "!{\"a\":1,\n/{\"b\":2}\n/!{\"c\n/!{\n}\n/3\n/");
}

TEST(jsonl_faults_give_column_and_cause)
{
    check_fault(&jsonl_format, span_of("{\"é\":secret}"), "column 6: a JSON value should");
    check_fault(&jsonl_format, span_of("{\"a\":\"secret\n"), "cut short");
    check_fault(&jsonl_format, span_of("{}{}"), "alone on its line");
    check_fault(&jsonl_format, span_of("\"\xE9\""), "byte 0xE9 in column 2");
    g_autofree char *deep = g_strnfill(JSON_MAX_DEPTH + 1, '[');
    check_fault(&jsonl_format, span_of(deep), "nested more than 256");
}

TEST(the_json_scanner_agrees_with_jansson)
{
    static const char sample[] =
        "{\"a\":[1,-0.5e+3,true,null,{}],\"b\\n\":{\"c\":\"\\u00e9\"},\"d\":[]}";
    static const char bytes[] = "{}[]\",:\\ \t0-+.eEu1f";
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    unsigned valid = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(sample);
        for (int edits = g_rand_int_range(random, 1, 3); edits; edits--) {
            int at = g_rand_int_range(random, 0, (int)text->len);
            g_string_erase(text, at, g_rand_boolean(random));
            g_string_insert_len(text, at, bytes + g_rand_int_range(random, 0, sizeof bytes - 1),
                                g_rand_boolean(random));
        }
        json_error_t error;
        json_auto_t *value = json_loadb(text->str, text->len, JSON_DECODE_ANY, &error);
        bool expected = value || json_error_code(&error) == json_error_numeric_overflow;
        if (expected != !json_scan_fault(span_of_string(text), &(size_t){0}))
            ck_abort_msg("%s", text->str);
        valid += expected;
    }
    ck_assert(valid > 2000 && valid < 18000);
}

TEST(jsonl_paths_are_dotted)
{
    const char *line =
        "{\"ship\":{\"id\":12345678901234567890123,\"idx\":1.10},\"a.b\":true,\"n\":null,"
        "\"rows\":[{\"key\":\"x\\u0000\"},{\"k\\u0065y\":\"\\u00e9\\\"\"}],\"tags\":[\"p\",\"\"]}";
    check_field(&jsonl_format, line, "ship.id", "12345678901234567890123/");
    check_field(&jsonl_format, line, "ship.idx", "1.10/");
    check_field(&jsonl_format, line, "rows.0.key", "x\uFFFD/");
    check_field(&jsonl_format, line, "rows.1.key", "é\"/");
    check_field(&jsonl_format, line, "a.b", "true/");
    check_field(&jsonl_format, line, "tags", "p//");
    check_field(&jsonl_format, line, "n", "");
    check_field(&jsonl_format, line, "ship", "");
    check_field(&jsonl_format, line, "id", "");
    ck_assert(!jsonl_format.check_path("rows[0].key", NULL));
    ck_assert(!jsonl_format.check_path("ship..id", NULL));
}

TEST(a_file_is_one_message_even_if_empty)
{
    check_cuts(&file_format, span_of(""), "/");
    check_cuts(&file_format, span_of("\xFF\xFE \r\n\x1A"), "\xFF\xFE \r\n\x1A/");
    ck_assert(!file_format.check_path("name", NULL));
}

TEST(an_oversize_message_is_rejected_whole)
{
    g_autofree char *text = g_strdup_printf("<a>%100000s</a>\n", "");
    AUTO_CLOSE int fd = file_holding(span_of(text));
    const Format *const each[] = {&xml_format, &jsonl_format, &file_format};
    for (size_t i = 0; i < G_N_ELEMENTS(each); i++) {
        g_autoptr(GPtrArray) messages = examined_in(each[i], span_of(text), 100007);
        Rejection rejection = {.message = message_at(messages, 0), .source = fd, .reason = "why"};
        ck_assert(rejection.message->oversize && rejection.message->text->len <= 4096);
        ck_assert_ptr_nonnull(strstr(rejection.message->fault, "100008 bytes"));
        g_autoptr(GString) copy = g_string_new(NULL);
        ck_assert(each[i]->write_rejected(&rejection, sink_of_string(copy), NULL));
        ck_assert(g_str_equal(copy->str, text));
    }
}

TEST(hl7_paths_read_every_repeat_and_segment)
{
    const char *file = MSH_IN("8859/1") "\rPID|||1^^^A&x~2\\T\\3||Ren\xE9\r"
                                        "RXA|0\rOBX|a\rRXA|1\rOBX|b\rOBX|c\rRXA|2\rOBX|d\r";
    check_field(&hl7_format, file, "MSH-9.1", "VXU/");
    check_field(&hl7_format, file, "MSH-9", "VXU/VXU^V04/");
    check_field(&hl7_format, file, "MSH-2", "^~\\&/");
    check_field(&hl7_format, file, "PID-3.1", "1/2&3/");
    check_field(&hl7_format, file, "PID-3.4.2#1", "x/");
    check_field(&hl7_format, file, "PID-5", "René/");
    check_field(&hl7_format, file, "OBX-1", "a/b/c/d/");
    check_field(&hl7_format, file, "OBX#2-1", "b/");
    check_field(&hl7_format, file, "RXA#2:OBX-1", "b/c/");
    check_field(&hl7_format, file, "NK1:OBX-1", "");
    ck_assert(!hl7_format.check_path("PID", NULL));
    ck_assert(!hl7_format.check_path("pid.3", NULL));
}
