#include "test_hl7_support.h"

#include "util/fs.h"

#include <sys/mman.h>

/* Bytes of a text in a failure's report. */
#define SHOWN 300

const ReadOptions usual_options = {
    .charset = "UTF-8", .max_message_size = 16 << 20, .file_name = "a.hl7"};

int file_holding(Span bytes)
{
    int fd = memfd_create("request", MFD_CLOEXEC);
    g_assert_true(fs_write_at(fd, bytes, 0));
    return fd;
}

static void free_message(void *message)
{
    message_free(message);
}

GPtrArray *format_messages_from(const Format *format, int fd, Position from,
                                const ReadOptions *options)
{
    GPtrArray *messages = g_ptr_array_new_with_free_func(free_message);
    g_autoptr(Reader) reader = format->open(fd, from, options);
    for (;;) {
        Message *message = NULL;
        g_assert_true(format->next(reader, &message, NULL));
        if (!message)
            return messages;
        g_ptr_array_add(messages, message);
    }
}

GPtrArray *messages_from(int fd, Position from, const ReadOptions *options)
{
    return format_messages_from(formats[0], fd, from, options);
}

GPtrArray *messages_in(Span file, const ReadOptions *options)
{
    AUTO_CLOSE int fd = file_holding(file);
    return messages_from(fd, 0, options);
}

GString *texts_of(const GPtrArray *messages)
{
    GString *texts = g_string_new(NULL);
    for (size_t i = 0; i < messages->len; i++) {
        const Message *message = messages->pdata[i];
        g_string_append(texts, message->fault ? "!" : "");
        string_append_span(texts, span_of_string(message->text));
        g_string_append_c(texts, '/');
    }
    return texts;
}

void check_same_bytes(Span actual, Span expected, Span file)
{
    if (span_equal(actual, expected))
        return;
    while (MIN(actual.length, expected.length) > SHOWN &&
           !memcmp(actual.data, expected.data, SHOWN / 2)) {
        actual = (Span){actual.data + 1, actual.length - 1};
        expected = (Span){expected.data + 1, expected.length - 1};
    }
    const Span parts[] = {actual, expected, file};
    const char *const labels[] = {"\n got: ", "\nwant: ", "\nfile: "};
    g_autoptr(GString) report = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_string_append(report, labels[i]);
        text_append_printable(report, (Span){parts[i].data, MIN(parts[i].length, SHOWN)});
    }
    ck_abort_msg("%s", report->str);
}

void check_texts(Span file, const char *expected)
{
    g_autoptr(GPtrArray) messages = messages_in(file, &usual_options);
    g_autoptr(GString) texts = texts_of(messages);
    check_same_bytes(span_of_string(texts), span_of(expected), file);
}

GString *as_utf16(Span utf8, bool big_endian)
{
    size_t length = 0;
    g_autofree char *wide =
        g_convert(utf8.data, (gssize)utf8.length, big_endian ? "UTF-16BE" : "UTF-16LE", "UTF-8",
                  NULL, &length, NULL);
    g_assert_nonnull(wide);
    GString *file = g_string_new(big_endian ? "\xFE\xFF" : "\xFF\xFE");
    return g_string_append_len(file, wide, (gssize)length);
}

GString *reject_all(int fd, const GPtrArray *messages, const char *reason, Span reply)
{
    GString *file = g_string_new(NULL);
    for (size_t i = 0; i < messages->len; i++) {
        Rejection rejection = {messages->pdata[i], fd, reason, reply};
        g_assert_true(formats[0]->write_rejected(&rejection, sink_of_string(file), NULL));
    }
    return file;
}
