/* Gives the messages of an EDIFACT file one by one, each in an interchange of its own. Segments
 * that belong to no message, and an empty envelope, come as messages with a fault. */
#include "format/edifact_format.h"
#include "format/gathering.h"

/* From its lowest bit, a Position holds the mark (2 bits); whether the place is in a sound
 * interchange, under just the headers that open it (1); how many bytes back the interchange starts
 * (26, all set if it is further); and the offset (35). With that one bit set, a reader needs to see
 * only the headers. Without it, it goes through the interchange again. */
#define POSITION_IS_PLAIN 4
#define DISTANCE_SHIFT 3
#define FAR ((UINT64_C(1) << 26) - 1)
#define OFFSET_SHIFT 29

/* In bytes. Every message repeats its headers, so endless blanks after one are cut. */
#define MAX_KEPT_BLANKS 256

typedef struct {
    const Bracket *bracket;
    bool is_open;
    uint64_t start;
    GString *header;  /* as in the file */
    GString *content; /* of UNB or UNG */
    GString *trailer; /* as each message gets it */
    char *fault;
} Envelope;

/* A message, or what stands in the place of one. */
typedef struct {
    Segment first;
    Segment last;
    uint64_t count;
} Piece;

typedef struct {
    Reader reader;
    size_t max_message_size;
    Position resume_at; /* until the first message is asked for */
    Segment next;       /* between interchanges, only its start counts */
    Notation notation;
    Envelope interchange;
    Envelope group;
    uint64_t headers_end; /* of the interchange's own */
    bool has_left_first_group;
    GString *unh;
    GString *scratch;
    Input input;
} EdifactReader;

static Segment after(EdifactReader *self, Segment segment)
{
    return edifact_segment(&self->input, segment.end, &self->notation);
}

static bool ends(const Bracket *bracket, SegmentKind kind)
{
    if (kind == SEGMENT_UNG || kind == SEGMENT_UNE)
        return bracket != &edifact_interchange;
    if (kind == SEGMENT_UNH)
        return bracket == &edifact_message;
    return kind != SEGMENT_UNT && kind != SEGMENT_OTHER;
}

static Piece take_piece(EdifactReader *self, Segment *at)
{
    Piece piece = {.first = *at};
    do {
        piece.last = *at;
        piece.count++;
        *at = after(self, *at);
    } while (!ends(&edifact_message, at->kind) &&
             !(piece.first.kind == SEGMENT_UNH && piece.last.kind == SEGMENT_UNT));
    return piece;
}

static void keep(EdifactReader *self, Segment segment, GString *out)
{
    uint64_t end = MIN(segment.end.offset, segment.terminator.offset + MAX_KEPT_BLANKS);
    input_copy(&self->input, segment.start, end, sink_of_string(out));
}

static void make_trailer(EdifactReader *self, Envelope *envelope, uint64_t count)
{
    GString *out = g_string_truncate(envelope->trailer, 0);
    edifact_write_trailer(envelope->bracket, &self->notation, span_of_string(envelope->content),
                          count, out);
    g_string_append_c(out, (char)self->notation.terminator);
    g_string_append(out, edifact_line_end(&self->notation, span_of_string(envelope->header)));
}

static char *say_unclosed(const Bracket *bracket)
{
    return g_strdup_printf("the %s does not end with %s; check that it is whole", bracket->noun,
                           edifact_name(bracket->trailer));
}

/* A wrong trailer must stay wrong around a single message, so that a rejected one stays faulty. */
static void judge_trailer(EdifactReader *self, Envelope *envelope, Segment trailer, uint64_t count,
                          bool is_shared)
{
    Span content = edifact_content(&self->input, trailer, self->scratch);
    if (!envelope->fault)
        envelope->fault = edifact_check_trailer(envelope->bracket, &self->notation,
                                                span_of_string(envelope->content), content, count);
    g_autofree char *stated = edifact_value(&self->notation, content, 1, 1);
    if (is_shared && (!envelope->fault || g_ascii_strtoull(stated, NULL, 10) == 1))
        make_trailer(self, envelope, envelope->fault ? 0 : 1);
    else
        keep(self, trailer, envelope->trailer);
}

/* Looks ahead to the trailer, which counts the groups, and the messages outside any. */
static void size_up(EdifactReader *self, Envelope *envelope)
{
    uint64_t count = 0;
    uint64_t pieces = 0;
    bool in_group = false;
    Segment at = self->next;
    while (!ends(envelope->bracket, at.kind)) {
        if (at.kind == SEGMENT_UNG || (at.kind == SEGMENT_UNE && in_group)) {
            in_group = at.kind == SEGMENT_UNG;
            count += in_group;
            at = after(self, at);
            pieces += in_group && ends(&edifact_group, at.kind);
        } else {
            count += at.kind == SEGMENT_UNH && !in_group;
            pieces++;
            take_piece(self, &at);
        }
    }
    if (at.kind == envelope->bracket->trailer)
        judge_trailer(self, envelope, at, count, pieces > 1);
    else if (!envelope->fault)
        envelope->fault = say_unclosed(envelope->bracket);
}

static void enter(EdifactReader *self, Envelope *envelope, Segment header)
{
    envelope->is_open = true;
    keep(self, header, envelope->header);
    edifact_content(&self->input, header, envelope->content);
    self->next = after(self, header);
}

static void enter_interchange(EdifactReader *self, Cursor at)
{
    Opening opening = edifact_opening(&self->input, at);
    Envelope *interchange = &self->interchange;
    self->notation = opening.notation;
    self->headers_end = opening.unb.end.offset;
    self->has_left_first_group = false;
    interchange->start = at.offset;
    keep(self, opening.una, interchange->header);
    enter(self, interchange, opening.unb);
    if (opening.has_bad_advice)
        interchange->fault = g_strdup("UNA is not followed by six usable characters, as in "
                                      "\"UNA:+.? '\"; correct or remove it");
    else if (opening.unb.kind == SEGMENT_NONE)
        interchange->fault = g_strdup("these segments have no UNB above them; add one");
}

static void empty(Envelope *envelope)
{
    envelope->is_open = false;
    g_string_truncate(envelope->header, 0);
    g_string_truncate(envelope->trailer, 0);
    g_clear_pointer(&envelope->fault, g_free);
}

static void leave_if_ended(EdifactReader *self, Envelope *envelope)
{
    if (!envelope->is_open || !ends(envelope->bracket, self->next.kind))
        return;
    empty(envelope);
    self->has_left_first_group = true;
    if (self->next.kind == envelope->bracket->trailer)
        self->next = after(self, self->next);
}

static void leave_what_ended(EdifactReader *self)
{
    leave_if_ended(self, &self->group);
    leave_if_ended(self, &self->interchange);
}

static Position position_of(const EdifactReader *self)
{
    Cursor at = self->next.start;
    Position position = at.offset << OFFSET_SHIFT | at.mark;
    if (!self->interchange.is_open)
        return position;
    uint64_t distance = MIN(at.offset - self->interchange.start, FAR);
    bool is_plain = distance < FAR && !self->interchange.fault && !self->group.fault &&
                    !self->has_left_first_group;
    return position | distance << DISTANCE_SHIFT | (is_plain ? POSITION_IS_PLAIN : 0);
}

/* Takes the next piece, and leaves its envelopes open. Returns false at the end of the file. */
static bool find_piece(EdifactReader *self, Piece *piece, Position *start)
{
    if (!self->interchange.is_open)
        self->next.start = edifact_skip_to_interchange(&self->input, self->next.start);
    *start = position_of(self);
    if (!self->interchange.is_open) {
        if (input_unit(&self->input, self->next.start) == INPUT_END)
            return false;
        enter_interchange(self, self->next.start);
        size_up(self, &self->interchange);
    }
    if (!self->group.is_open && self->next.kind == SEGMENT_UNG) {
        self->has_left_first_group |= self->next.start.offset != self->headers_end;
        enter(self, &self->group, self->next);
        size_up(self, &self->group);
    }
    const Bracket *innermost = self->group.is_open ? &edifact_group : &edifact_interchange;
    *piece = ends(innermost, self->next.kind) ? (Piece){0} : take_piece(self, &self->next);
    return true;
}

static void resume(EdifactReader *self)
{
    Position position = self->resume_at;
    self->resume_at = 0;
    Cursor at = {position >> OFFSET_SHIFT, (Mark)(position & POSITION_MARK_MASK)};
    uint64_t distance = position >> DISTANCE_SHIFT & FAR;
    self->next.start = distance == FAR ? (Cursor){0} : (Cursor){at.offset - distance, at.mark};
    if (position & POSITION_IS_PLAIN) {
        enter_interchange(self, self->next.start);
        make_trailer(self, &self->interchange, 1);
        if (self->next.kind == SEGMENT_UNG) {
            enter(self, &self->group, self->next);
            make_trailer(self, &self->group, 1);
        }
        self->next = edifact_segment(&self->input, at, &self->notation);
        return;
    }
    Piece piece;
    while (self->next.start.offset < at.offset && find_piece(self, &piece, &position))
        leave_what_ended(self);
}

static bool take_next(EdifactReader *self, Piece *piece, Position *start, Sink out)
{
    if (self->resume_at)
        resume(self);
    if (!find_piece(self, piece, start))
        return false;
    sink_write(out, span_of_string(self->interchange.header));
    sink_write(out, span_of_string(self->group.header));
    input_copy(&self->input, piece->first.start, piece->last.end.offset, out);
    sink_write(out, span_of_string(self->group.trailer));
    sink_write(out, span_of_string(self->interchange.trailer));
    return true;
}

static char *find_own_fault(EdifactReader *self, Piece piece)
{
    if (!piece.count)
        return g_strdup("this envelope holds no message");
    if (piece.first.kind != SEGMENT_UNH)
        return g_strdup("these segments have no UNH above them; add one, or remove them");
    if (piece.last.kind != SEGMENT_UNT)
        return say_unclosed(&edifact_message);
    return edifact_check_trailer(&edifact_message, &self->notation, span_of_string(self->unh),
                                 edifact_content(&self->input, piece.last, self->scratch),
                                 piece.count);
}

static void judge(EdifactReader *self, Piece piece, Message *message)
{
    g_string_truncate(self->unh, 0);
    if (piece.first.kind == SEGMENT_UNH)
        edifact_content(&self->input, piece.first, self->unh);
    if (!message->fault)
        message->fault =
            g_strdup(self->interchange.fault ? self->interchange.fault : self->group.fault);
    if (!message->fault)
        message->fault = find_own_fault(self, piece);
    edifact_decode(message, &self->notation, span_of_string(self->interchange.content),
                   cursor_at(message->start).mark);
    edifact_label(message, &self->notation, span_of_string(self->unh));
}

bool edifact_next(Reader *reader, Message **message, GError **error)
{
    EdifactReader *self = (EdifactReader *)reader;
    Gathering gathering = {g_string_new(NULL), self->max_message_size, 0};
    Piece piece;
    Position start;
    bool is_found = take_next(self, &piece, &start, gathering_sink(&gathering));
    g_autoptr(Message) found = gathering_finish(&gathering, &edifact_format);
    if (is_found) {
        found->start = start;
        judge(self, piece, found);
        leave_what_ended(self);
        found->end = position_of(self);
    }
    *message = is_found && !self->input.failure ? g_steal_pointer(&found) : NULL;
    return input_check(&self->input, error);
}

static Envelope envelope_new(const Bracket *bracket)
{
    return (Envelope){.bracket = bracket,
                      .header = g_string_new(NULL),
                      .content = g_string_new(NULL),
                      .trailer = g_string_new(NULL)};
}

static void envelope_clear(Envelope *envelope)
{
    string_free(envelope->header);
    string_free(envelope->content);
    string_free(envelope->trailer);
    g_free(envelope->fault);
}

Reader *edifact_open(int fd, Position from, const ReadOptions *options)
{
    EdifactReader *self = g_new(EdifactReader, 1);
    memset(self, 0, offsetof(EdifactReader, input));
    self->reader.format = &edifact_format;
    self->max_message_size = options->max_message_size;
    self->resume_at = from;
    self->interchange = envelope_new(&edifact_interchange);
    self->group = envelope_new(&edifact_group);
    self->unh = g_string_new(NULL);
    self->scratch = g_string_new(NULL);
    input_init(&self->input, fd, options);
    return &self->reader;
}

void edifact_close(Reader *reader)
{
    EdifactReader *self = (EdifactReader *)reader;
    envelope_clear(&self->interchange);
    envelope_clear(&self->group);
    string_free(self->unh);
    string_free(self->scratch);
    g_free(self);
}

bool edifact_copy(int fd, Position start, Sink out, GError **error)
{
    g_autoptr(Reader) reader = edifact_open(fd, start, &(ReadOptions){0});
    EdifactReader *self = (EdifactReader *)reader;
    bool found = take_next(self, &(Piece){0}, &start, out);
    return input_check(&self->input, error) &&
           (found || fail(error, "the message is no longer in its file"));
}
