#include "config/values.h"
#include "util/clock.h"

#include "unit.h"

#define REFUSED (-1)

static int64_t duration(const char *text)
{
    int64_t value;
    return value_duration(span_of(text), &value, NULL) ? value : REFUSED;
}

static int64_t size(const char *text)
{
    int64_t value;
    return value_size(span_of(text), &value, NULL) ? value : REFUSED;
}

static int64_t count_to_64(const char *text)
{
    int64_t value;
    return value_count(span_of(text), 64, &value, NULL) ? value : REFUSED;
}

static int64_t interval(const char *text)
{
    int64_t value;
    return value_rate(span_of(text), &value, NULL) ? value : REFUSED;
}

TEST(durations_are_read_as_people_write_them)
{
    ck_assert_int_eq(duration("500ms"), 500 * MILLISECOND);
    ck_assert_int_eq(duration("30 S"), 30 * SECOND);
    ck_assert_int_eq(duration("010m"), 10 * MINUTE);
    ck_assert_int_eq(duration("1.5 hours"), 90 * MINUTE);
    ck_assert_int_eq(duration("0.05s"), 50 * MILLISECOND);
    ck_assert_int_eq(duration("90d"), 90 * DAY);
    ck_assert_int_eq(duration("0"), 0);
}

TEST(doubtful_or_huge_durations_are_refused)
{
    const char *texts[] = {"",
                           "30",
                           "s",
                           "-1s",
                           "1,5s",
                           "1.000s",
                           "1.s",
                           "1m30s",
                           "3 0s",
                           "30s # why",
                           "36501d",
                           "9223372036854775808s",
                           "18446744073709551617ms"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        ck_assert_msg(duration(texts[i]) == REFUSED, "%s", texts[i]);
}

TEST(sizes_count_in_powers_of_1024)
{
    ck_assert_int_eq(size("4096"), 4096);
    ck_assert_int_eq(size("16MB"), 16 << 20);
    ck_assert_int_eq(size("1.5 k"), 1536);
    ck_assert_int_eq(size("1.5"), REFUSED);
    ck_assert_int_eq(size("1,000"), REFUSED);
    ck_assert_int_eq(size("17179869184G"), REFUSED);
}

TEST(a_count_is_a_whole_number_in_its_range)
{
    ck_assert_int_eq(count_to_64("1"), 1);
    ck_assert_int_eq(count_to_64("010"), 10);
    ck_assert_int_eq(count_to_64("64"), 64);
    const char *texts[] = {"", "0", "65", "-1", "1.5", "1 6", "0x10", "18446744073709551617"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        ck_assert_msg(count_to_64(texts[i]) == REFUSED, "%s", texts[i]);
}

TEST(a_rate_becomes_the_time_between_messages)
{
    ck_assert_int_eq(interval("20/s"), 50 * MILLISECOND);
    ck_assert_int_eq(interval("120 / Min"), 500 * MILLISECOND);
    ck_assert_int_eq(interval("60 Per hour"), MINUTE);
    ck_assert_int_eq(interval("5/10s"), 2 * SECOND);
    ck_assert_int_eq(interval("3 per 1.5 s"), 500 * MILLISECOND);
    ck_assert_int_eq(interval("1/d"), DAY);
    ck_assert_int_eq(interval("1000000/s"), 1);
}

TEST(a_rate_is_never_rounded_to_a_faster_one)
{
    ck_assert_int_eq(interval("3/s"), SECOND / 3 + 1);
}

TEST(doubtful_or_extreme_rates_are_refused)
{
    const char *texts[] = {"",      "20",    "20s",   "20/",       "/s",
                           "0/s",   "-1/s",  "1.5/s", "1,000/s",   "20/10",
                           "20/0",  "20/0s", "20//s", "20/s/s",    "20 pe",
                           "20per", "1/25h", "1/x",   "1000001/s", "18446744073709551617/s"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        ck_assert_msg(interval(texts[i]) == REFUSED, "%s", texts[i]);
}

TEST(a_schedule_names_its_faulty_step)
{
    g_autoptr(GArray) steps = value_schedule(span_of("1s,2 m , 1d,"), NULL);
    ck_assert_uint_eq(steps->len, 3);
    ck_assert_int_eq(g_array_index(steps, int64_t, 1), 2 * MINUTE);

    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(value_schedule(span_of("1s, 0s"), &error));
    ck_assert_ptr_nonnull(strstr(error->message, "step 2"));
    ck_assert_ptr_null(value_schedule(span_of("1s,,2s"), NULL));
    ck_assert_ptr_null(value_schedule(span_of("1s 2s"), NULL));
}

TEST(hidden_passwords_are_revealed_or_refused)
{
    const char *cases[][2] = {
        {"zX8wFkzjqOM=", "abc"},
        {"TYx61S1xFxWa+xvMlhjScGHkptTIWacD", "p&ss<W0rd+1 long one"},
        {"", ""},
        {"zX8wFkzj", NULL},
        {"zX8w!FkzjqOM=", NULL},
        {"!!!!", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("PASSWORD_HIDDEN_BY_SMM|", cases[i][0], NULL);
        g_autoptr(Secret) password = value_password(span_of(text), NULL);
        ck_assert_pstr_eq(password, cases[i][1]);
    }
}

TEST(a_shown_url_holds_no_secret)
{
    const char *cases[][2] = {
        {"https://u:pw@h:8443/p?key=1#f", "https://h:8443/p"},
        {"https://u:p/w@h/p", "https://h/p"},
        {"https://h/p?mail=a@secret", "https://"},
        {"u:pw@h/p", "h/p"},
        {"amqp://u:pw%40h:5672, amqp://u:1pwh/v", "amqp://u, amqp://u"},
        {"amqp://u:pw@[::1]:5672/a:b", "amqp://[::1]:5672/a:b"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shown = value_shown_url(cases[i][0]);
        ck_assert_str_eq(shown, cases[i][1]);
    }
}

TEST(times_of_day)
{
    const struct {
        const char *text;
        int seconds; /* -1 if it is refused */
    } cases[] = {
        {"0:0", 0},
        {"8:5", 29100},
        {"08:00:30", 28830},
        {"24:00", 86400},
        {"12:00 AM", 0},
        {"12:30pm", 45000},
        {"6:30 p.m.", 66600},
        {"8", -1},
        {"8:", -1},
        {":30", -1},
        {"8:60", -1},
        {"25:00", -1},
        {"24:00:01", -1},
        {"13:00 PM", -1},
        {"0:30 AM", -1},
        {"8:00 UTC", -1},
        {"8:00:", -1},
        {"-1:00", -1},
        {"99999999999999999999:00", -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int seconds = -1;
        bool read = value_time_of_day(span_of(cases[i].text), &seconds, NULL);
        ck_assert_msg(read == (seconds >= 0) && seconds == cases[i].seconds, "%s", cases[i].text);
    }
}
