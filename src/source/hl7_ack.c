#include "source/hl7_ack.h"

#include "format/hl7.h"
#include "transport/answer.h"
#include "transport/mllp_frame.h"

#include <time.h>

enum {
    LONGEST_ECHO = 250, /* of a sender's field; HL7 allows 227 bytes at most for these */
    LONGEST_CAUSE = 1000,
    LAST_FIELD = 18, /* that an answer looks at */
};

/* What is to be said of each message. */
typedef struct {
    bool is_stored;
    bool is_accepted;
    const char *cause; /* may be NULL */
} Finding;

typedef struct {
    Span segment;
    Hl7Delimiters delimiters;
    Span fields[LAST_FIELD + 1]; /* by number, from 2 */
} Header;

/* Each kind of line end is looked for anew only once it is passed. */
typedef struct {
    const char *at;
    const char *end;
    const char *cr;
    const char *lf;
} Lines;

static const char *find(const Lines *lines, char byte)
{
    const char *found = memchr(lines->at, byte, (size_t)(lines->end - lines->at));
    return found ? found : lines->end;
}

static Lines lines_of(Span text)
{
    Lines lines = {.at = text.data, .end = text.data + text.length};
    lines.cr = find(&lines, '\r');
    lines.lf = find(&lines, '\n');
    return lines;
}

/* Without the line ends, blanks and byte order marks before it. */
static Span next_line(Lines *lines)
{
    while (lines->at < lines->end && !g_ascii_isgraph(*lines->at))
        lines->at++;
    if (lines->cr < lines->at)
        lines->cr = find(lines, '\r');
    if (lines->lf < lines->at)
        lines->lf = find(lines, '\n');
    const char *start = lines->at;
    lines->at = MIN(lines->cr, lines->lf);
    return (Span){start, (size_t)(lines->at - start)};
}

/* In one pass, since an answer needs most of the fields. */
static void read_header(Span segment, Header *header)
{
    header->segment = segment;
    header->delimiters = hl7_delimiters(segment);
    const char *at = segment.data + HL7_NAME_LENGTH, *end = segment.data + segment.length;
    for (unsigned number = 2; number <= LAST_FIELD; number++) {
        const char *start = at += at < end;
        while (at < end && *at != header->delimiters.field)
            at++;
        header->fields[number] = (Span){start, (size_t)(at - start)};
    }
}

/* Goes on to the next MSH, FHS or BHS. */
static bool next_header(Lines *lines, Header *header)
{
    for (Span line; (line = next_line(lines)).length > 0;) {
        char first = *line.data;
        if ((first == 'M' || first == 'F' || first == 'B') && hl7_is_header(line)) {
            read_header(line, header);
            return true;
        }
    }
    return false;
}

static Span field(const Header *header, unsigned number)
{
    return header->fields[number];
}

static bool is_message(const Header *header)
{
    return span_starts_with(header->segment, "MSH");
}

static bool is_ack(const Header *header)
{
    return span_is(span_trim(hl7_component(field(header, 9), header->delimiters, 1)), "ACK");
}

Hl7Tally hl7_tally(Span content)
{
    Hl7Tally tally = {0};
    Lines lines = lines_of(content);
    for (Header header; next_header(&lines, &header);) {
        tally.messages += is_message(&header);
        tally.acks += is_message(&header) && is_ack(&header);
    }
    return tally;
}

/* HL7's table 0155. */
typedef enum {
    ON_SUCCESS = 1,
    ON_ERROR = 2,
    UNSTATED = 4,
} Condition;

static unsigned condition_in(const Header *header, unsigned number)
{
    static const char *const codes[] = {"NE", "SU", "ER", "AL"};
    Span code = span_trim(field(header, number));
    for (unsigned i = 0; i < G_N_ELEMENTS(codes); i++)
        if (code.length == 2 && g_ascii_strncasecmp(code.data, codes[i], 2) == 0)
            return i;
    return UNSTATED;
}

typedef struct {
    bool commit;
    bool application;
} Wishes;

/* The original mode is the enhanced one with NE and AL. */
static Wishes wishes_of(const Header *header, Finding finding, AckStyle style)
{
    if (is_ack(header) || style == ACK_ALWAYS)
        return (Wishes){.application = !is_ack(header)};
    unsigned on_commit = condition_in(header, 15), on_application = condition_in(header, 16);
    if (on_application == UNSTATED)
        on_application = (on_commit & ON_SUCCESS ? 0 : ON_SUCCESS) | ON_ERROR;
    bool commit = on_commit & (finding.is_stored ? ON_SUCCESS : ON_ERROR);
    bool application = on_application & (finding.is_accepted ? ON_SUCCESS : ON_ERROR);
    /* What was not committed never reaches an application. */
    return (Wishes){commit, application && (finding.is_stored || !commit)};
}

/* An answer has the usual delimiters, whichever the message has. */
static void append_escaped(GString *out, char byte)
{
    static const char delimiters[] = "|^~\\&", names[] = "FSRET";
    const char *delimiter = byte ? strchr(delimiters, byte) : NULL;
    if (delimiter)
        g_string_append_printf(out, "\\%c\\", names[delimiter - delimiters]);
    else
        g_string_append_c(out, g_ascii_iscntrl(byte) ? ' ' : byte);
}

static void append_echo(GString *out, const Header *header, Span text)
{
    Hl7Delimiters theirs = header->delimiters;
    for (size_t i = 0; i < MIN(text.length, LONGEST_ECHO); i++) {
        char byte = text.data[i];
        if (g_ascii_isalnum(byte))
            g_string_append_c(out, byte);
        else if (byte == theirs.component)
            g_string_append_c(out, '^');
        else if (byte == theirs.repeat)
            g_string_append_c(out, '~');
        else if (byte == theirs.escape)
            g_string_append_c(out, '\\');
        else if (byte == theirs.subcomponent)
            g_string_append_c(out, '&');
        else
            append_escaped(out, byte);
    }
}

static void append_field(GString *out, const Header *header, unsigned number, const char *fallback)
{
    Span text = field(header, number);
    g_string_append_c(out, '|');
    append_echo(out, header, text.length > 0 ? text : span_of(fallback));
}

/* In ASCII, which every charset that the message may declare extends. */
static void append_cause(GString *out, const char *cause)
{
    g_autofree char *valid = g_utf8_make_valid(cause, (gssize)strnlen(cause, LONGEST_CAUSE));
    g_autofree char *ascii = g_str_to_ascii(valid, "C");
    for (const char *at = ascii; *at; at++)
        append_escaped(out, *at);
}

static const char *time_now(void)
{
    static _Thread_local time_t shown;
    static _Thread_local char text[32];
    time_t now = time(NULL);
    struct tm parts;
    if (now != shown && strftime(text, sizeof text, "%Y%m%d%H%M%S+0000", gmtime_r(&now, &parts)))
        shown = now;
    return text;
}

/* The microsecond, made unique. */
static void append_new_id(GString *out)
{
    static _Thread_local int64_t last;
    int64_t now = g_get_real_time();
    last = MAX(now, last + 1);
    char text[24];
    g_string_append_len(out, text, g_snprintf(text, sizeof text, "|%" G_GINT64_FORMAT, last));
}

/* Up to field 8, which MSH, FHS and BHS have in common. */
static void begin_header(GString *out, const Header *header)
{
    g_string_append_len(out, header->segment.data, HL7_NAME_LENGTH);
    g_string_append(out, "|^~\\&");
    append_field(out, header, 5, "");
    append_field(out, header, 6, "");
    append_field(out, header, 3, "");
    append_field(out, header, 4, "");
    g_string_append_c(out, '|');
    g_string_append(out, time_now());
    g_string_append_c(out, '|');
}

static void append_ack(GString *out, const Header *header, const char *code, const char *cause)
{
    Span version = field(header, 12);
    Span event = hl7_component(field(header, 9), header->delimiters, 2);
    bool has_structure =
        !span_is(version, "2.1") && !span_is(version, "2.2") && !span_is(version, "2.3");
    begin_header(out, header);
    g_string_append(out, event.length > 0 ? "|ACK^" : "|ACK");
    append_echo(out, header, event);
    g_string_append(out, event.length > 0 && has_structure ? "^ACK" : "");
    append_new_id(out);
    append_field(out, header, 11, "P");
    append_field(out, header, 12, "2.5.1");
    bool has_charset = field(header, 18).length > 0;
    if (has_charset || field(header, 15).length > 0 || field(header, 16).length > 0)
        g_string_append(out, "|||NE|NE");
    if (has_charset) {
        g_string_append_c(out, '|');
        append_field(out, header, 18, "");
    }
    g_string_append(out, "\rMSA|");
    g_string_append(out, code);
    append_field(out, header, 10, "");
    if (cause) {
        /* Older senders look in MSA-3, and newer ones in ERR-8. */
        g_string_append_c(out, '|');
        append_cause(out, cause);
        g_string_append(out, "\rERR|||207^Application internal error^HL70357|E||||");
        append_cause(out, cause);
    }
    g_string_append_c(out, '\r');
}

static void append_commit(GString *out, const Header *header, Finding finding)
{
    append_ack(out, header, finding.is_stored ? "CA" : "CR",
               finding.is_stored ? NULL : finding.cause);
}

static void append_verdict(GString *out, const Header *header, Finding finding)
{
    const char *refusal = finding.is_stored ? "AE" : "AR";
    append_ack(out, header, finding.is_accepted ? "AA" : refusal, finding.cause);
}

/* Frames what was appended since `start`, if there is any. */
static void end_frame(GString *out, size_t start, AckStyle style)
{
    if (style == ACK_ALWAYS || out->len == start)
        return;
    g_string_insert(out, (gssize)start, MLLP_START);
    g_string_append(out, MLLP_END);
}

/* A trailer with the count of what it closes. */
typedef struct {
    const char *name;
    bool is_open;
    unsigned count;
} Envelope;

static void close_envelope(GString *out, Envelope *envelope)
{
    if (envelope->is_open)
        g_string_append_printf(out, "%s|%u\r", envelope->name, envelope->count);
    *envelope = (Envelope){.name = envelope->name};
}

static void open_envelope(GString *out, Envelope *envelope, const Header *header)
{
    close_envelope(out, envelope);
    envelope->is_open = true;
    begin_header(out, header);
    g_string_append(out, "||");
    append_new_id(out);
    append_field(out, header, 11, "");
    g_string_append_c(out, '\r');
}

static void answer_several(Span content, Finding finding, AckStyle style, GString *out)
{
    Envelope file = {.name = "FTS"}, batch = {.name = "BTS"};
    size_t start = out->len, messages = 0, envelopes = 0;
    Lines lines = lines_of(content);
    for (Header header; messages < HL7_MOST_ACKS && next_header(&lines, &header);) {
        if (is_message(&header)) {
            Wishes wishes = wishes_of(&header, finding, style);
            if (wishes.application || wishes.commit)
                (wishes.application ? append_verdict : append_commit)(out, &header, finding);
            batch.count += wishes.application || wishes.commit;
            messages++;
        } else if (++envelopes > HL7_MOST_ACKS) {
            continue;
        } else if (span_starts_with(header.segment, "BHS")) {
            open_envelope(out, &batch, &header);
            file.count++;
        } else {
            close_envelope(out, &batch);
            open_envelope(out, &file, &header);
        }
    }
    close_envelope(out, &batch);
    close_envelope(out, &file);
    end_frame(out, start, style);
}

/* Appends the messages of a reply but its commit ACKs, which were for smm. Says whether one of them
 * is more than an ACK, such as the answer to a query. */
static bool append_reply(GString *out, Span reply)
{
    g_autoptr(GString) text = answers_tidy(reply);
    Span rest = span_of_string(text);
    bool has_data = false;
    for (Answer answer; answer_next(&rest, &answer);) {
        bool is_mere_ack = span_is(answer.type, "ACK");
        has_data |= !is_mere_ack;
        if (!is_mere_ack || !span_starts_with(answer_code(&answer, answer.msa, 1), "C"))
            string_append_span(out, answer.text);
    }
    return has_data;
}

/* A reply must not be able to end its frame early. */
static void blank_frame_bytes(GString *out, size_t start)
{
    for (size_t i = start; i < out->len; i++)
        if (out->str[i] == MLLP_START[0] || out->str[i] == MLLP_END[0])
            out->str[i] = ' ';
}

static void answer_one(const Header *header, Finding finding, Span reply, AckStyle style,
                       GString *out)
{
    Wishes wishes = wishes_of(header, finding, style);
    size_t start = out->len;
    if (wishes.commit)
        append_commit(out, header, finding);
    end_frame(out, start, style);

    start = out->len;
    if (reply.length > 0 && !append_reply(out, reply) && !wishes.application)
        g_string_truncate(out, start);
    if (style == ACK_AS_ASKED)
        blank_frame_bytes(out, start);
    if (wishes.application && out->len == start)
        append_verdict(out, header, finding);
    end_frame(out, start, style);
}

static void answer(Span content, Finding finding, Span reply, AckStyle style, GString *out)
{
    Header first, next;
    Lines rest = lines_of(content);
    bool is_batch = false, has_message;
    while ((has_message = next_header(&rest, &first)) && !is_message(&first))
        is_batch = true;
    if (!has_message)
        read_header(span_of("MSH|^~\\&"), &first);
    if (has_message && (is_batch || next_header(&rest, &next)))
        answer_several(content, finding, style, out);
    else
        answer_one(&first, finding, reply, style, out);
}

void hl7_ack_stored(Span content, AckStyle style, GString *out)
{
    answer(content, (Finding){true, true, NULL}, span_of(NULL), style, out);
}

void hl7_ack_refused(Span content, const char *cause, AckStyle style, GString *out)
{
    answer(content, (Finding){false, false, cause}, span_of(NULL), style, out);
}

void hl7_ack_answered(Span content, const Outcome *outcome, AckStyle style, GString *out)
{
    bool is_accepted = outcome->verdict == VERDICT_ACCEPTED;
    answer(content, (Finding){true, is_accepted, is_accepted ? NULL : outcome->reason},
           span_of_string(outcome->response), style, out);
}
