/* Rules, one to a line, and on the last line a message that they and the RXA filter work on. */
#include "fuzz.h"

#include "format/charset.h"
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "transform/plan.h"
#include "transform/rules.h"

/* Only the password has a z, unless the input does. */
#define SECRET_START "zq"

static Span add_rules(Rules *rules, Span input)
{
    for (const char *end; (end = memchr(input.data, '\n', input.length));) {
        size_t length = (size_t)(end - input.data);
        g_autoptr(GError) error = NULL;
        if (!rules_add(rules, (Span){input.data, length}, &error))
            assert_utf8(error->message);
        input = (Span){end + 1, input.length - length - 1};
    }
    return input;
}

static Message *read_message(Span text, const char *charset)
{
    Message *message = message_new(&hl7_format, g_string_new_len(text.data, (gssize)text.length));
    g_autoptr(GString) scratch = g_string_new(NULL);
    hl7_label(message, hl7_decode(message, MARK_NONE, charset, scratch));
    return message;
}

static bool holds(Span text, const char *part)
{
    return memmem(text.data, text.length, part, strlen(part));
}

static size_t count_segments(Span text)
{
    size_t count = 0;
    for (Span segment; hl7_next_segment(&text, &segment);)
        count++;
    return count;
}

static void check_outgoing(const Copy *copy, Span input)
{
    const Message *outgoing = copy->outgoing;
    g_autoptr(GString) scratch = g_string_new(NULL);
    Span text;
    g_assert_true(message_as_utf8(outgoing, scratch, &text, NULL));
    g_assert_cmpuint(charset_count_utf8(text), ==, text.length);
    g_assert_false(holds(text, "\r\r"));
    assert_utf8(outgoing->control_id);

    g_autoptr(GString) words =
        g_string_ascii_down(g_string_new_len(input.data, (gssize)input.length));
    if (!holds(span_of_string(words), "insert") && !holds(span_of_string(words), "run"))
        g_assert_cmpuint(count_segments(text), <=,
                         count_segments(span_of_string(copy->part->text)));
    if (!memchr(input.data, *SECRET_START, input.length)) {
        g_assert_false(
            holds(span_of_string(copy->shown ? copy->shown : outgoing->text), SECRET_START));
        g_assert_null(strstr(outgoing->control_id, SECRET_START));
    }
}

void fuzz(Span input, unsigned variant)
{
    static const char *const charsets[] = {"UTF-8", "ISO-8859-1", "BIG5"};
    static const char *const outside_texts[] = {"a.hl7", "a\rRXA|1\n\xFF", "\xC3\xA9^~\\&#", ""};
    bool filter_on = fuzz_choose(&variant, 2);
    g_autofree char *outside = g_strdup(FUZZ_PICK(&variant, outside_texts));
    g_autofree char *password = g_strconcat(SECRET_START, outside, NULL);

    Rules *rules = rules_new();
    Message *message = read_message(add_rules(rules, input), FUZZ_PICK(&variant, charsets));
    Destination north = {.name = filter_on ? (char[]){"north"} : (char[]){""},
                         .user_id = outside,
                         .password = password,
                         .facility_id = outside,
                         .other_id = outside,
                         .rules = rules};
    Destination south = north;
    south.name = (char[]){"south"};
    g_autoptr(GPtrArray) destinations = g_ptr_array_new();
    g_ptr_array_add(destinations, &north);
    g_ptr_array_add(destinations, &south);

    g_autoptr(GArray) copies = g_array_new(false, false, sizeof(Copy));
    plan_copies(&(Treatment){0}, destinations, message, outside, copies);
    g_assert_true(copies->len == 1 || (filter_on && copies->len == 2));
    for (unsigned i = 0; i < copies->len; i++) {
        Copy *copy = &g_array_index(copies, Copy, i);
        if (copy->part->fault)
            assert_utf8(copy->part->fault);
        else
            check_outgoing(copy, input);
        copy_clear(copy);
    }
    rules_free(rules);
}
