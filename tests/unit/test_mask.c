#include "transport/mask.h"

#include "unit.h"

static char *masked(const char *text)
{
    static char url[] = "https://admin:hunter2@iis.example/soap?token=t0ken";
    static char proxy[] = "relay:letmein@proxy.example:3128";
    static char password[] = "p&ss<W0rd";
    Destination destination = {.url = url, .proxy = proxy, .password = password};
    Span message = span_of("MSH|^~\\&|EHR\rPID|1||123-45-6789||O'Núñez^Ann||20200131\r");
    return mask_private_words(span_of(text), message, &destination);
}

TEST(private_words_are_blanked_and_others_kept)
{
    const char *const cases[][2] = {
        {" Database\nis down (code 503) ", "Database is down (code 503)"},
        {"No patient ANN O'NÚÑEZ in the annex", "No patient *** ***'*** in the annex"},
        {"born 2020-01-31T07, ssn 123456789", "born ***-***-***, ssn ***"},
        {"bad password xp&ss<W0rdx", "bad password x***x"},
        {"bad password p&amp;ss&lt;W0rd", "bad password ***&amp;***&lt;***"},
        {"soap?token=t0ken by hunter2, letmein", "soap?***=*** by ***, ***"},
        {"PID%7CAnn", "***%7C***"},
        {"got TVNIfFdwbGFpbiBwYXRpZWdIGRhdGEgaWgYmFzZSBzaXheSBmbVy", "got ***"},
        {"got TVNIfFdwbGFpbiBwYXRp+ZWdIGRhdGEgaWgYmFz/SBzaXheSBmbVy=.", "got ***=."},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shown = masked(cases[i][0]);
        ck_assert_str_eq(shown, cases[i][1]);
    }
}

TEST(long_text_is_cut_without_showing_part_of_a_secret)
{
    for (size_t padding = 280; padding < 320; padding++) {
        g_autofree char *dashes = g_strnfill(padding, '-');
        g_autofree char *text = g_strconcat(dashes, "Núñez p&ss<W0rd", dashes, NULL);
        g_autofree char *shown = masked(text);
        ck_assert_uint_lt(strlen(shown), 310);
        ck_assert_uint_eq(strspn(shown, "-* ."), strlen(shown));
        ck_assert(g_str_has_suffix(shown, "..."));
    }
}

TEST(a_password_that_holds_the_other_is_hidden_whole)
{
    static char none[] = "", shorter[] = "tulip", longer[] = "tulipgarden";
    Destination destination = {.url = none, .proxy = none, .password = shorter, .other_id = longer};
    g_autofree char *shown =
        mask_private_words(span_of("bad tulipgarden, tulip"), span_of(NULL), &destination);
    ck_assert_str_eq(shown, "bad ***, ***");
}
