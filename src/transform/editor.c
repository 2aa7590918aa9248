#include "transform/editor.h"

#include "transform/syntax.h"

#define MEGABYTE ((size_t)1024 * 1024)
#define USUAL_SEGMENT_COUNT 32
#define USUAL_SEGMENT_SIZE 500
#define STORE_BLOCK_SIZE 4096

void editor_open(Editor *editor, Span text)
{
    *editor = (Editor){
        .segments = g_array_sized_new(false, false, sizeof(Span), USUAL_SEGMENT_COUNT),
        .delimiters = hl7_delimiters(text),
        .scratch = g_string_sized_new(USUAL_SEGMENT_SIZE),
        .max_size = text.length + EDITOR_MAX_GROWTH_MB * MEGABYTE,
        .store = g_string_chunk_new(STORE_BLOCK_SIZE),
    };
    for (Span segment; hl7_next_segment(&text, &segment); editor->size += segment.length)
        g_array_append_val(editor->segments, segment);
}

void editor_clear(Editor *editor)
{
    g_clear_pointer(&editor->segments, g_array_unref);
    g_clear_pointer(&editor->scratch, string_free);
    g_clear_pointer(&editor->store, g_string_chunk_free);
}

GString *editor_text(const Editor *editor)
{
    GString *text = g_string_sized_new(editor->size + editor->segments->len);
    char *end = text->str;
    for (size_t i = 0; i < editor->segments->len; i++) {
        Span segment = editor_segment(editor, i);
        if (segment.length) {
            end = mempcpy(end, segment.data, segment.length);
            *end++ = '\r';
        }
    }
    return g_string_set_size(text, (size_t)(end - text->str));
}

bool editor_next(const Editor *editor, Range *rest, const char *name, size_t *index)
{
    while (rest->start < rest->end) {
        *index = rest->start++;
        if (editor_segment_is(editor, *index, name))
            return true;
    }
    return false;
}

Span editor_find(const Editor *editor, Range within, const char *name)
{
    size_t index;
    return editor_next(editor, &within, name, &index) ? editor_segment(editor, index)
                                                      : span_of(NULL);
}

Span editor_component(const Editor *editor, Span segment, unsigned field, unsigned component)
{
    return hl7_component(hl7_field(segment, editor->delimiters, field), editor->delimiters,
                         component);
}

bool editor_has_room(Editor *editor, size_t more)
{
    if (editor->size + more > editor->max_size)
        editor->trouble = "makes the message grow by more than " G_STRINGIFY(
            EDITOR_MAX_GROWTH_MB) " MB; correct the rule";
    return !editor->trouble;
}

Span editor_keep(Editor *editor, Span text)
{
    editor->stored += text.length;
    return (Span){g_string_chunk_insert_len(editor->store, text.data, (gssize)text.length),
                  text.length};
}

void editor_replace(Editor *editor, size_t index, Span segment)
{
    Span *old = &g_array_index(editor->segments, Span, index);
    if (span_equal(*old, segment) ||
        !editor_has_room(editor, segment.length - MIN(old->length, segment.length)))
        return;
    editor->size = editor->size - old->length + segment.length;
    *old = editor_keep(editor, segment);
}

void editor_splice(Editor *editor, size_t index, Span part, Span text)
{
    Span old = editor_segment(editor, index);
    size_t before = (size_t)(part.data - old.data);
    GString *segment = g_string_truncate(editor->scratch, 0);
    string_append_span(segment, (Span){old.data, before});
    string_append_span(segment, text);
    string_append_span(segment, span_from(old, before + part.length));
    editor_replace(editor, index, span_of_string(segment));
}

void editor_insert(Editor *editor, const GArray *additions)
{
    size_t unmoved = editor->segments->len;
    g_array_set_size(editor->segments, editor->segments->len + additions->len);
    Span *segments = &g_array_index(editor->segments, Span, 0);
    for (size_t left = additions->len; left; left--) {
        Addition addition = g_array_index(additions, Addition, left - 1);
        memmove(&segments[addition.before + left], &segments[addition.before],
                (unmoved - addition.before) * sizeof *segments);
        segments[addition.before + left - 1] = addition.segment;
        editor->size += addition.segment.length;
        unmoved = addition.before;
    }
    editor_has_room(editor, 0);
}

void editor_remove(Editor *editor, Range range)
{
    for (size_t i = range.start; i < range.end; i++)
        editor_replace(editor, i, span_of(NULL));
}

static void renew_store(Editor *editor)
{
    GStringChunk *old = editor->store;
    editor->store = g_string_chunk_new(STORE_BLOCK_SIZE);
    editor->stored = 0;
    for (size_t i = 0; i < editor->segments->len; i++)
        g_array_index(editor->segments, Span, i) = editor_keep(editor, editor_segment(editor, i));
    g_string_chunk_free(old);
}

void editor_compact(Editor *editor)
{
    unsigned count = 0;
    for (size_t i = 0; i < editor->segments->len; i++)
        if (editor_segment(editor, i).length)
            g_array_index(editor->segments, Span, count++) = editor_segment(editor, i);
    if (count < editor->segments->len)
        g_array_set_size(editor->segments, count);
    if (editor->stored > 2 * editor->size + MEGABYTE)
        renew_store(editor);
}

void editor_write_delimiter(Editor *editor, GString *out, char delimiter, size_t count)
{
    if (count && delimiter == HL7_NO_DELIMITER)
        editor->trouble = "needs a delimiter that MSH-2 does not declare; give MSH-2 all four";
    while (count--)
        g_string_append_c(out, delimiter);
}

void editor_write_escape(Editor *editor, GString *out, const char *code)
{
    editor_write_delimiter(editor, out, editor->delimiters.escape, 1);
    g_string_append(out, code);
    editor_write_delimiter(editor, out, editor->delimiters.escape, 1);
}

static void write_ascii(Editor *editor, GString *out, char byte, Wording wording)
{
    static const char usual[] = "|^~\\&";
    static const char *const codes[] = {"F", "S", "R", "E", "T"};
    Hl7Delimiters declared = editor->delimiters;
    const char own[] = {declared.field,  declared.component,    declared.repeat,
                        declared.escape, declared.subcomponent, '\0'};

    const char *meant = strchr(wording == WORDING_ONE_FIELD ? &usual[1] : usual, byte);
    const char *clash = strchr(own, byte);
    if (wording != WORDING_VERBATIM && meant && own[meant - usual] != HL7_NO_DELIMITER)
        g_string_append_c(out, own[meant - usual]);
    else if (wording != WORDING_VERBATIM && clash)
        editor_write_escape(editor, out, codes[clash - own]);
    else
        g_string_append_c(out, byte);
}

/* Returns how many bytes of `text` it has taken. */
static size_t write_character(Editor *editor, GString *out, Span text, Wording wording)
{
    gunichar character = g_utf8_get_char_validated(text.data, (gssize)text.length);
    if (!g_unichar_validate(character) || (character < ' ' && character != '\t')) {
        char code[sizeof "Xnn"];
        g_snprintf(code, sizeof code, "X%02X", (unsigned char)text.data[0]);
        editor_write_escape(editor, out, code);
        return 1;
    }
    if (character < 0x80)
        write_ascii(editor, out, (char)character, wording);
    else
        g_string_append_unichar(out, character);
    return (size_t)g_unichar_to_utf8(character, NULL);
}

static bool fits_as_it_is(const Editor *editor, Span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!g_ascii_isprint(text.data[i]) || text.data[i] == '|')
            return false;
    return memcmp(&editor->delimiters, &HL7_USUAL_DELIMITERS, sizeof editor->delimiters) == 0;
}

Span editor_adopt(Editor *editor, Span text, Wording wording)
{
    if (fits_as_it_is(editor, text))
        return text;
    GString *out = g_string_truncate(editor->scratch, 0);
    while (text.length)
        text = span_from(text, write_character(editor, out, text, wording));
    return editor_keep(editor, span_of_string(out));
}
