#include "config/plain_text.h"

#include "format/charset.h"
#include "util/fs.h"
#include "util/take.h"

#include <stdint.h>
#include <sys/stat.h>

#define CTRL_Z '\x1A'
#define LATIN1_HARD_SPACE 0xA0

void secret_free(Secret *secret)
{
    if (secret)
        explicit_bzero(secret, strlen(secret));
    g_free(secret);
}

typedef struct {
    size_t length;
    char data[];
} Buffer;

static void buffer_free(void *pointer)
{
    Buffer *buffer = pointer;
    explicit_bzero(buffer->data, buffer->length);
    g_free(buffer);
}

static bool measure(int fd, size_t limit, size_t *size, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(error, "cannot be read");
    if (!S_ISREG(status.st_mode))
        return fail(error, "is not a regular file");
    if ((uint64_t)status.st_size > limit)
        return fail(error, "is over the limit of %zu MB; check that it is the right file",
                    limit >> 20);
    *size = (size_t)status.st_size;
    return true;
}

GBytes *plain_text_read(int fd, size_t limit, GError **error)
{
    size_t size = 0;
    if (!measure(fd, limit, &size, error))
        return NULL;
    Buffer *buffer = g_malloc(sizeof *buffer + size);
    buffer->length = size;
    ssize_t count = fs_read_at(fd, buffer->data, size, 0);
    if (count < 0) {
        fail_errno(error, "cannot be read");
        buffer_free(buffer);
        return NULL;
    }
    return g_bytes_new_with_free_func(buffer->data, (size_t)count, buffer_free, buffer);
}

static bool check_plain(Span text, GError **error)
{
    if (span_starts_with(text, "{\\rtf") || span_starts_with(text, "PK\3\4") ||
        span_starts_with(text, "\xD0\xCF\x11\xE0"))
        return fail(error, "is a word processor's document (RTF or Word); save it as plain text");
    if (memchr(text.data, '\0', text.length))
        return fail(error, "holds NUL bytes; save it as plain text in UTF-8");
    return true;
}

static Secret *unwrap(Span text, GError **error)
{
    if (!check_plain(text, error))
        return NULL;
    if (span_starts_with(text, UTF8_MARK))
        text = span_from(text, strlen(UTF8_MARK));
    if (text.length > 0 && text.data[text.length - 1] == CTRL_Z)
        text.length--;
    return span_dup(text);
}

Secret *plain_text_decode(GBytes *bytes, GError **error)
{
    Span text = span_of_gbytes(bytes);
    if (!span_starts_with(text, "\xFF\xFE") && !span_starts_with(text, "\xFE\xFF"))
        return unwrap(text, error);
    size_t length = 0;
    g_autoptr(Secret) utf8 =
        g_convert(text.data, (gssize)text.length, "UTF-8", "UTF-16", NULL, &length, NULL);
    if (!utf8) {
        fail(error, "starts as UTF-16 but does not go on so; save it in UTF-8");
        return NULL;
    }
    return unwrap((Span){utf8, length}, error);
}

bool plain_text_next_line(const char **cursor, Span *line)
{
    if (**cursor == '\0')
        return false;
    size_t length = strcspn(*cursor, "\r\n");
    *line = plain_text_trim((Span){*cursor, length});
    *cursor += length;
    if (**cursor == '\r')
        ++*cursor;
    if (**cursor == '\n')
        ++*cursor;
    return true;
}

/* A byte that is not UTF-8 counts as a character of its own. */
static size_t character_length(Span text, bool *blank)
{
    gunichar character = g_utf8_get_char_validated(text.data, (gssize)text.length);
    if (!g_unichar_validate(character)) {
        *blank = (unsigned char)text.data[0] == LATIN1_HARD_SPACE;
        return 1;
    }
    *blank = character <= ' ' || g_unichar_isspace(character) ||
             g_unichar_type(character) == G_UNICODE_FORMAT;
    return (size_t)g_unichar_to_utf8(character, NULL);
}

size_t plain_text_blank(Span text)
{
    bool blank = false;
    size_t length = text.length > 0 ? character_length(text, &blank) : 0;
    return blank ? length : 0;
}

Span plain_text_trim(Span text)
{
    Span trimmed = {text.data, 0};
    for (size_t at = 0; at < text.length;) {
        bool blank;
        size_t length = character_length(span_from(text, at), &blank);
        if (!blank && trimmed.length == 0)
            trimmed.data = text.data + at;
        at += length;
        if (!blank)
            trimmed.length = (size_t)(text.data + at - trimmed.data);
    }
    return trimmed;
}
