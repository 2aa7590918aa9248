#include "test_format_support.h"

#include "util/fs.h"

static GPtrArray *examined_from(const Format *format, int fd, Position from,
                                const ReadOptions *options)
{
    GPtrArray *messages = format_messages_from(format, fd, from, options);
    for (unsigned i = 0; i < messages->len; i++)
        message_examine(messages->pdata[i]);
    return messages;
}

GPtrArray *examined_in(const Format *format, Span file, size_t max_message_size)
{
    ReadOptions options = usual_options;
    options.memory = file;
    options.max_message_size = max_message_size;
    return examined_from(format, IN_MEMORY, 0, &options);
}

void check_cuts(const Format *format, Span file, const char *expected)
{
    AUTO_CLOSE int fd = file_holding(file);
    g_autoptr(GPtrArray) messages = examined_from(format, fd, 0, &usual_options);
    g_autoptr(GPtrArray) in_memory = examined_in(format, file, SIZE_MAX);
    g_autoptr(GString) texts = texts_of(messages);
    g_autoptr(GString) texts_in_memory = texts_of(in_memory);
    check_same_bytes(span_of_string(texts), span_of(expected), file);
    check_same_bytes(span_of_string(texts_in_memory), span_of(expected), file);

    for (unsigned i = 0; i < messages->len; i++) {
        const Message *message = messages->pdata[i];
        g_autoptr(GString) copy = g_string_new(NULL);
        g_assert_true(format->copy(fd, message->start, sink_of_string(copy), NULL));
        check_same_bytes(span_of_string(copy), span_of_string(message->text), file);
        g_autoptr(GPtrArray) rest = format_messages_from(format, fd, message->end, &usual_options);
        g_assert_cmpuint(rest->len, ==, messages->len - i - 1);
    }
}

void check_fault(const Format *format, Span file, const char *words)
{
    g_autoptr(GPtrArray) messages = examined_in(format, file, SIZE_MAX);
    ck_assert_msg(messages->len == 1, "%u messages for \"%s\"", messages->len, words);
    const char *fault = message_at(messages, 0)->fault;
    ck_assert_msg(fault && strstr(fault, words) && !strstr(fault, "secret"),
                  "expected \"%s\", got \"%s\"", words, fault ? fault : "no fault");

    ReadOptions options = usual_options;
    options.memory = file;
    options.max_message_size = SIZE_MAX;
    g_autoptr(GPtrArray) skimmed = format_messages_from(format, IN_MEMORY, 0, &options);
    message_skim(skimmed->pdata[0]);
    ck_assert_pstr_eq(message_at(skimmed, 0)->fault, fault);
}

void check_field(const Format *format, const char *file, const char *path, const char *expected)
{
    g_autoptr(GPtrArray) messages = examined_in(format, span_of(file), SIZE_MAX);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    ck_assert_msg(format->check_path(path, NULL), "%s is refused", path);
    format->read_field(message_at(messages, 0), path, values);
    g_autoptr(GString) found = g_string_new(NULL);
    for (unsigned i = 0; i < values->len; i++)
        g_string_append_printf(found, "%s/", (const char *)values->pdata[i]);
    check_same_bytes(span_of_string(found), span_of(expected), span_of(path));
}
