#include "format/jsonl_format.h"

#include "format/charset.h"
#include "format/cutting.h"
#include "format/json_scan.h"

/* A line without the blanks around it. */
typedef struct {
    Cursor start;
    Cursor end;
    int first; /* INPUT_END if there is no line */
    int last;
} Line;

static Cursor line_start(Input *input, Cursor at)
{
    do
        at = cutting_skip_blanks(input, at);
    while (input_take_mark(input, &at));
    return at;
}

static Line next_line(Input *input, Cursor from)
{
    Line line = {.start = line_start(input, from)};
    line.first = input_unit(input, line.start);
    line.end = line.start;
    for (Cursor at = line.start;;) {
        Span text = input_peek(input, at, INPUT_MAX_PEEK);
        const char *end = memchr(text.data, '\n', text.length);
        size_t length = end ? (size_t)(end - text.data) : text.length;
        end = memchr(text.data, '\r', length);
        length = end ? (size_t)(end - text.data) : length;

        size_t kept = length;
        while (kept && text_is_blank(text.data[kept - 1]))
            kept--;
        if (kept) {
            line.end = cursor_plus(at, kept);
            line.last = (unsigned char)text.data[kept - 1];
        }
        if (length < text.length || !text.length)
            return line;
        at = cursor_plus(at, length);
    }
}

static bool is_one_of(int unit, const char *set)
{
    return unit > 0 && strchr(set, unit);
}

static bool needs_line_above(int first)
{
    return is_one_of(first, "]},:");
}

static bool needs_line_below(Line line)
{
    return is_one_of(line.last, "[{,:");
}

static bool looks_whole(Line line)
{
    return (line.first == '{') == (line.last == '}') && (line.first == '[') == (line.last == ']') &&
           !needs_line_above(line.first) && !needs_line_below(line);
}

/* Some lines of a pretty-printed value are JSON by themselves, and must not be sent. So its lines
 * are one message, while a line that was just cut short leaves the whole one below it alone. */
static Line last_line_of_value(Input *input, Line line)
{
    for (;;) {
        Line next = next_line(input, line.end);
        if (next.first == INPUT_END || next.start.mark != line.start.mark)
            return line;
        bool stands_alone =
            looks_whole(next) && !needs_line_above(input_unit(input, line_start(input, next.end)));
        if (!needs_line_above(next.first) && (!needs_line_below(line) || stands_alone))
            return line;
        line = next;
    }
}

static bool cut(Input *input, Cursor *at, Sink out)
{
    Line line = next_line(input, *at);
    if (line.first == INPUT_END)
        return false;
    *at = looks_whole(line) ? line.end : last_line_of_value(input, line).end;
    input_copy(input, line.start, at->offset, out);
    sink_write(out, span_of("\n"));
    return true;
}

static Reader *open_jsonl(int fd, Position from, const ReadOptions *options)
{
    return cutting_open(&jsonl_format, cut, fd, from, options);
}

static bool copy_jsonl(int fd, Position start, Sink out, GError **error)
{
    return cutting_copy(cut, fd, start, out, error);
}

static void name_place(Span text, size_t offset, GString *out)
{
    size_t column = 1;
    for (size_t i = 0; i < offset; i++)
        column += (text.data[i] & 0xC0) != 0x80;
    g_string_append_printf(out, "column %zu", column);
}

static char *find_fault(const Message *message)
{
    Span text = span_of_string(message->text);
    while (text.length && text_is_blank(text.data[text.length - 1]))
        text.length--;
    if (memchr(text.data, '\n', text.length) || memchr(text.data, '\r', text.length))
        return g_strdup("a value runs over several lines, as in pretty-printed JSON or a long "
                        "array; put each value, or each item of the array, on one line");

    size_t offset = charset_is_ascii(text) ? text.length : charset_count_utf8(text);
    if (offset < text.length) {
        g_autofree char *byte = message_describe_byte(message, text, offset);
        return g_strdup_printf("%s is not valid UTF-8, which JSON must be", byte);
    }
    const char *cause = json_scan_fault(text, &offset);
    if (!cause)
        return NULL;
    GString *fault = g_string_new("the line is not valid JSON at ");
    name_place(text, offset, fault);
    g_string_append_printf(fault, ": %s", cause);
    return g_string_free(fault, false);
}

static void examine(Message *message)
{
    message->fault = find_fault(message);
}

static bool check_path(const char *path, GError **error)
{
    bool valid = *path && !strchr("./$", *path) && !g_str_has_suffix(path, ".") &&
                 !strstr(path, "..") && !strchr(path, '[');
    return valid || fail(error, "is not a path in JSON; write it like ship.id or rows.0.key");
}

static void read_field(Message *message, const char *path, GPtrArray *values)
{
    json_scan_field(span_of_string(message->text), path, values);
}

const Format jsonl_format = {
    .name = "JSONL",
    .ending = ".jsonl",
    .media_type = "application/json",
    .shares_files = true,
    .survey = cutting_survey_text,
    .open = open_jsonl,
    .next = cutting_next,
    .close = cutting_close,
    .copy = copy_jsonl,
    .write_rejected = cutting_write_rejected,
    .name_place = name_place,
    .examine = examine,
    .check_path = check_path,
    .read_field = read_field,
};
