#include "format/json_scan.h"

#include <jansson.h>

typedef struct {
    const char *at;
    const char *end;
    const char *fault;
    GPtrArray *values;
} Scan;

static int peek(const Scan *scan)
{
    return scan->at < scan->end ? (unsigned char)*scan->at : EOF;
}

static bool take(Scan *scan, char byte)
{
    bool found = peek(scan) == byte;
    scan->at += found;
    return found;
}

static inline void skip_blanks(Scan *scan)
{
    while (text_is_blank(peek(scan)))
        scan->at++;
}

static bool take_after_blanks(Scan *scan, char byte)
{
    skip_blanks(scan);
    return take(scan, byte);
}

static bool refuse(Scan *scan, const char *cause)
{
    scan->fault = peek(scan) == EOF ? "the value is not closed, as if it were cut short" : cause;
    return false;
}

static bool take_escape(Scan *scan)
{
    if (take(scan, 'u')) {
        for (int i = 0; i < 4; i++, scan->at++)
            if (!g_ascii_isxdigit(peek(scan)))
                return false;
        return true;
    }
    bool known = peek(scan) > 0 && strchr("\"\\/bfnrt", peek(scan));
    scan->at += known;
    return known;
}

/* From after the opening quote. */
static bool take_string(Scan *scan)
{
    for (;;) {
        const char *at = scan->at;
        while (at < scan->end && (unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
            at++;
        scan->at = at;
        if (take(scan, '"'))
            return true;
        if (!take(scan, '\\'))
            return refuse(scan, "a string holds a control character, which must be escaped");
        if (!take_escape(scan))
            return refuse(scan, "a \\ starts no escape that JSON knows; write a plain one as \\\\");
    }
}

static bool take_digits(Scan *scan)
{
    const char *start = scan->at;
    while (g_ascii_isdigit(peek(scan)))
        scan->at++;
    return scan->at > start;
}

static bool take_number(Scan *scan)
{
    take(scan, '-');
    if (!(take(scan, '0') || take_digits(scan)) || (take(scan, '.') && !take_digits(scan)))
        return false;
    if (!take(scan, 'e') && !take(scan, 'E'))
        return true;
    if (!take(scan, '+'))
        take(scan, '-');
    return take_digits(scan);
}

static bool take_word(Scan *scan, const char *word)
{
    bool found = span_starts_with((Span){scan->at, (size_t)(scan->end - scan->at)}, word);
    scan->at += found ? strlen(word) : 0;
    return found;
}

/* A NUL becomes U+FFFD, lest it end the text. A string with half a surrogate pair stays escaped. */
static char *scalar_text(Span scalar)
{
    if (scalar.data[0] != '"')
        return span_dup(scalar);
    Span text = {scalar.data + 1, scalar.length - 2};
    json_auto_t *decoded = NULL;
    if (memchr(text.data, '\\', text.length))
        decoded = json_loadb(scalar.data, scalar.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (decoded)
        text = (Span){json_string_value(decoded), json_string_length(decoded)};
    return g_utf8_make_valid(text.data, (gssize)text.length);
}

/* What is left of `path` inside the member `name`, which may itself hold dots; or NULL. */
static const char *step_into(const char *path, Span name)
{
    if (!name.length || strnlen(path, name.length) < name.length ||
        memcmp(path, name.data, name.length) != 0)
        return NULL;
    path += name.length;
    if (*path == '.')
        return path + 1;
    return *path ? NULL : path;
}

static const char *step_into_member(const char *path, Span quoted)
{
    if (!path || !*path)
        return NULL;
    if (!memchr(quoted.data, '\\', quoted.length))
        return step_into(path, (Span){quoted.data + 1, quoted.length - 2});
    g_autofree char *name = scalar_text(quoted);
    return step_into(path, span_of(name));
}

static const char *step_into_item(const char *path, size_t index)
{
    if (!path || !*path)
        return path;
    char digits[24];
    return step_into(path, (Span){digits, (size_t)snprintf(digits, sizeof digits, "%zu", index)});
}

/* NOLINTBEGIN(misc-no-recursion): JSON_MAX_DEPTH bounds it. */

/* `path` leads from this value to the wanted one, and is NULL if that is not inside. */
static bool take_value(Scan *scan, const char *path, unsigned depth);

static bool take_members(Scan *scan, const char *path, unsigned depth)
{
    if (take_after_blanks(scan, '}'))
        return true;
    do {
        if (!take_after_blanks(scan, '"'))
            return refuse(scan, "a name in double quotes should be here");
        const char *name = scan->at - 1;
        if (!take_string(scan))
            return false;
        const char *rest = step_into_member(path, (Span){name, (size_t)(scan->at - name)});
        if (!take_after_blanks(scan, ':'))
            return refuse(scan, "a colon should be here");
        if (!take_value(scan, rest, depth))
            return false;
    } while (take_after_blanks(scan, ','));
    return take(scan, '}') || refuse(scan, "a comma or } should be here");
}

static bool take_items(Scan *scan, const char *path, unsigned depth)
{
    if (take_after_blanks(scan, ']'))
        return true;
    size_t index = 0;
    do {
        if (!take_value(scan, step_into_item(path, index++), depth))
            return false;
    } while (take_after_blanks(scan, ','));
    return take(scan, ']') || refuse(scan, "a comma or ] should be here");
}

static bool take_value(Scan *scan, const char *path, unsigned depth)
{
    skip_blanks(scan);
    const char *start = scan->at;
    if (depth == JSON_MAX_DEPTH && (peek(scan) == '{' || peek(scan) == '['))
        return refuse(scan, "values are nested more than " G_STRINGIFY(JSON_MAX_DEPTH) " deep");
    if (take(scan, '{'))
        return take_members(scan, path, depth + 1);
    if (take(scan, '['))
        return take_items(scan, path, depth + 1);
    if (take(scan, '"')) {
        if (!take_string(scan))
            return false;
    } else if (take_word(scan, "null")) {
        return true;
    } else if (!take_word(scan, "true") && !take_word(scan, "false") && !take_number(scan)) {
        return refuse(scan, "a JSON value should be here");
    }
    if (path && !*path)
        g_ptr_array_add(scan->values, scalar_text((Span){start, (size_t)(scan->at - start)}));
    return true;
}

/* NOLINTEND(misc-no-recursion) */

const char *json_scan_fault(Span text, size_t *offset)
{
    Scan scan = {.at = text.data, .end = text.data + text.length};
    if (take_value(&scan, NULL, 0)) {
        skip_blanks(&scan);
        if (peek(&scan) != EOF)
            refuse(&scan, "something follows the value; put each value alone on its line");
    }
    *offset = (size_t)(scan.at - text.data);
    return scan.fault;
}

void json_scan_field(Span text, const char *path, GPtrArray *values)
{
    Scan scan = {.at = text.data, .end = text.data + text.length, .values = values};
    take_value(&scan, path, 0);
}

/* It is the first with an even number of backslashes before it. */
static const char *closing_quote(const char *opening, const char *end)
{
    for (const char *at = opening; (at = memchr(at + 1, '"', (size_t)(end - at - 1)));) {
        const char *before = at;
        while (before[-1] == '\\')
            before--;
        if ((at - before) % 2 == 0)
            return at;
    }
    return end - 1;
}

/* Only finds its end, which is much quicker than checking it again. */
static Span next_value(Scan *scan)
{
    skip_blanks(scan);
    const char *start = scan->at, *at = start, *end = scan->end;
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"') {
            at = closing_quote(at, end);
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if (*at == '}' || *at == ']') {
            if (depth-- == 0)
                break;
        } else if (depth == 0 && (*at == ',' || *at == ':' || *at <= ' ')) {
            break;
        }
    }
    scan->at = at;
    return (Span){start, (size_t)(scan->at - start)};
}

bool json_scan_next(Span *rest, Span *name, Span *value)
{
    if (rest->length == 0)
        return false;
    Scan scan = {.at = rest->data, .end = rest->data + rest->length};
    if (!take_after_blanks(&scan, ',') && !take(&scan, name ? '{' : '['))
        return false;
    if (name) {
        *name = next_value(&scan);
        if (!take_after_blanks(&scan, ':'))
            return false;
    }
    *value = next_value(&scan);
    *rest = (Span){scan.at, (size_t)(scan.end - scan.at)};
    return value->length > 0;
}
