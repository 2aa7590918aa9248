/* Seeded: a failure shows the file that caused it. */
#include "test_hl7_support.h"

#include "util/fs.h"

#define ROUNDS 2000
#define PICK(random, choices) (choices)[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))]

/* Valid UTF-8, made of all that the reader gives a meaning to, in any order. */
static GString *random_jumble(GRand *random)
{
    static const char *const pieces[] = {
        ("\r" MSH("1")),
        (MSH("2")),
        ("\r" MSH_OF("ACK", "3")),
        "MSH^~|\\&",
        "FHS#",
        FHS,
        BHS,
        "BTS",
        "FTS",
        "PID",
        "PID|",
        "|",
        "^",
        "---",
        "--- ",
        "text",
        "é",
        "𝄞",
        " ",
        "\r",
        "\r",
        "\r\n",
        "\n",
        "\n",
        "\v",
        "\f",
        "\x1A",
        "\x1C",
        BOM,
    };
    GString *file = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, 30); count > 0; count--)
        g_string_append(file, PICK(random, pieces));
    return file;
}

static void check_same_messages(Span file, const GPtrArray *expected, Span original)
{
    g_autoptr(GPtrArray) actual = messages_in(file, &usual_options);
    g_autoptr(GString) actual_texts = texts_of(actual);
    g_autoptr(GString) expected_texts = texts_of(expected);
    check_same_bytes(span_of_string(actual_texts), span_of_string(expected_texts), original);
}

static void check_resuming(Span file, Position from, const GPtrArray *all, size_t first)
{
    AUTO_CLOSE int fd = file_holding(file);
    g_autoptr(GPtrArray) rest = messages_from(fd, from, &usual_options);
    g_assert_cmpuint(first + rest->len, ==, all->len);
    for (size_t i = 0; i < rest->len; i++) {
        const Message *again = rest->pdata[i];
        const Message *straight = all->pdata[first + i];
        check_same_bytes(span_of_string(again->text), span_of_string(straight->text), file);
        g_assert_true(again->start == straight->start && again->end == straight->end);
        g_assert_true(again->charset_by_mark == straight->charset_by_mark);
        g_assert_cmpstr(again->fault, ==, straight->fault);
    }
}

static void check_each_position(Span file)
{
    AUTO_CLOSE int fd = file_holding(file);
    g_autoptr(GPtrArray) all = messages_from(fd, 0, &usual_options);
    for (size_t i = 0; i < all->len; i++) {
        const Message *message = all->pdata[i];
        check_resuming(file, message->start, all, i);
        check_resuming(file, message->end, all, i + 1);
        g_autoptr(GString) copy = g_string_new(NULL);
        ck_assert(formats[0]->copy(fd, message->start, sink_of_string(copy), NULL));
        check_same_bytes(span_of_string(copy), span_of_string(message->text), file);
    }
}

TEST(reading_from_any_position_agrees_with_a_straight_read)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) file = random_jumble(random);
        g_autoptr(GString) wide = as_utf16(span_of_string(file), round % 2);
        check_each_position(span_of_string(file));
        check_each_position(span_of_string(wide));
    }
}

TEST(neither_width_nor_the_edge_of_a_read_matters)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) jumble = random_jumble(random);
        g_autoptr(GString) file = g_string_new(MSH("0") "\rNTE|");
        string_append_span(file, span_of_string(jumble));
        size_t place = strlen(MSH("0") "\rNTE|");
        g_string_insert_c(file, (gssize)place, 'x');
        g_autoptr(GPtrArray) expected = messages_in(span_of_string(file), &usual_options);

        /* Reads end near multiples of 1024, so a field this long puts an edge in the jumble. */
        size_t length = (size_t)(1024 * g_rand_int_range(random, 1, 14)) - place -
                        (size_t)g_rand_int_range(random, 0, (int)jumble->len + 1);
        g_autofree char *padding = g_strnfill(length, 'x');
        g_string_insert(file, (gssize)place, padding);
        g_string_insert(message_at(expected, 0)->text, (gssize)place, padding);
        g_autoptr(GString) wide = as_utf16(span_of_string(file), round % 2);
        check_same_messages(span_of_string(file), expected, span_of_string(jumble));
        check_same_messages(span_of_string(wide), expected, span_of_string(jumble));
    }
}

TEST(a_rejected_file_gives_back_its_messages)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 5 * ROUNDS; round++) {
        g_autoptr(GString) file = random_jumble(random);
        g_autoptr(GString) reply = random_jumble(random);
        g_autoptr(GPtrArray) messages = messages_in(span_of_string(file), &usual_options);
        g_autoptr(GString) rejected = reject_all(-1, messages, reply->str, span_of_string(reply));
        check_same_messages(span_of_string(rejected), messages, span_of_string(file));
    }
}

TEST(line_ends_and_what_lies_between_messages_do_not_matter)
{
    static const char *const ends[] = {"\r", "\n", "\r\n", "\r\r\n", "\n\n", "\r \r", "\n--- a\n"};
    static const char *const gaps[] = {"", "\f", BOM, "\x1C\r\v", "\x1A", "BTS|1\nBHS|\n"};
    static const char *const segments[] = {"PID|1||é", "RXA|0| ", "ZZ1|", "NTE|--- MSH"};
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GString) file = g_string_new(NULL);
        g_autoptr(GString) texts = g_string_new(NULL);
        for (int message = 0; message < 3; message++) {
            g_string_append(file, PICK(random, gaps));
            for (int i = 0, count = g_rand_int_range(random, 1, 5); i < count; i++) {
                const char *segment = i ? PICK(random, segments) : MSH("1");
                g_string_append_printf(file, "%s%s", segment, PICK(random, ends));
                g_string_append_printf(texts, "%s\r", segment);
            }
            g_string_append_c(texts, '/');
        }
        check_texts(span_of_string(file), texts->str);
    }
}
