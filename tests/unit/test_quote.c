#include "transport/quote.h"

#include "unit.h"

static char *reason_quoting(const char *body)
{
    Destination destination = {.password = (char[]){"p&ss<W0rd"},
                               .url = (char[]){"https://iis.example/?token=long-t0ken"}};
    Outcome outcome = {0};
    outcome_set(&outcome, VERDICT_TRY_LATER, "ours");
    outcome_quote_body(&outcome, &destination, span_of(body));
    return outcome.reason;
}

TEST(a_quotation_is_one_line_of_detail_without_secrets)
{
    static const char *const cases[][2] = {
        {" No\r\nsuch\tchild \xFF\n", "ours -- No such child \xEF\xBF\xBD"},
        {"a -- b <c>", "ours -- a -- b <c>"},
        {"<p>bad p&amp;ss&lt;W0rd, p&ss<W0rd, long-t0ken</p>", "ours -- bad ***, ***, ***"},
        {"<!DOCTYPE html><style>a>b{}</style><h1>Down</h1>1 < 2<script>x", "ours -- Down 1 < 2"},
        {"<a><![CDATA[MSH|]]></a>", "ours -- <![CDATA[MSH|]]>"},
        {"<html> </html>", "ours"},
        {"", "ours"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *reason = reason_quoting(cases[i][0]);
        g_autofree char *logged = reason_without_detail(reason);
        ck_assert_str_eq(reason, cases[i][1]);
        ck_assert_str_eq(logged, "ours");
    }
}

TEST(a_long_quotation_is_cut_between_characters)
{
    g_autoptr(GString) body = g_string_new("x");
    while (body->len < 100000)
        g_string_append(body, "é");
    g_autofree char *reason = reason_quoting(body->str);
    ck_assert_uint_lt(strlen(reason), 2100);
    ck_assert(g_utf8_validate(reason, -1, NULL) && g_str_has_suffix(reason, "é..."));
}
