#include "test_hl7_support.h"

#include "util/fs.h"

#define BATCH FHS "\r" BHS "\r" MSH("1") "\rPID|1\rBTS|1\r"

static void check_survey(Span file, Survey expected, const char *words)
{
    AUTO_CLOSE int fd = file_holding(file);
    g_autoptr(GError) why = NULL;
    ck_assert_int_eq(formats[0]->survey(fd, &usual_options, &why), expected);
    if (words)
        ck_assert_msg(strstr(why->message, words), "%s", why->message);
    else
        ck_assert_ptr_null(why);
}

static void check_in_each_width(Span file, Survey expected, const char *words)
{
    check_survey(file, expected, words);
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        g_autoptr(GString) wide = as_utf16(file, big_endian);
        check_survey(span_of_string(wide), expected, words);
    }
}

TEST(only_fhs_and_fts_show_that_a_file_is_whole)
{
    check_in_each_width(BYTES(MSH("1")), SURVEY_PLAIN, NULL);
    check_in_each_width(BYTES(MSH_OF("ACK", "1")), SURVEY_PLAIN, NULL);
    check_in_each_width(BYTES("PID|1\r" BHS "\r" MSH("1")), SURVEY_PLAIN, NULL);
    check_in_each_width(BYTES(BATCH "FTS"), SURVEY_COMPLETE, NULL);
    check_in_each_width(BYTES(BOM "Title\n\v" BATCH "FTS|1\x1C\r--- end\r\n \x1A"), SURVEY_COMPLETE,
                        NULL);
    check_in_each_width(BYTES(FHS), SURVEY_INCOMPLETE, "FTS");
    check_in_each_width(BYTES("--- note\rTitle\r" BATCH "FT"), SURVEY_INCOMPLETE, "FTS");
    check_in_each_width(BYTES(BATCH "--- FTS|1"), SURVEY_INCOMPLETE, "FTS");
    check_in_each_width(BYTES(BATCH "FTS|1\r" BATCH), SURVEY_INCOMPLETE, "FTS");
    check_in_each_width(BYTES(BATCH "FTS|1" FHS), SURVEY_INCOMPLETE, "FTS");
}

TEST(the_trailer_is_found_however_far_back_it_lies)
{
    for (size_t length = 1; length < 300000; length += length / 2 + 1) {
        g_autofree char *run = g_strnfill(length, 'x');
        g_autofree char *closed = g_strconcat(BATCH "NTE|", run, "\rFTS|1\r--- ", run, NULL);
        g_autofree char *open = g_strconcat(BATCH "NTE|", run, "FTS|1\r--- ", run, NULL);
        check_in_each_width(span_of(closed), SURVEY_COMPLETE, NULL);
        check_in_each_width(span_of(open), SURVEY_INCOMPLETE, "FTS");
    }
}

TEST(a_file_with_no_message_is_held)
{
    check_in_each_width(BYTES(""), SURVEY_NO_MESSAGE, "MSH");
    check_in_each_width(BYTES("About MSH\rPID|1\r--- " MSH("1")), SURVEY_NO_MESSAGE, "MSH");
    check_in_each_width(BYTES(FHS "\r" BHS "\rBTS|0\rFTS|1"), SURVEY_NO_MESSAGE, "FHS and FTS");
}

TEST(a_file_that_is_not_plain_text_is_held_with_the_cause)
{
    static const char *const encodings[][2] = {
        {"UTF-16LE", "UTF-16 without"}, {"UTF-16BE", "UTF-16 without"}, {"UTF-32", "UTF-32"},
        {"UTF-32LE", "UTF-32"},         {"UTF-32BE", "UTF-32"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        size_t length = 0;
        g_autofree char *file = g_convert(BATCH, -1, encodings[i][0], "UTF-8", NULL, &length, NULL);
        check_survey((Span){file, length}, SURVEY_UNREADABLE, encodings[i][1]);
    }
    check_survey(BYTES("{\\rtf1\r\n" MSH("1") "\\par"), SURVEY_UNREADABLE, "RTF");
}
