/* Judges from its head and tail whether an HL7 file is ready. */
#include "format/hl7_format.h"
#include "format/hl7_lines.h"
#include "util/stamp.h"

#include <errno.h>

#define FIRST_TAIL_SIZE 2048

/* These can show an MSH among their markup, which must not be sent. */
static const char *name_document(Span head)
{
    static const struct {
        const char *start;
        const char *name;
    } documents[] = {
        {"{\\rtf", "an RTF document"},
        {"%PDF-", "a PDF document"},
        {"PK\3\4", "a ZIP archive or an office document"},
        {"\xD0\xCF\x11\xE0", "an office document"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(documents); i++)
        if (span_starts_with(head, documents[i].start))
            return documents[i].name;
    return NULL;
}

#define HOLDS(span, literal) (memmem((span).data, (span).length, literal, sizeof(literal) - 1))

/* Looks for MSH, FHS or BHS in wide characters. One byte order is the other, moved along. */
static const char *name_wide_text(Span head, Mark mark)
{
    if (HOLDS(head, "S\0\0\0H\0\0\0") || HOLDS(head, "H\0\0\0S\0\0\0"))
        return "UTF-32";
    if (!mark_is_utf16(mark) && (HOLDS(head, "M\0S\0H\0") || HOLDS(head, "\0H\0S\0")))
        return "UTF-16 without a byte order mark";
    return NULL;
}

/* The kind of the last line that counts, looking ever further back from the end. */
static LineKind find_last_line(Input *input, Line first, uint64_t size)
{
    for (uint64_t tail = FIRST_TAIL_SIZE;; tail *= 2) {
        Cursor from = first.text;
        /* An even step keeps to the units of UTF-16. */
        if (size > from.offset + tail)
            from.offset += (size - from.offset - tail) & ~UINT64_C(1);

        LineKind last = LINE_END_OF_FILE;
        for (Line line = hl7_line_after(input, from); line.kind != LINE_END_OF_FILE;
             line = hl7_line_after(input, line.text))
            last = line.kind;
        if (last != LINE_END_OF_FILE || from.offset == first.text.offset)
            return last;
    }
}

static bool envelope_is_closed(Input *input, Line header)
{
    Stamp stamp = {.size = input->size};
    if (stamp.size == UINT64_MAX && !stamp_fd(input->fd, &stamp)) {
        input->failure = errno;
        return false;
    }
    return find_last_line(input, header, stamp.size) == LINE_FTS;
}

static Survey hold(Survey survey, GError **why, const char *reason)
{
    fail(why, "%s", reason);
    return survey;
}

static Survey hold_as_unreadable(GError **why, const char *what)
{
    fail(why, "it is %s; save the messages as plain text in UTF-8", what);
    return SURVEY_UNREADABLE;
}

static void ignore(G_GNUC_UNUSED void *target, G_GNUC_UNUSED Span bytes)
{
}

/* Segments without an MSH end where the reader will end them. */
static Line line_past(Input *input, Line line)
{
    if (line.kind != LINE_SEGMENT)
        return hl7_line_after(input, line.text);
    return hl7_next_line(input, hl7_copy_message(input, line, (Sink){ignore, NULL}));
}

static Survey survey_input(Input *input, GError **why)
{
    const char *document = name_document(input_bytes(input, 0));
    if (document)
        return hold_as_unreadable(why, document);

    Line line = hl7_next_line(input, cursor_at(0));
    while (line.kind == LINE_TEXT)
        line = hl7_line_after(input, line.text);
    Line first = line;
    while (line.kind != LINE_MSH && line.kind != LINE_END_OF_FILE)
        line = line_past(input, line);

    bool has_envelope = first.kind == LINE_FHS;
    if (has_envelope && !envelope_is_closed(input, first))
        return hold(SURVEY_INCOMPLETE, why,
                    "it starts with FHS but does not end with FTS; if nothing is still writing it, "
                    "export it again");
    if (line.kind == LINE_MSH)
        return has_envelope ? SURVEY_COMPLETE : SURVEY_PLAIN;
    if (has_envelope)
        return hold(SURVEY_NO_MESSAGE, why, "it holds no message between FHS and FTS; remove it");

    const char *wide = name_wide_text(input_bytes(input, 0), line.text.mark);
    if (wide)
        return hold_as_unreadable(why, wide);
    return hold(SURVEY_NO_MESSAGE, why,
                "it holds no HL7 message, as no line starts with MSH; correct or remove it");
}

Survey hl7_survey(int fd, const ReadOptions *options, GError **why)
{
    Input input;
    input_init(&input, fd, options);
    g_autoptr(GError) reason = NULL;
    Survey survey = survey_input(&input, &reason);
    if (!input_check(&input, why))
        return SURVEY_UNREADABLE;
    if (reason)
        g_propagate_error(why, g_steal_pointer(&reason));
    return survey;
}
