/* Gives the messages of an HL7 file one by one. */
#include "format/gathering.h"
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "format/hl7_lines.h"
#include "util/buffer.h"

#include <inttypes.h>

enum {
    USUAL_MESSAGE_SIZE = 2000,
    MAX_COUNT_WARNINGS = 10,
};

typedef struct {
    Reader reader;
    ReadOptions options;
    Cursor at;
    GString *scratch;
    bool batch_is_counted; /* false in a batch that began before the reader did */
    uint64_t batch_count;
    unsigned count_warnings;
    bool told_of_acks;
    Input input;
} Hl7Reader;

Reader *hl7_open(int fd, Position from, const ReadOptions *options)
{
    Hl7Reader *self = g_new(Hl7Reader, 1);
    memset(self, 0, offsetof(Hl7Reader, input));
    self->reader.format = &hl7_format;
    self->options = *options;
    self->at = cursor_at(from);
    self->scratch = g_string_new(NULL);
    self->batch_is_counted = from == 0;
    input_init(&self->input, fd, options);
    return &self->reader;
}

void hl7_close(Reader *reader)
{
    Hl7Reader *self = (Hl7Reader *)reader;
    string_free(self->scratch);
    g_free(self);
}

static void check_batch_count(Hl7Reader *self, Line trailer)
{
    Span head = hl7_line_head(&self->input, trailer.text);
    if (!self->batch_is_counted || head.length <= HL7_NAME_LENGTH)
        return;
    g_autofree char *count = span_dup(head);
    const char *digits = count + HL7_NAME_LENGTH + 1;
    uint64_t stated = g_ascii_strtoull(digits, NULL, 10);
    if (!g_ascii_isdigit(*digits) || stated == self->batch_count ||
        self->count_warnings == MAX_COUNT_WARNINGS)
        return;
    self->count_warnings++;
    log_line(self->options.log,
             "%s: BTS-1 gives a message count of %" PRIu64 ", but the batch holds %" PRIu64
             "; check that the export is whole",
             self->options.file_name, stated, self->batch_count);
}

/* Passes titles and the envelope, up to a message or the end of the file. */
static Line find_message(Hl7Reader *self)
{
    Line line = hl7_next_line(&self->input, self->at);
    while (!hl7_line_starts_message(line) && line.kind != LINE_END_OF_FILE) {
        if (line.kind == LINE_BTS)
            check_batch_count(self, line);
        if (line.kind != LINE_TEXT) {
            self->batch_is_counted = true;
            self->batch_count = 0;
        }
        line = hl7_line_after(&self->input, line.text);
    }
    return line;
}

/* Sent as one, two messages would give one patient the other's vaccinations. */
static char *find_structure_fault(Span text, Line first)
{
    size_t offset;
    if (hl7_find_buried_header(text, &offset)) {
        g_autoptr(GString) place = g_string_new(NULL);
        hl7_name_place(text, offset, place);
        return g_strdup_printf("%.3s starts inside %s, as when files are joined without a line "
                               "end; put it at the start of a line",
                               text.data + offset, place->str);
    }
    if (first.kind != LINE_MSH)
        return g_strdup("these segments have no MSH above them; add one, or remove them");
    return NULL;
}

static Message *read_message(Hl7Reader *self, Line first)
{
    Gathering gathering = {g_string_sized_new(USUAL_MESSAGE_SIZE), self->options.max_message_size,
                           0};
    Cursor end = hl7_copy_message(&self->input, first, gathering_sink(&gathering));

    Message *message = gathering_finish(&gathering, &hl7_format);
    /* A start of 0 tells hl7_write_rejected() that no message stands above these segments. */
    message->start = first.kind != LINE_MSH && !self->at.offset ? 0 : cursor_position(first.text);
    message->end = cursor_position(end);
    if (!message->oversize)
        message->fault = find_structure_fault(span_of_string(message->text), first);
    hl7_label(message, hl7_decode(message, first.text.mark, self->options.charset, self->scratch));
    buffer_recycle(&self->scratch);

    self->at = end;
    self->batch_count += first.kind == LINE_MSH;
    return message;
}

/* An ACK that may hide another message is rejected instead. */
static bool is_skipped(const Message *message)
{
    size_t offset;
    return strcmp(message->type, "ACK") == 0 &&
           !hl7_find_buried_header(span_of_string(message->text), &offset);
}

bool hl7_next(Reader *reader, Message **message, GError **error)
{
    Hl7Reader *self = (Hl7Reader *)reader;
    *message = NULL;
    for (;;) {
        Line first = find_message(self);
        if (first.kind == LINE_END_OF_FILE) {
            self->at = first.text;
            return input_check(&self->input, error);
        }
        g_autoptr(Message) found = read_message(self, first);
        if (!input_check(&self->input, error))
            return false;
        if (!is_skipped(found)) {
            *message = g_steal_pointer(&found);
            return true;
        }
        if (!self->told_of_acks)
            log_line(self->options.log, "%s: skipping ACK messages, which are never sent",
                     self->options.file_name);
        self->told_of_acks = true;
    }
}

bool hl7_copy(int fd, Position start, Sink out, GError **error)
{
    g_autoptr(Reader) reader = hl7_open(fd, start, &(ReadOptions){0});
    Hl7Reader *self = (Hl7Reader *)reader;
    Line first = find_message(self);
    if (first.kind == LINE_END_OF_FILE)
        return input_check(&self->input, error) &&
               fail(error, "the message is no longer in its file");
    hl7_copy_message(&self->input, first, out);
    return input_check(&self->input, error);
}
