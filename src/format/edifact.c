#include "format/edifact.h"

#include "format/cutting.h"

#include <inttypes.h>

#define USUAL_ADVICE ":+.?*'"

/* Without UNA, syntax level B separates with control characters and releases nothing. */
#define LEVEL_B_ADVICE "\x1F\x1D.  \x1C"

enum {
    ADVICE_COMPONENT,
    ADVICE_FIELD,
    ADVICE_DECIMAL_MARK,
    ADVICE_RELEASE,
    ADVICE_REPEAT,
    ADVICE_TERMINATOR,
};

enum {
    STEP = 64,       /* UTF-16 is narrowed before it is searched */
    MAX_WRAP = 8,    /* line breaks that a look at a few characters passes */
    MAX_QUOTED = 35, /* of a reference; the standard allows it 14 */
    HEAD_LENGTH = 4, /* a name and a separator */
};

const Bracket edifact_message = {SEGMENT_UNH, SEGMENT_UNT, 1, "message"};
const Bracket edifact_group = {SEGMENT_UNG, SEGMENT_UNE, 5, "group"};
const Bracket edifact_interchange = {SEGMENT_UNB, SEGMENT_UNZ, 5, "interchange"};

const char *edifact_name(SegmentKind service)
{
    static const char *const names[] = {"", "UNA", "UNB", "UNZ", "UNG", "UNE", "UNH", "UNT", ""};
    return names[service];
}

SegmentKind edifact_kind(const char *name)
{
    if (name[0] == 'U')
        for (SegmentKind kind = SEGMENT_UNA; kind < SEGMENT_OTHER; kind++)
            if (strncmp(name, edifact_name(kind), SEGMENT_NAME_LENGTH) == 0)
                return kind;
    return SEGMENT_OTHER;
}

static bool can_delimit(char character)
{
    return g_ascii_ispunct(character) ||
           (g_ascii_iscntrl(character) && character && !text_is_blank(character));
}

/* Copies up to `count` characters that are not line breaks, and returns the place after them. */
static Cursor peek_unwrapped(Input *input, Cursor at, char *out, size_t count)
{
    Span text = input_peek(input, at, count + MAX_WRAP);
    size_t used = 0;
    for (; used < text.length && count; used++) {
        if (!is_line_break(text.data[used])) {
            *out++ = text.data[used];
            count--;
        }
    }
    *out = '\0';
    return cursor_plus(at, used);
}

/* Stops on the terminator, at the end of the file, or some way after `limit` characters. */
static bool find_terminator(Input *input, Cursor *at, const Notation *notation, size_t limit)
{
    bool released = false;
    for (size_t seen = 0; seen < limit; seen += STEP) {
        Span text = input_peek(input, *at, STEP);
        for (size_t i = 0; i < text.length; i++) {
            char character = text.data[i];
            if (character == notation->terminator && !released) {
                *at = cursor_plus(*at, i);
                return true;
            }
            if (released)
                released = is_line_break(character) && character != notation->terminator;
            else
                released = character == notation->release;
        }
        *at = cursor_plus(*at, text.length);
        if (!text.length)
            break;
    }
    return false;
}

/* Finds the end of a segment of that kind, or else takes it as SEGMENT_OTHER. */
static bool measure(Input *input, Segment *segment, const Notation *notation)
{
    size_t limit = segment->kind == SEGMENT_OTHER ? SIZE_MAX - STEP : MAX_SERVICE_SEGMENT;
    segment->terminator = segment->start;
    bool found = find_terminator(input, &segment->terminator, notation, limit);
    segment->end = found ? cutting_skip_blanks(input, cursor_plus(segment->terminator, 1))
                         : segment->terminator;
    return found;
}

static Segment no_segment(Cursor at)
{
    return (Segment){SEGMENT_NONE, at, at, at};
}

static int unless_space(char character)
{
    return character == ' ' ? NO_DELIMITER : character;
}

static bool is_usable(const char *advice)
{
    if (strlen(advice) != UNA_LENGTH)
        return false;
    for (size_t i = 0; i < UNA_LENGTH; i++) {
        bool is_optional = i == ADVICE_RELEASE || i == ADVICE_REPEAT || i == ADVICE_DECIMAL_MARK;
        if ((is_optional && advice[i] == ' ') ||
            (i == ADVICE_TERMINATOR && is_line_break(advice[i])))
            continue;
        if (!can_delimit(advice[i]))
            return false;
        /* The decimal mark delimits nothing. */
        for (size_t j = 0; j < i; j++)
            if (advice[i] == advice[j] && i != ADVICE_DECIMAL_MARK && j != ADVICE_DECIMAL_MARK)
                return false;
    }
    return true;
}

bool edifact_read_advice(const char *advice, Notation *notation)
{
    bool usable = !advice || is_usable(advice);
    if (!advice || !usable)
        advice = USUAL_ADVICE;
    *notation = (Notation){
        .separators = {advice[ADVICE_FIELD], unless_space(advice[ADVICE_REPEAT]),
                       advice[ADVICE_COMPONENT], NO_DELIMITER},
        .terminator = advice[ADVICE_TERMINATOR],
        .release = unless_space(advice[ADVICE_RELEASE]),
        .escape = NO_DELIMITER,
        .deepest = LEVEL_COMPONENT,
    };
    return usable;
}

/* What a UNB without UNA implies, given the character after its name. */
static const char *implied_advice(char separator)
{
    return separator == LEVEL_B_ADVICE[ADVICE_FIELD] ? LEVEL_B_ADVICE : NULL;
}

/* UNA has no terminator to look for: its last character declares one. A short UNA ends at UNB. */
static Segment read_una(Input *input, Cursor start, char advice[UNA_LENGTH + 1])
{
    char next[SEGMENT_NAME_LENGTH + 1];
    Cursor at = peek_unwrapped(input, start, next, SEGMENT_NAME_LENGTH);
    size_t length = 0;
    for (; length < UNA_LENGTH; length++) {
        Cursor after = peek_unwrapped(input, at, next, 1);
        int unit = input_unit(input, at);
        if (can_delimit(next[0]) || (next[0] == ' ' && length != ADVICE_TERMINATOR)) {
            advice[length] = next[0];
            at = after;
        } else if (length == ADVICE_TERMINATOR && is_line_break(unit)) {
            advice[length] = (char)unit;
            at = cursor_plus(at, 1);
        } else {
            break;
        }
    }
    advice[length] = '\0';
    return (Segment){SEGMENT_UNA, start, at, cutting_skip_blanks(input, at)};
}

Segment edifact_segment(Input *input, Cursor at, const Notation *notation)
{
    char head[HEAD_LENGTH + 1] = {0};
    peek_unwrapped(input, at, head, HEAD_LENGTH);
    if (!g_ascii_isupper(head[0]) && (input_unit(input, at) == INPUT_END ||
                                      input_take_mark(input, &(Cursor){at.offset, at.mark})))
        return no_segment(at);

    char separator = head[SEGMENT_NAME_LENGTH];
    Segment segment = {.kind = can_delimit(separator) ? edifact_kind(head) : SEGMENT_OTHER,
                       .start = at};
    if (segment.kind == SEGMENT_UNA)
        return read_una(input, at, (char[UNA_LENGTH + 1]){0});

    /* The next interchange owes nothing to this one's UNA. */
    Notation own = *notation;
    if (segment.kind == SEGMENT_UNB)
        edifact_read_advice(implied_advice(separator), &own);
    if (!measure(input, &segment, &own) && segment.kind != SEGMENT_OTHER) {
        segment.kind = SEGMENT_OTHER;
        measure(input, &segment, notation);
    }
    return segment;
}

static void append_unwrapped(void *target, Span bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        if (!is_line_break(bytes.data[i]))
            g_string_append_c((GString *)target, bytes.data[i]);
}

Span edifact_content(Input *input, Segment segment, GString *out)
{
    g_string_truncate(out, 0);
    input_copy(input, segment.start, segment.terminator.offset, (Sink){append_unwrapped, out});
    return span_of_string(out);
}

Span edifact_field(const Notation *notation, Span content, unsigned position)
{
    return notation_part(notation, LEVEL_FIELD, content, position + 1);
}

char *edifact_value(const Notation *notation, Span content, unsigned field, unsigned component)
{
    Span whole = edifact_field(notation, content, field);
    return notation_unescape(notation, notation_part(notation, LEVEL_COMPONENT, whole, component));
}

void edifact_apply_version(Notation *notation, Span unb)
{
    g_autofree char *version = edifact_value(notation, unb, 1, 2);
    if (version[0] != '4')
        notation->separators[LEVEL_REPEAT] = NO_DELIMITER;
}

static bool starts_with_service(const char *head, SegmentKind kind)
{
    return edifact_kind(head) == kind && can_delimit(head[SEGMENT_NAME_LENGTH]);
}

Opening edifact_opening(Input *input, Cursor at)
{
    Opening opening = {.una = no_segment(at)};
    char head[HEAD_LENGTH + 1] = {0};
    peek_unwrapped(input, at, head, HEAD_LENGTH);
    const char *advice = implied_advice(head[SEGMENT_NAME_LENGTH]);
    if (starts_with_service(head, SEGMENT_UNA)) {
        opening.una = read_una(input, at, opening.advice);
        advice = opening.advice;
        peek_unwrapped(input, opening.una.end, head, HEAD_LENGTH);
    } else if (advice) {
        g_strlcpy(opening.advice, advice, sizeof opening.advice);
    }
    opening.has_bad_advice = !edifact_read_advice(advice, &opening.notation);

    opening.unb = (Segment){.kind = SEGMENT_UNB, .start = opening.una.end};
    if (!starts_with_service(head, SEGMENT_UNB) || !measure(input, &opening.unb, &opening.notation))
        opening.unb = no_segment(opening.una.end);
    g_autoptr(GString) unb = g_string_new(NULL);
    edifact_apply_version(&opening.notation, edifact_content(input, opening.unb, unb));
    return opening;
}

/* Any segment counts at the start of a line, so that one that has lost its UNB is not dropped. */
static bool looks_like_segment(const char *head, bool starts_line)
{
    if (!g_ascii_isupper(head[0]) || !g_ascii_isupper(head[1]) || !g_ascii_isupper(head[2]))
        return false;
    char separator = head[SEGMENT_NAME_LENGTH];
    SegmentKind kind = edifact_kind(head);
    if (kind == SEGMENT_UNA)
        return starts_line ? can_delimit(separator) : separator == ':';
    return (separator == '+' || implied_advice(separator)) &&
           (starts_line || kind != SEGMENT_OTHER);
}

Cursor edifact_skip_to_interchange(Input *input, Cursor at)
{
    for (bool starts_line = true;;) {
        int unit = input_unit(input, at);
        if (unit == INPUT_END)
            return at;
        if (unit > 0x7F && input_take_mark(input, &at)) {
            starts_line = true;
            continue;
        }
        if (g_ascii_isupper(unit)) {
            char head[HEAD_LENGTH + 1] = {0};
            peek_unwrapped(input, at, head, HEAD_LENGTH);
            if (looks_like_segment(head, starts_line))
                return at;
        }
        starts_line = unit < ' ' || unit == '\'' || (starts_line && unit == ' ');
        at = cursor_plus(at, 1);
    }
}

static char *quotable(const char *reference)
{
    g_autofree char *beginning = g_strndup(reference, MAX_QUOTED);
    return text_printable(beginning);
}

char *edifact_check_trailer(const Bracket *bracket, const Notation *notation, Span header,
                            Span trailer, uint64_t count)
{
    const char *name = edifact_name(bracket->trailer);
    g_autofree char *digits = edifact_value(notation, trailer, 1, 1);
    guint64 stated;
    if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT64, &stated, NULL))
        return g_strdup_printf("%s-1 is not a number; the %s's count is %" PRIu64, name,
                               bracket->noun, count);
    if (stated != count)
        return g_strdup_printf("%s-1 gives a count of %" PRIu64 ", but the %s holds %" PRIu64
                               "; check that it is whole",
                               name, stated, bracket->noun, count);

    g_autofree char *opened = edifact_value(notation, header, bracket->reference_field, 1);
    g_autofree char *closed = edifact_value(notation, trailer, 2, 1);
    if (g_str_equal(opened, closed))
        return NULL;
    g_autofree char *first = quotable(opened);
    g_autofree char *second = quotable(closed);
    return g_strdup_printf("%s-2 gives the reference \"%s\", but %s-%u gives \"%s\"", name, second,
                           edifact_name(bracket->header), bracket->reference_field, first);
}

void edifact_write_trailer(const Bracket *bracket, const Notation *notation, Span header,
                           uint64_t count, GString *out)
{
    int separator = notation->separators[LEVEL_FIELD];
    g_string_append_printf(out, "%s%c%" PRIu64 "%c", edifact_name(bracket->trailer), separator,
                           count, separator);
    string_append_span(out, edifact_field(notation, header, bracket->reference_field));
}

void edifact_walk_start(SegmentWalk *walk, Span text)
{
    input_init(&walk->input, IN_MEMORY, &(ReadOptions){.memory = text});
    walk->text = text;
    walk->opening = edifact_opening(&walk->input, (Cursor){0});
    walk->segment = no_segment(walk->opening.una.end);
}

bool edifact_walk_on(SegmentWalk *walk)
{
    const Opening *opening = &walk->opening;
    if (walk->segment.end.offset < opening->unb.end.offset)
        walk->segment = opening->unb;
    else
        walk->segment = edifact_segment(&walk->input, walk->segment.end, &opening->notation);
    return walk->segment.kind != SEGMENT_NONE;
}

const char *edifact_line_end(const Notation *notation, Span text)
{
    static const char *const ends[] = {"\r\n", "\n", "\r"};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        size_t length = strlen(ends[i]);
        if (text.length > length &&
            memcmp(text.data + text.length - length, ends[i], length) == 0 &&
            text.data[text.length - length - 1] == notation->terminator)
            return ends[i];
    }
    return "";
}
