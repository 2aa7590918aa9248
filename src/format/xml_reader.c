/* Cuts a file into the XML documents that stand end to end in it. */
#include "format/cutting.h"
#include "format/xml_cut.h"
#include "format/xml_format.h"

static bool starts_declaration(Span text)
{
    return text.length >= XML_DECLARATION_START && span_starts_with(text, "<?xml") &&
           text_is_blank(text.data[XML_DECLARATION_START - 1]);
}

Span xml_declared_encoding(Span text)
{
    if (!starts_declaration(text))
        return span_of(NULL);
    const char *end = memchr(text.data, '>', MIN(text.length, INPUT_MAX_PEEK));
    const char *at =
        end ? memmem(text.data, (size_t)(end - text.data), "encoding", strlen("encoding")) : NULL;
    if (!at)
        return span_of(NULL);
    at += strlen("encoding");
    at += strspn(at, " \t\r\n=");
    const char *close = *at == '"' || *at == '\'' ? memchr(at + 1, *at, (size_t)(end - at)) : NULL;
    return close ? (Span){at + 1, (size_t)(close - at - 1)} : span_of(NULL);
}

static bool is_at(Input *input, Cursor at, const char *text)
{
    return span_is(input_peek(input, at, strlen(text)), text);
}

static bool is_at_declaration(Input *input, Cursor at)
{
    return starts_declaration(input_peek(input, at, XML_DECLARATION_START));
}

/* Moves `*at` past the root element; if that is never closed, up to the next declaration. */
static XmlCut pass_root(Input *input, Cursor *at)
{
    XmlCutter cutter = {0};
    XmlCut cut = XML_CUT_MORE;
    while (cut == XML_CUT_MORE) {
        Span text = input_peek(input, *at, mark_is_utf16(at->mark) ? INPUT_MAX_PEEK : SIZE_MAX);
        if (!text.length)
            break;
        size_t used;
        cut = xml_cut(&cutter, text, &used);
        *at = cursor_plus(*at, used);
    }
    if (cut == XML_CUT_INTERRUPTED)
        at->offset -= cursor_plus((Cursor){0, at->mark}, XML_DECLARATION_START).offset;
    return cut;
}

/* The place after the next `text`, or else the end. */
static Cursor past(Input *input, Cursor at, const char *text)
{
    for (; input_unit(input, at) != INPUT_END; at = cursor_plus(at, 1))
        if (is_at(input, at, text))
            return cursor_plus(at, strlen(text));
    return at;
}

static bool is_at_boundary(Input *input, Cursor at)
{
    return input_unit(input, at) == INPUT_END || is_at_declaration(input, at) ||
           input_take_mark(input, &at);
}

/* Blanks after the root stay with it. So do comments and instructions, unless they lead up to a
 * root with no declaration. Anything else shows that the root was closed too early, so all up to
 * the next declaration stays too, and is rejected with it. */
static Cursor pass_epilogue(Input *input, Cursor root_end)
{
    Cursor after_blanks = cutting_skip_blanks(input, root_end);
    Cursor at = after_blanks;
    while (!is_at_boundary(input, at)) {
        if (is_at(input, at, "<!--")) {
            at = cutting_skip_blanks(input, past(input, cursor_plus(at, strlen("<!--")), "-->"));
        } else if (is_at(input, at, "<?")) {
            at = cutting_skip_blanks(input, past(input, at, "?>"));
        } else if (is_at(input, at, "<") && !is_at(input, at, "</")) {
            return after_blanks;
        } else {
            while (input_unit(input, at) != INPUT_END && !is_at_declaration(input, at))
                at = cursor_plus(at, 1);
        }
    }
    return at;
}

static void copy_document(Input *input, Cursor from, uint64_t to, Sink out)
{
    Span head = input_peek(input, from, INPUT_MAX_PEEK);
    Span name = from.mark == MARK_NONE ? span_of(NULL) : xml_declared_encoding(head);
    if (name.length && !span_is(name, "utf-8")) {
        Cursor start = cursor_plus(from, (size_t)(name.data - head.data));
        Cursor end = cursor_plus(start, name.length);
        if (end.offset < to) {
            input_copy(input, from, start.offset, out);
            sink_write(out, span_of("UTF-8"));
            from = end;
        }
    }
    input_copy(input, from, to, out);
}

bool xml_cut_file(Input *input, Cursor *at, Sink out)
{
    Cursor from = *at;
    Cursor first = cutting_skip_blanks(input, from);
    while (input_take_mark(input, &first)) {
        from = first;
        first = cutting_skip_blanks(input, from);
    }
    if (input_unit(input, first) == INPUT_END)
        return false;
    if (is_at_declaration(input, first))
        from = first;

    *at = first;
    if (pass_root(input, at) == XML_CUT_END)
        *at = pass_epilogue(input, *at);
    copy_document(input, from, at->offset, out);
    /* The next document may have come from another file, and declare another encoding. */
    if (at->mark == MARK_UTF8)
        at->mark = MARK_NONE;
    return true;
}
