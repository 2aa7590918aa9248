#include "source/imap_reply.h"

#include "util/take.h"

static Span take(Span *text, size_t length)
{
    Span front = {text->data, length};
    *text = (Span){text->data + length, text->length - length};
    return front;
}

bool imap_skip(Span *text, const char *words)
{
    size_t length = strlen(words);
    if (text->length < length || g_ascii_strncasecmp(text->data, words, length) != 0)
        return false;
    take(text, length);
    return true;
}

static bool take_literal_size(Span *text, uint32_t *size)
{
    return imap_skip(text, "{") && take_number(text, size) && imap_skip(text, "}\r\n");
}

size_t imap_response_size(Span bytes)
{
    size_t room = (size_t)IMAP_MOST_TEXT_KILOBYTES * 1024;
    for (Span rest = bytes;;) {
        const char *end = memchr(rest.data, '\n', MIN(rest.length, room));
        if (!end)
            return rest.length >= room ? IMAP_TOO_LONG : 0;
        Span line = take(&rest, (size_t)(end + 1 - rest.data));
        room -= line.length;
        const char *brace = memrchr(line.data, '{', line.length);
        uint32_t size;
        if (!brace || !take_literal_size(&(Span){brace, (size_t)(end + 1 - brace)}, &size))
            return bytes.length - rest.length;
        if (size > rest.length)
            return 0;
        take(&rest, size);
    }
}

static Span take_until(Span *text, const char *stops)
{
    size_t length = 0;
    while (length < text->length && !strchr(stops, text->data[length]))
        length++;
    return take(text, length);
}

static bool take_quoted(Span *text)
{
    for (take_until(text, "\"\\"); imap_skip(text, "\\"); take_until(text, "\"\\"))
        take(text, MIN(text->length, 1));
    return imap_skip(text, "\"");
}

/* Passes an atom, a string or a list. Of a literal, `*value` is the content. */
static bool take_value(Span *text, Span *value, bool *is_literal)
{
    const char *start = text->data;
    size_t depth = 0;
    do {
        uint32_t size;
        if (span_starts_with(*text, "{")) {
            if (!take_literal_size(text, &size) || size > text->length)
                return false;
            *value = take(text, size);
            if ((*is_literal = depth == 0))
                return true;
        } else if (imap_skip(text, "\"")) {
            if (!take_quoted(text))
                return false;
        } else if (imap_skip(text, "(")) {
            depth++;
        } else if (depth > 0 && imap_skip(text, ")")) {
            depth--;
        } else if (!imap_skip(text, " ") && take_until(text, " ()\r\n").length == 0) {
            return false;
        }
    } while (depth > 0);
    *value = (Span){start, (size_t)(text->data - start)};
    return true;
}

bool imap_read_fetch(Span response, ImapFetch *fetch)
{
    uint32_t place;
    *fetch = (ImapFetch){0};
    if (!imap_skip(&response, "* ") || !take_number(&response, &place) ||
        !imap_skip(&response, " FETCH ("))
        return false;
    while (!imap_skip(&response, ")")) {
        Span name = take_until(&response, " ");
        Span value;
        bool is_literal = false;
        if (!imap_skip(&response, " ") || !take_value(&response, &value, &is_literal))
            return false;
        if (imap_skip(&name, "UID")) {
            take_number(&value, &fetch->uid);
        } else if (imap_skip(&name, "RFC822.SIZE")) {
            take_number(&value, &fetch->size);
        } else if (imap_skip(&name, "FLAGS")) {
            fetch->flags = value;
        } else if (imap_skip(&name, "BODY[]") && is_literal) {
            fetch->body = value;
            fetch->has_body = true;
        }
        imap_skip(&response, " ");
    }
    return true;
}

bool imap_has_flag(Span flags, const char *flag)
{
    while (flags.length > 0) {
        Span word = take_until(&flags, " ()");
        if (imap_skip(&word, flag) && word.length == 0)
            return true;
        take(&flags, MIN(flags.length, 1));
    }
    return false;
}

void imap_read_code(Span response, const char *code, uint32_t *number)
{
    if (imap_skip(&response, "* OK [") && imap_skip(&response, code) && imap_skip(&response, " "))
        take_number(&response, number);
}

void imap_read_exists(Span response, uint32_t *count)
{
    uint32_t number;
    if (imap_skip(&response, "* ") && take_number(&response, &number) &&
        imap_skip(&response, " EXISTS"))
        *count = number;
}
