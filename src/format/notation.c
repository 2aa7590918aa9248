#include "format/notation.h"

#include "util/take.h"

static int declared(char delimiter)
{
    return delimiter == HL7_NO_DELIMITER ? NO_DELIMITER : delimiter;
}

Notation notation_of_hl7(Hl7Delimiters delimiters)
{
    Notation notation = {
        .separators = {delimiters.field, declared(delimiters.repeat),
                       declared(delimiters.component), declared(delimiters.subcomponent)},
        .terminator = '\r',
        .release = NO_DELIMITER,
        .escape = NO_DELIMITER,
        .deepest = LEVEL_SUBCOMPONENT,
    };
    if (!notation_is_delimiter(&notation, delimiters.escape))
        notation.escape = (unsigned char)delimiters.escape;
    return notation;
}

bool notation_is_delimiter(const Notation *notation, char character)
{
    for (Level level = LEVEL_FIELD; level < LEVEL_COUNT; level++)
        if (character == notation->separators[level])
            return true;
    return character == notation->terminator || character == notation->release ||
           character == notation->escape;
}

bool notation_next_part(const Notation *notation, Level level, Span *rest, Span *part)
{
    if (!rest->data)
        return false;
    size_t length = 0;
    while (length < rest->length && rest->data[length] != notation->separators[level])
        length += rest->data[length] == notation->release ? 2 : 1;
    *part = (Span){rest->data, MIN(length, rest->length)};
    *rest = length < rest->length ? span_from(*rest, length + 1) : (Span){NULL, 0};
    return true;
}

Span notation_part(const Notation *notation, Level level, Span whole, unsigned position)
{
    for (Span part; notation_next_part(notation, level, &whole, &part);)
        if (--position == 0)
            return part;
    return span_of(NULL);
}

/* HL7's sequences for single characters. */
static const char *const sequences[] = {"F", "R", "S", "T", "E", "X0D", "X0A"};

static int meaning_of(const Notation *notation, size_t sequence)
{
    const int others[] = {notation->escape, '\r', '\n'};
    return sequence < LEVEL_COUNT ? notation->separators[sequence] : others[sequence - LEVEL_COUNT];
}

static int character_for(const Notation *notation, Span sequence)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sequences); i++)
        if (span_is(sequence, sequences[i]))
            return meaning_of(notation, i);
    return NO_DELIMITER;
}

/* An escape character that nothing closes is text, as in a path typed by hand. */
static bool starts_with_sequence(const Notation *notation, Span raw, Span *sequence)
{
    if (raw.data[0] != notation->escape)
        return false;
    size_t end = 1;
    while (end < raw.length && !notation_is_delimiter(notation, raw.data[end]) &&
           !g_ascii_iscntrl(raw.data[end]))
        end++;
    *sequence = (Span){raw.data + 1, end - 1};
    return end < raw.length && raw.data[end] == notation->escape;
}

bool notation_take_text(const Notation *notation, Span *raw, GString *out, Span *sequence)
{
    while (raw->length) {
        if (starts_with_sequence(notation, *raw, sequence)) {
            *raw = span_from(*raw, sequence->length + 2);
            int character = character_for(notation, *sequence);
            if (character == NO_DELIMITER)
                return true;
            g_string_append_c(out, (char)character);
            continue;
        }
        if (raw->data[0] == notation->release && raw->length > 1)
            *raw = span_from(*raw, 1);
        g_string_append_c(out, raw->data[0]);
        *raw = span_from(*raw, 1);
    }
    return false;
}

void notation_append_unescaped(const Notation *notation, Span raw, GString *out)
{
    for (Span sequence; notation_take_text(notation, &raw, out, &sequence);)
        string_append_span(out, (Span){sequence.data - 1, sequence.length + 2});
}

char *notation_unescape(const Notation *notation, Span raw)
{
    GString *text = g_string_new(NULL);
    notation_append_unescaped(notation, raw, text);
    return g_string_free(text, false);
}

static bool escape_character(const Notation *notation, char character, GString *out)
{
    if (notation->release != NO_DELIMITER && !is_line_break(character)) {
        g_string_append_c(out, (char)notation->release);
        g_string_append_c(out, character);
        return true;
    }
    for (size_t i = 0; notation->escape != NO_DELIMITER && i < G_N_ELEMENTS(sequences); i++) {
        if (meaning_of(notation, i) == character) {
            g_string_append_printf(out, "%c%s%c", notation->escape, sequences[i], notation->escape);
            return true;
        }
    }
    return false;
}

bool notation_escape(const Notation *notation, Span text, GString *out)
{
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        if (g_ascii_isalnum(character) ||
            !(notation_is_delimiter(notation, character) || is_line_break(character)))
            g_string_append_c(out, character);
        else if (!escape_character(notation, character, out))
            return false;
    }
    return true;
}

unsigned take_part_position(const char **text)
{
    Span rest = span_of(*text);
    unsigned position = 0;
    if (**text != '0' && take_number(&rest, &position))
        *text = rest.data;
    return position;
}

bool field_path_parse(const char *text, Level deepest, FieldPath *path)
{
    *path = (FieldPath){0};
    if (!hl7_starts_with_name(span_of(text)) || text[SEGMENT_NAME_LENGTH] != '-')
        return false;
    memcpy(path->segment, text, SEGMENT_NAME_LENGTH);
    text += SEGMENT_NAME_LENGTH;
    for (Level level = LEVEL_FIELD; level <= deepest; level++) {
        if (level == LEVEL_REPEAT)
            continue;
        text++;
        path->positions[level] = take_part_position(&text);
        if (!path->positions[level] || path->positions[level] > MAX_PART_POSITION)
            return false;
        if (*text != '.')
            return *text == '\0';
    }
    return false;
}

void field_path_read(const FieldPath *path, const Notation *notation, Span field, GPtrArray *values)
{
    for (Span part; notation_next_part(notation, LEVEL_REPEAT, &field, &part);) {
        for (Level level = LEVEL_COMPONENT; level < LEVEL_COUNT && path->positions[level]; level++)
            part = notation_part(notation, level, part, path->positions[level]);
        Span first = notation_part(notation, LEVEL_COMPONENT, part, 1);
        g_ptr_array_add(values, notation_unescape(notation, first));
        if (part.length > first.length)
            g_ptr_array_add(values, notation_unescape(notation, part));
    }
}
