#include "format/cutting.h"

#include "format/gathering.h"

typedef struct {
    Reader reader;
    Cut *cut;
    size_t max_message_size;
    Cursor at;
    Input input;
} CuttingReader;

Reader *cutting_open(const Format *format, Cut *cut, int fd, Position from,
                     const ReadOptions *options)
{
    CuttingReader *self = g_new(CuttingReader, 1);
    self->reader.format = format;
    self->cut = cut;
    self->max_message_size = options->max_message_size;
    self->at = cursor_at(from);
    input_init(&self->input, fd, options);
    return &self->reader;
}

void cutting_close(Reader *reader)
{
    g_free(reader);
}

bool cutting_next(Reader *reader, Message **message, GError **error)
{
    CuttingReader *self = (CuttingReader *)reader;
    Gathering gathering = {g_string_new(NULL), self->max_message_size, 0};
    Position start = cursor_position(self->at);
    bool found = self->cut(&self->input, &self->at, gathering_sink(&gathering));
    *message = NULL;
    if (!found || self->input.failure) {
        string_free(gathering.text);
        return input_check(&self->input, error);
    }
    *message = gathering_finish(&gathering, reader->format);
    (*message)->start = start;
    (*message)->end = cursor_position(self->at);
    return true;
}

bool cutting_copy(Cut *cut, int fd, Position start, Sink out, GError **error)
{
    Input input;
    input_init(&input, fd, &(ReadOptions){0});
    Cursor at = cursor_at(start);
    bool found = cut(&input, &at, out);
    return input_check(&input, error) &&
           (found || fail(error, "the message is no longer in its file"));
}

bool cutting_write_rejected(const Rejection *rejection, Sink out, GError **error)
{
    const Message *message = rejection->message;
    if (message->oversize)
        return message->format->copy(rejection->source, message->start, out, error);
    sink_write(out, span_of_string(message->text));
    return true;
}

void cutting_name_line(Span text, size_t offset, GString *out)
{
    g_string_append_printf(out, "line %zu", text_line_at(text, offset));
}

Cursor cutting_skip_blanks(Input *input, Cursor at)
{
    while (text_is_blank(input_unit(input, at)))
        at = cursor_plus(at, 1);
    return at;
}

Survey cutting_survey_text(int fd, const ReadOptions *options, GError **why)
{
    Input input;
    input_init(&input, fd, options);
    Cursor at = cursor_at(0);
    input_take_mark(&input, &at);
    Span head = input_peek(&input, at, 2);
    bool is_wide = memchr(head.data, '\0', head.length);
    bool is_blank = input_unit(&input, cutting_skip_blanks(&input, at)) == INPUT_END;
    if (!input_check(&input, why))
        return SURVEY_UNREADABLE;
    if (is_wide) {
        fail(why, "it is UTF-32, UTF-16 without a byte order mark, or not text; save it in UTF-8");
        return SURVEY_UNREADABLE;
    }
    if (is_blank) {
        fail(why, "it is empty, or holds only blanks; remove it");
        return SURVEY_NO_MESSAGE;
    }
    return SURVEY_PLAIN;
}
