#include "format/hl7_lines.h"

#include "format/hl7.h"

enum {
    FRAME_START = 0x0B,
    CTRL_Z = 0x1A,
    FRAME_END = 0x1C,
    /* In place of a message's field separator. */
    OUTSIDE_MESSAGE = 0,
    /* A name, a separator and two encoding characters. */
    TELLING_LENGTH = HL7_NAME_LENGTH + 3,
};

static bool is_line_end(int unit)
{
    return unit == '\r' || unit == '\n' || unit == INPUT_END;
}

static bool is_space(int unit)
{
    return unit == ' ' || unit == '\t';
}

/* Word processors put these two in running text, so they say less than the other fillers. */
static bool is_break(int unit)
{
    return unit == FRAME_START || unit == '\f';
}

/* 8-bit text that was joined to UTF-16 has no mark, and would pass for Chinese. */
static bool leaves_utf16(Input *input, Cursor *at)
{
    if (!mark_is_utf16(at->mark))
        return false;
    Span bytes = input_bytes(input, at->offset);
    if (!hl7_is_usual_header(bytes))
        return false;
    at->mark = MARK_UTF8;
    return true;
}

/* Steps over one thing that framing or joining files leaves between messages. */
static bool take_filler(Input *input, Cursor *at, int unit)
{
    if (unit >= 0x80)
        return input_take_mark(input, at) || leaves_utf16(input, at);
    if (!is_break(unit) && unit != FRAME_END && unit != CTRL_Z)
        return false;
    *at = cursor_plus(*at, 1);
    return true;
}

static bool rest_is_blank(Input *input, Cursor at)
{
    while (is_space(input_unit(input, at)))
        at = cursor_plus(at, 1);
    int unit = input_unit(input, at);
    return is_line_end(unit) || take_filler(input, &at, unit);
}

bool hl7_starts_header_line(Span head)
{
    if (!hl7_is_header(head))
        return false;
    const char *signs = head.data + HL7_NAME_LENGTH;
    return signs[0] == '|' ||
           (head.length >= TELLING_LENGTH && hl7_is_separator(signs[1]) &&
            hl7_is_separator(signs[2]) && signs[0] != signs[1] && signs[1] != signs[2]);
}

static bool is_segment(Span head, char separator)
{
    if (head.length <= HL7_NAME_LENGTH)
        return false;
    char after_name = head.data[HL7_NAME_LENGTH];
    if (separator != OUTSIDE_MESSAGE)
        return after_name == separator && hl7_starts_with_name(head);
    /* A title is dropped, so "pid|1" counts as a segment, while "HL7-Export" does not. */
    if (after_name == '|')
        return g_ascii_isalpha(head.data[0]) && g_ascii_isprint(head.data[1]) &&
               g_ascii_isprint(head.data[2]);
    return hl7_starts_with_name(head) && hl7_is_separator(after_name) &&
           !strchr("-_.,:/()'", after_name);
}

static LineKind classify(Input *input, Cursor text, char separator)
{
    Span head = input_peek(input, text, TELLING_LENGTH);
    if (!head.length)
        return LINE_END_OF_FILE;
    if (is_line_end((unsigned char)head.data[0]))
        return LINE_BLANK;
    if (hl7_starts_header_line(head))
        return head.data[0] == 'M' ? LINE_MSH : head.data[0] == 'F' ? LINE_FHS : LINE_BHS;

    Cursor after_name = cursor_plus(text, HL7_NAME_LENGTH);
    if (span_starts_with(head, "---")) {
        bool spaced = is_space(input_unit(input, after_name));
        return spaced || rest_is_blank(input, after_name) ? LINE_COMMENT : LINE_TEXT;
    }
    if (span_starts_with(head, "BTS") || span_starts_with(head, "FTS")) {
        LineKind trailer = head.data[0] == 'B' ? LINE_BTS : LINE_FTS;
        bool has_fields = is_segment(head, separator) || is_segment(head, OUTSIDE_MESSAGE);
        return has_fields || rest_is_blank(input, after_name) ? trailer : LINE_TEXT;
    }
    return is_segment(head, separator) ? LINE_SEGMENT : LINE_TEXT;
}

static Line line_at(Input *input, Cursor at, char separator)
{
    Line line = {.start = at, .text = at};
    for (;;) {
        int unit = input_unit(input, line.text);
        if (is_space(unit))
            line.text = cursor_plus(line.text, 1);
        else if (!take_filler(input, &line.text, unit))
            break;
        else if (unit >= 0x80)
            line.start = line.text;
    }
    line.kind = classify(input, line.text, separator);
    return line;
}

static bool is_header_line(Line line)
{
    return line.kind == LINE_MSH || line.kind == LINE_FHS || line.kind == LINE_BHS;
}

static bool is_trailer_line(Line line)
{
    return line.kind == LINE_BTS || line.kind == LINE_FTS;
}

static bool is_comment_or_trailer(Line line)
{
    return line.kind == LINE_COMMENT || is_trailer_line(line);
}

static bool continues_message(Line line)
{
    return line.kind == LINE_SEGMENT || line.kind == LINE_TEXT;
}

/* The next line end, or filler with the start of a line behind it: the seam of joined files. */
static Cursor find_line_end(Input *input, Cursor at)
{
    uint64_t seen = 0;
    for (;; at = cursor_plus(at, 1)) {
        at = input_skip_plain(input, at);
        int unit = input_unit(input, at);
        if (is_line_end(unit))
            return at;
        Cursor behind = at;
        if (at.offset < seen || !take_filler(input, &behind, unit))
            continue;
        Line line = line_at(input, behind, OUTSIDE_MESSAGE);
        if (is_header_line(line) || is_comment_or_trailer(line))
            return at;
        seen = line.text.offset;
    }
}

static Line next_line(Input *input, Cursor at, char separator)
{
    for (;;) {
        int unit = input_unit(input, at);
        if (unit == '\r' || unit == '\n') {
            at = cursor_plus(at, 1);
            continue;
        }
        Line line = line_at(input, at, separator);
        if (line.kind != LINE_BLANK && line.kind != LINE_COMMENT)
            return line;
        at = find_line_end(input, line.text);
    }
}

Span hl7_line_head(Input *input, Cursor text)
{
    Span head = input_peek(input, text, INPUT_MAX_PEEK);
    size_t length = 0;
    while (length < head.length && !is_line_end((unsigned char)head.data[length]))
        length++;
    return (Span){head.data, length};
}

static Span peek_in_line(Input *input, Cursor text, Cursor line_end)
{
    uint64_t units = (line_end.offset - text.offset) >> mark_is_utf16(text.mark);
    return input_peek(input, text, MIN(units, INPUT_MAX_PEEK));
}

/* Looks at the head of a line only, so that many batches joined in one line take linear time. */
static bool find_buried_header(Input *input, Cursor text, Cursor *header)
{
    size_t offset;
    if (!hl7_find_buried_header(hl7_line_head(input, text), &offset) ||
        !hl7_find_buried_header(peek_in_line(input, text, find_line_end(input, text)), &offset))
        return false;
    *header = cursor_plus(text, offset);
    return true;
}

/* Goes by the first bytes of an MSH alone, which are the same in every charset. */
static bool hides_header(Input *input, Cursor text)
{
    static const char start[] = "MSH|^~\\";
    for (Cursor end = find_line_end(input, text); text.offset < end.offset;
         text = cursor_plus(text, INPUT_MAX_PEEK / 2)) {
        Span part = peek_in_line(input, text, end);
        if (memmem(part.data, part.length, start, sizeof start - 1))
            return true;
    }
    return false;
}

Line hl7_next_line(Input *input, Cursor at)
{
    Line line = next_line(input, at, OUTSIDE_MESSAGE);
    /* What hides a header is no title. */
    if (line.kind == LINE_TEXT && hides_header(input, line.text))
        line.kind = LINE_SEGMENT;
    return line;
}

Line hl7_line_after(Input *input, Cursor inside)
{
    /* Joining to a batch with no last line end puts a header behind its trailer. */
    Cursor header;
    if (is_trailer_line(line_at(input, inside, OUTSIDE_MESSAGE)) &&
        find_buried_header(input, inside, &header))
        return hl7_next_line(input, header);
    return hl7_next_line(input, find_line_end(input, inside));
}

typedef enum {
    ENDING_UNKNOWN, /* still in the first segment */
    ENDING_CR,
    ENDING_LF,
} Ending;

/* The way through one message. */
typedef struct {
    Input *input;
    char separator;
    Ending ending;
} Walk;

/* Whether a bare LF at `at` would be part of a field in a message whose segments end in CR. */
static bool field_goes_on(const Walk *walk, Cursor at)
{
    Cursor next = cursor_plus(at, 1);
    Line line = line_at(walk->input, next, walk->separator);
    if (line.kind == LINE_SEGMENT)
        return line.text.offset > line.start.offset;
    if (is_trailer_line(line) && line.text.offset == next.offset) {
        Cursor after_name = cursor_plus(line.text, HL7_NAME_LENGTH);
        int unit = input_unit(walk->input, after_name);
        return unit != walk->separator && unit != '|';
    }
    return line.kind == LINE_TEXT;
}

static bool line_feed_ends_segment(Walk *walk, Cursor at)
{
    if (walk->ending == ENDING_UNKNOWN) {
        Cursor end = at;
        while (input_unit(walk->input, end) == '\n' && field_goes_on(walk, end))
            end = find_line_end(walk->input, cursor_plus(end, 1));
        walk->ending = input_unit(walk->input, end) == '\r' ? ENDING_CR : ENDING_LF;
    }
    return walk->ending == ENDING_LF || !field_goes_on(walk, at);
}

/* What follows a run of fillers that starts in the middle of a segment. */
typedef struct {
    uint64_t end;
    bool before_boundary; /* a header, or the end of the file */
    bool after_last_field;
} FillerRun;

static FillerRun look_past_fillers(const Walk *walk, Cursor at)
{
    Line line = line_at(walk->input, at, walk->separator);
    return (FillerRun){
        .end = line.text.offset,
        .before_boundary = is_header_line(line) || line.kind == LINE_END_OF_FILE,
        .after_last_field =
            is_comment_or_trailer(line) ||
            (line.kind == LINE_BLANK &&
             !continues_message(next_line(walk->input, line.text, walk->separator))),
    };
}

static Cursor find_segment_end(Walk *walk, Cursor at)
{
    FillerRun run = {0};
    for (;; at = cursor_plus(at, 1)) {
        at = input_skip_plain(walk->input, at);
        int unit = input_unit(walk->input, at);
        if (unit == '\n' ? line_feed_ends_segment(walk, at) : is_line_end(unit))
            return at;
        Cursor behind = at;
        if (!take_filler(walk->input, &behind, unit))
            continue;
        if (at.offset >= run.end)
            run = look_past_fillers(walk, at);
        if (run.before_boundary || (run.after_last_field && !is_break(unit)))
            return at;
    }
}

Cursor hl7_copy_message(Input *input, Line first, Sink out)
{
    Walk walk = {input, hl7_delimiters(input_peek(input, first.text, TELLING_LENGTH)).field,
                 ENDING_UNKNOWN};
    Line line = {first.kind, first.text, first.text};
    Cursor end;
    do {
        end = find_segment_end(&walk, line.text);
        input_copy(input, line.start, end.offset, out);
        sink_write(out, span_of("\r"));
        if (walk.ending == ENDING_UNKNOWN)
            walk.ending = ENDING_CR;
        line = next_line(input, end, walk.separator);
    } while (continues_message(line));
    return end;
}
