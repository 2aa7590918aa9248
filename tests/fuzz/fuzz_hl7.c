/* A request file: its survey, its messages, their fields, and the rejected file made of them. */
#include "fuzz.h"

#include "format/charset.h"
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "util/fs.h"

#include <sys/mman.h>

/* Each field is found from the start of its segment, so all of them would take quadratic time. */
#define FIELDS_CHECKED 24

static int file_holding(Span bytes)
{
    int fd = memfd_create("request", MFD_CLOEXEC);
    g_assert_true(fs_write_at(fd, bytes, 0));
    return fd;
}

static GString *whole_text(int fd, const Message *message)
{
    GString *text = g_string_new(NULL);
    g_assert_true(hl7_copy(fd, message->start, sink_of_string(text), NULL));
    return text;
}

static void check_part(Span part, Span whole, char delimiter)
{
    if (part.length == 0)
        return;
    g_assert_true(part.data >= whole.data && part.data + part.length <= whole.data + whole.length);
    g_assert_null(memchr(part.data, delimiter, part.length));
}

static void check_fields(Span segment, Hl7Delimiters delimiters)
{
    for (unsigned number = 3; number < FIELDS_CHECKED; number++) {
        Span field = hl7_field(segment, delimiters, number);
        Span repeat = hl7_repeat(field, delimiters, 1 + number % 2);
        Span component = hl7_component(repeat, delimiters, 1 + number % 3);
        check_part(field, segment, delimiters.field);
        check_part(repeat, field, delimiters.repeat);
        check_part(component, repeat, delimiters.component);
        check_part(hl7_subcomponent(component, delimiters, 2), component, delimiters.subcomponent);
    }
}

static void check_sendable(const Message *message, const ReadOptions *options)
{
    Span text = span_of_string(message->text);
    g_assert_true(span_starts_with(text, "MSH") && text.data[text.length - 1] == '\r');
    g_assert_cmpuint(text.length, <=, options->max_message_size);
    g_assert_cmpstr(message->type, !=, "ACK");

    g_autoptr(GString) scratch = g_string_new(NULL);
    Span utf8;
    g_assert_true(message_as_utf8(message, scratch, &utf8, NULL));
    g_assert_cmpuint(charset_count_utf8(utf8), ==, utf8.length);
}

static void check_message(int fd, const Message *message, const ReadOptions *options)
{
    assert_utf8(message->control_id);
    assert_utf8(message->type);
    assert_utf8(message->ordering_key);
    if (message->fault)
        assert_utf8(message->fault);
    else
        check_sendable(message, options);

    Span text = span_of_string(message->text);
    g_autoptr(GString) whole = whole_text(fd, message);
    g_assert_cmpint(message->oversize, ==, whole->len > options->max_message_size);
    g_assert_cmpmem(whole->str, message->oversize ? MIN(text.length, whole->len) : whole->len,
                    text.data, text.length);

    Hl7Delimiters delimiters = hl7_delimiters(text);
    for (Span rest = text, segment; hl7_next_segment(&rest, &segment);)
        check_fields(segment, delimiters);
    g_autoptr(GString) place = g_string_new(NULL);
    hl7_name_place(text, text.length / 2, place);
    g_assert_true(g_str_is_ascii(place->str));
}

/* `expected` is NULL at the end of the file. */
static void check_resuming(int fd, Position from, const Message *expected,
                           const ReadOptions *options)
{
    g_autoptr(Reader) reader = hl7_open(fd, from, options);
    g_autoptr(Message) message = fuzz_next(reader);
    g_assert_cmpint(!message, ==, !expected);
    if (!message || !expected)
        return;
    assert_same_bytes(span_of_string(message->text), span_of_string(expected->text));
    g_assert_cmpuint(message->end, ==, expected->end);
    g_assert_cmpstr(message->charset, ==, expected->charset);
    g_assert_cmpstr(message->fault, ==, expected->fault);
}

static GPtrArray *read_and_check(int fd, const ReadOptions *options)
{
    GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)message_free);
    g_autoptr(Reader) reader = hl7_open(fd, 0, options);
    Position reached = 0;
    for (Message *message; (message = fuzz_next(reader)); reached = message->end) {
        g_ptr_array_add(messages, message);
        g_assert_cmpuint(cursor_at(reached).offset, <=, cursor_at(message->start).offset);
        g_assert_cmpuint(cursor_at(message->start).offset, <, cursor_at(message->end).offset);
        check_message(fd, message, options);
        check_resuming(fd, reached, message, options);
        check_resuming(fd, message->start, message, options);
    }
    check_resuming(fd, reached, NULL, options);
    return messages;
}

static void check_survey(int fd, const GPtrArray *messages, const ReadOptions *options)
{
    g_autoptr(GError) why = NULL;
    Survey survey = hl7_survey(fd, options, &why);
    g_assert_cmpint(!why, ==, survey == SURVEY_PLAIN || survey == SURVEY_COMPLETE);
    for (unsigned i = 0; survey == SURVEY_NO_MESSAGE && i < messages->len; i++)
        g_assert_nonnull(((const Message *)messages->pdata[i])->fault);
}

/* The reason and the reply are `words`, which must not turn into segments. */
static void check_round_trip(int fd, const GPtrArray *messages, Span words,
                             const ReadOptions *options)
{
    g_autofree char *reason = span_dup(words);
    g_autoptr(GString) file = g_string_new(NULL);
    for (unsigned i = 0; i < messages->len; i++) {
        Rejection rejection = {messages->pdata[i], fd, reason, words};
        g_assert_true(hl7_write_rejected(&rejection, sink_of_string(file), NULL));
    }

    AUTO_CLOSE int rejected = file_holding(span_of_string(file));
    g_autoptr(Reader) reader = hl7_open(rejected, 0, options);
    for (unsigned i = 0; i < messages->len; i++) {
        const Message *original = messages->pdata[i];
        g_autoptr(Message) again = fuzz_next(reader);
        g_assert_nonnull(again);
        g_autoptr(GString) original_text = whole_text(fd, original);
        g_autoptr(GString) text = whole_text(rejected, again);
        assert_same_bytes(span_of_string(text), span_of_string(original_text));
        g_assert_cmpint(!again->fault, ==, !original->fault);
        if (!original->fault)
            g_assert_cmpstr(again->charset, ==, original->charset);
    }
    g_assert_null(fuzz_next(reader));
}

void fuzz(Span input, unsigned variant)
{
    static const char *const charsets[] = {"UTF-8", "WINDOWS-1252"};
    static const size_t limits[] = {16 << 20, 64};
    ReadOptions options = {.file_name = "a.hl7"};
    options.charset = FUZZ_PICK(&variant, charsets);
    options.max_message_size = FUZZ_PICK(&variant, limits);

    AUTO_CLOSE int fd = file_holding(input);
    g_autoptr(GPtrArray) messages = read_and_check(fd, &options);
    check_survey(fd, messages, &options);
    check_round_trip(fd, messages, (Span){input.data, MIN(input.length, 80)}, &options);
}
