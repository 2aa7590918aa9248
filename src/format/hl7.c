#include "format/hl7.h"

#define USUAL_START "MSH|^~\\"
#define DATE_FIELD 7

static const Span nothing = {"", 0};

/* Takes what stands before the next `delimiter` off the front of `rest`, and drops the delimiter.
 */
static Span take_part(Span *rest, char delimiter)
{
    const char *end = rest->length ? memchr(rest->data, delimiter, rest->length) : NULL;
    Span part = {rest->data, end ? (size_t)(end - rest->data) : rest->length};
    *rest = end ? (Span){end + 1, rest->length - part.length - 1} : nothing;
    return part;
}

static Span nth_part(Span whole, char delimiter, unsigned number)
{
    for (; number > 1 && whole.length; number--)
        take_part(&whole, delimiter);
    return number == 1 ? take_part(&whole, delimiter) : nothing;
}

static bool is_capital_or_digit(char byte)
{
    return g_ascii_isupper(byte) || g_ascii_isdigit(byte);
}

bool hl7_starts_with_name(Span text)
{
    return text.length >= HL7_NAME_LENGTH && g_ascii_isupper(text.data[0]) &&
           is_capital_or_digit(text.data[1]) && is_capital_or_digit(text.data[2]);
}

bool hl7_names_header(Span text)
{
    return span_starts_with(text, "MSH") || span_starts_with(text, "FHS") ||
           span_starts_with(text, "BHS");
}

bool hl7_is_header(Span text)
{
    return text.length > HL7_NAME_LENGTH && hl7_is_separator(text.data[HL7_NAME_LENGTH]) &&
           hl7_names_header(text);
}

bool hl7_is_usual_header(Span text)
{
    return hl7_is_header(text) && text.length >= strlen(USUAL_START) &&
           memcmp(text.data + HL7_NAME_LENGTH, &USUAL_START[HL7_NAME_LENGTH],
                  strlen(USUAL_START) - HL7_NAME_LENGTH) == 0;
}

bool hl7_find_buried_header(Span text, size_t *offset)
{
    /* The backslash is the rarest of its bytes. */
    size_t lead = strlen(USUAL_START) - 1;
    for (size_t from = lead + 1; from < text.length; from = *offset + lead + 1) {
        const char *backslash = memchr(text.data + from, '\\', text.length - from);
        if (!backslash)
            return false;
        *offset = (size_t)(backslash - text.data) - lead;
        Span rest = {text.data + *offset, text.length - *offset};
        if (!hl7_is_usual_header(rest))
            continue;
        Span date = hl7_field(rest, HL7_USUAL_DELIMITERS, DATE_FIELD);
        if (date.length && g_ascii_isdigit(date.data[0]))
            return true;
    }
    return false;
}

Hl7Delimiters hl7_delimiters(Span message)
{
    if (!hl7_is_header(message))
        return HL7_USUAL_DELIMITERS;

    char field = message.data[HL7_NAME_LENGTH];
    char declared[] = {HL7_NO_DELIMITER, HL7_NO_DELIMITER, HL7_NO_DELIMITER, HL7_NO_DELIMITER};
    size_t count = 0;
    for (size_t i = HL7_NAME_LENGTH + 1; i < message.length && count < sizeof declared; i++) {
        char byte = message.data[i];
        if (byte == field || byte == '\r')
            break;
        /* Text pasted from a PDF has U+02DC for the tilde. It holds a place but splits nothing. */
        bool continues_character = ((unsigned char)byte & 0xC0) == 0x80;
        if (hl7_is_separator(byte))
            declared[count] = byte;
        if (!continues_character)
            count++;
    }
    return (Hl7Delimiters){field, declared[0], declared[1], declared[2], declared[3]};
}

bool hl7_next_segment(Span *rest, Span *segment)
{
    do
        *segment = take_part(rest, '\r');
    while (!segment->length && rest->length);
    return segment->length > 0;
}

bool hl7_segment_is(Span segment, const char *name)
{
    size_t length = strlen(name);
    return span_starts_with(segment, name) &&
           (segment.length == length || hl7_is_separator(segment.data[length]));
}

Span hl7_find_segment(Span message, const char *name)
{
    Span segment;
    while (hl7_next_segment(&message, &segment))
        if (hl7_segment_is(segment, name))
            return segment;
    return nothing;
}

Span hl7_field(Span segment, Hl7Delimiters delimiters, unsigned number)
{
    if (number == 0 || !hl7_is_header(segment))
        return nth_part(segment, delimiters.field, number + 1);
    if (number == 1)
        return (Span){segment.data + HL7_NAME_LENGTH, 1};
    return nth_part(segment, delimiters.field, number);
}

Span hl7_repeat(Span field, Hl7Delimiters delimiters, unsigned number)
{
    return nth_part(field, delimiters.repeat, number);
}

Span hl7_component(Span repeat, Hl7Delimiters delimiters, unsigned number)
{
    return nth_part(hl7_repeat(repeat, delimiters, 1), delimiters.component, number);
}

Span hl7_subcomponent(Span component, Hl7Delimiters delimiters, unsigned number)
{
    return nth_part(component, delimiters.subcomponent, number);
}

void hl7_name_place(Span message, size_t offset, GString *out)
{
    char separator = hl7_delimiters(message).field;
    size_t segment_number = 1;
    size_t segment_start = 0;
    size_t separators = 0;
    for (size_t i = 0; i < MIN(offset, message.length); i++) {
        if (message.data[i] == separator) {
            separators++;
        } else if (message.data[i] == '\r') {
            segment_number++;
            segment_start = i + 1;
            separators = 0;
        }
    }

    /* A line with no name starts with content, which must stay out of the log. */
    Span segment = {message.data + segment_start, message.length - segment_start};
    if (separators && hl7_starts_with_name(segment) && segment.data[HL7_NAME_LENGTH] == separator)
        g_string_append_printf(out, "%.3s-%zu", segment.data, separators + hl7_is_header(segment));
    else
        g_string_append_printf(out, "segment %zu", segment_number);
}
