#include "transform/draft.h"

#include "transform/syntax.h"

#define MEGABYTE ((size_t)1024 * 1024)
#define USUAL_SEGMENT_COUNT 32
#define USUAL_SEGMENT_SIZE 500
#define STORE_BLOCK_SIZE 4096

void draft_open(Draft *draft, Span text)
{
    *draft = (Draft){
        .segments = g_array_sized_new(false, false, sizeof(Span), USUAL_SEGMENT_COUNT),
        .delimiters = hl7_delimiters(text),
        .scratch = g_string_sized_new(USUAL_SEGMENT_SIZE),
        .max_size = text.length + DRAFT_MAX_GROWTH_MB * MEGABYTE,
        .store = g_string_chunk_new(STORE_BLOCK_SIZE),
    };
    for (Span segment; hl7_next_segment(&text, &segment); draft->size += segment.length)
        g_array_append_val(draft->segments, segment);
}

void draft_clear(Draft *draft)
{
    g_clear_pointer(&draft->segments, g_array_unref);
    g_clear_pointer(&draft->scratch, string_free);
    g_clear_pointer(&draft->store, g_string_chunk_free);
}

GString *draft_text(const Draft *draft)
{
    GString *text = g_string_sized_new(draft->size + draft->segments->len);
    char *end = text->str;
    for (size_t i = 0; i < draft->segments->len; i++) {
        Span segment = draft_segment(draft, i);
        if (segment.length) {
            end = mempcpy(end, segment.data, segment.length);
            *end++ = '\r';
        }
    }
    return g_string_set_size(text, (size_t)(end - text->str));
}

bool draft_next(const Draft *draft, Range *rest, const char *name, size_t *index)
{
    while (rest->start < rest->end) {
        *index = rest->start++;
        if (draft_segment_is(draft, *index, name))
            return true;
    }
    return false;
}

Span draft_find(const Draft *draft, Range within, const char *name)
{
    size_t index;
    return draft_next(draft, &within, name, &index) ? draft_segment(draft, index) : span_of(NULL);
}

Span draft_component(const Draft *draft, Span segment, unsigned field, unsigned component)
{
    return hl7_component(hl7_field(segment, draft->delimiters, field), draft->delimiters,
                         component);
}

bool draft_has_room(Draft *draft, size_t more)
{
    if (draft->size + more > draft->max_size)
        draft->trouble = "makes the message grow by more than " G_STRINGIFY(
            DRAFT_MAX_GROWTH_MB) " MB; correct the rule";
    return !draft->trouble;
}

Span draft_keep(Draft *draft, Span text)
{
    draft->stored += text.length;
    return (Span){g_string_chunk_insert_len(draft->store, text.data, (gssize)text.length),
                  text.length};
}

void draft_replace(Draft *draft, size_t index, Span segment)
{
    Span *old = &g_array_index(draft->segments, Span, index);
    if (span_equal(*old, segment) ||
        !draft_has_room(draft, segment.length - MIN(old->length, segment.length)))
        return;
    draft->size = draft->size - old->length + segment.length;
    *old = draft_keep(draft, segment);
}

void draft_splice(Draft *draft, size_t index, Span part, Span text)
{
    Span old = draft_segment(draft, index);
    size_t before = (size_t)(part.data - old.data);
    GString *segment = g_string_truncate(draft->scratch, 0);
    string_append_span(segment, (Span){old.data, before});
    string_append_span(segment, text);
    string_append_span(segment, span_from(old, before + part.length));
    draft_replace(draft, index, span_of_string(segment));
}

void draft_insert(Draft *draft, const GArray *additions)
{
    size_t unmoved = draft->segments->len;
    g_array_set_size(draft->segments, draft->segments->len + additions->len);
    Span *segments = &g_array_index(draft->segments, Span, 0);
    for (size_t left = additions->len; left; left--) {
        Addition addition = g_array_index(additions, Addition, left - 1);
        memmove(&segments[addition.before + left], &segments[addition.before],
                (unmoved - addition.before) * sizeof *segments);
        segments[addition.before + left - 1] = addition.segment;
        draft->size += addition.segment.length;
        unmoved = addition.before;
    }
    draft_has_room(draft, 0);
}

void draft_remove(Draft *draft, Range range)
{
    for (size_t i = range.start; i < range.end; i++)
        draft_replace(draft, i, span_of(NULL));
}

static void renew_store(Draft *draft)
{
    GStringChunk *old = draft->store;
    draft->store = g_string_chunk_new(STORE_BLOCK_SIZE);
    draft->stored = 0;
    for (size_t i = 0; i < draft->segments->len; i++)
        g_array_index(draft->segments, Span, i) = draft_keep(draft, draft_segment(draft, i));
    g_string_chunk_free(old);
}

void draft_compact(Draft *draft)
{
    unsigned count = 0;
    for (size_t i = 0; i < draft->segments->len; i++)
        if (draft_segment(draft, i).length)
            g_array_index(draft->segments, Span, count++) = draft_segment(draft, i);
    if (count < draft->segments->len)
        g_array_set_size(draft->segments, count);
    if (draft->stored > 2 * draft->size + MEGABYTE)
        renew_store(draft);
}

void draft_write_delimiter(Draft *draft, GString *out, char delimiter, size_t count)
{
    if (count && delimiter == HL7_NO_DELIMITER)
        draft->trouble = "needs a delimiter that MSH-2 does not declare; give MSH-2 all four";
    while (count--)
        g_string_append_c(out, delimiter);
}

void draft_write_escape(Draft *draft, GString *out, const char *code)
{
    draft_write_delimiter(draft, out, draft->delimiters.escape, 1);
    g_string_append(out, code);
    draft_write_delimiter(draft, out, draft->delimiters.escape, 1);
}

static void write_ascii(Draft *draft, GString *out, char byte, Wording wording)
{
    static const char usual[] = "|^~\\&";
    static const char *const codes[] = {"F", "S", "R", "E", "T"};
    Hl7Delimiters declared = draft->delimiters;
    const char own[] = {declared.field,  declared.component,    declared.repeat,
                        declared.escape, declared.subcomponent, '\0'};

    const char *meant = strchr(wording == WORDING_ONE_FIELD ? &usual[1] : usual, byte);
    const char *clash = strchr(own, byte);
    if (wording != WORDING_VERBATIM && meant && own[meant - usual] != HL7_NO_DELIMITER)
        g_string_append_c(out, own[meant - usual]);
    else if (wording != WORDING_VERBATIM && clash)
        draft_write_escape(draft, out, codes[clash - own]);
    else
        g_string_append_c(out, byte);
}

/* Returns how many bytes of `text` it has taken. */
static size_t write_character(Draft *draft, GString *out, Span text, Wording wording)
{
    gunichar character = g_utf8_get_char_validated(text.data, (gssize)text.length);
    if (!g_unichar_validate(character) || (character < ' ' && character != '\t')) {
        char code[sizeof "Xnn"];
        g_snprintf(code, sizeof code, "X%02X", (unsigned char)text.data[0]);
        draft_write_escape(draft, out, code);
        return 1;
    }
    if (character < 0x80)
        write_ascii(draft, out, (char)character, wording);
    else
        g_string_append_unichar(out, character);
    return (size_t)g_unichar_to_utf8(character, NULL);
}

static bool fits_as_it_is(const Draft *draft, Span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!g_ascii_isprint(text.data[i]) || text.data[i] == '|')
            return false;
    return memcmp(&draft->delimiters, &HL7_USUAL_DELIMITERS, sizeof draft->delimiters) == 0;
}

Span draft_adopt(Draft *draft, Span text, Wording wording)
{
    if (fits_as_it_is(draft, text))
        return text;
    GString *out = g_string_truncate(draft->scratch, 0);
    while (text.length)
        text = span_from(text, write_character(draft, out, text, wording));
    return draft_keep(draft, span_of_string(out));
}
