/* What a sender writes to an MLLP or a TCP source, and the answers that are made for it. */
#include "fuzz.h"

#include "source/framed_sources.h"
#include "source/hl7_ack.h"
#include "transport/mllp_frame.h"

/* Whole frames, each starting with a header, whatever the sender or the destination put in. */
static void check_acks(Span text, Span answer)
{
    MllpReader reader = {0};
    mllp_reader_reset(&reader);
    size_t frames = 0, length = 0;
    Span rest = answer;
    for (Span frame; mllp_reader_next(&reader, &rest, &frame); frames++)
        length += strlen(MLLP_START) + frame.length + strlen(MLLP_END);
    mllp_reader_clear(&reader);
    g_assert_cmpuint(length, ==, answer.length);
    g_assert_cmpuint(frames, <=, hl7_tally(text).messages > 1 ? 1 : 2);
}

static void check_answers(const Framing *framing, Span text)
{
    g_autoptr(GString) stored = g_string_new(NULL), refused = g_string_new(NULL);
    g_autoptr(GString) answered = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new_len(text.data, (gssize)text.length);
    g_autofree char *cause = span_dup(text);
    framing->stored(text, stored);
    framing->refused(text, cause, refused);
    framing->answered(text, &(Outcome){VERDICT_REJECTED, .reason = cause, .response = reply},
                      answered);
    if (framing == &tcp_framing) {
        g_assert_true(strchr(refused->str, '\n') == refused->str + refused->len - 1);
        assert_utf8(refused->str);
        return;
    }
    check_acks(text, span_of_string(stored));
    check_acks(text, span_of_string(refused));
    check_acks(text, span_of_string(answered));
    g_assert_null(strstr(refused->str, "\rMSA|AA"));
    g_assert_null(strstr(refused->str, "\rMSA|CA"));

    Hl7Tally tally = hl7_tally(text);
    hl7_ack_stored(text, ACK_ALWAYS, g_string_truncate(stored, 0));
    if (tally.messages > 0 && tally.messages <= HL7_MOST_ACKS)
        g_assert_cmpuint(hl7_tally(span_of_string(stored)).acks, ==, tally.messages - tally.acks);
}

/* What would be stored or refused, when the stream comes in packets of that size. */
static GString *read_in_packets(const Framing *framing, Span stream, size_t limit, size_t size)
{
    GString *seen = g_string_new(NULL);
    void *reader = framing->reader_new(limit);
    Frame frame = {0};
    for (size_t at = 0; at < stream.length && !frame.is_last; at += size) {
        Span packet = {stream.data + at, MIN(size, stream.length - at)};
        while (!frame.is_last && framing->next(reader, &packet, &frame)) {
            g_autoptr(GString) text = frame.text;
            g_assert_true(frame.fault || text->len <= limit);
            string_append_span(seen, frame.fault ? span_of("refused") : span_of_string(text));
            if (size >= stream.length)
                check_answers(framing, span_of_string(text));
        }
        size_t held;
        framing->is_partway(reader, &held);
        g_assert_cmpuint(held, <=, MAX(limit, 4096) + strlen(MLLP_END));
    }
    framing->reader_free(reader);
    return seen;
}

void fuzz(Span input, unsigned variant)
{
    static const size_t limits[] = {1 << 20, 10, 300}, packet_sizes[] = {1, 2, 7, 64};
    const Framing *framing = fuzz_choose(&variant, 2) ? &tcp_framing : &mllp_framing;
    size_t limit = FUZZ_PICK(&variant, limits);
    g_autoptr(GString) stream = g_string_new_len(input.data, (gssize)input.length);
    if (framing == &mllp_framing)
        g_string_append(g_string_prepend(stream, MLLP_START), MLLP_END);

    Span bytes = span_of_string(stream);
    g_autoptr(GString) whole = read_in_packets(framing, bytes, limit, MAX(bytes.length, 1));
    g_autoptr(GString) cut =
        read_in_packets(framing, bytes, limit, FUZZ_PICK(&variant, packet_sizes));
    assert_same_bytes(span_of_string(whole), span_of_string(cut));
}
