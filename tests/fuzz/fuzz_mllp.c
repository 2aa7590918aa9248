/* What an MLLP peer sends. The input serves as the stream, and as the text of one frame. */
#include "fuzz.h"

#include "transport/ack_type.h"
#include "transport/mllp_frame.h"
#include "transport/mllp_reply.h"

#define SENT(id) "MSH|^~\\&|EHR|FAC001|IIS|IIS|20240102||VXU^V04|" id "|P|2.5.1|||AL|AL\rPID|1\r"
#define ACK(code, id) "MSH|^~\\&|||||||ACK|R1|P|2.5.1\rMSA|" code "|" id "\r"
#define ACK_TYPES 11

/* The frames of `stream`, each framed again, when it comes in packets of that size. */
static GString *read_in_packets(Span stream, size_t size, MllpReply *reply)
{
    GString *frames = g_string_new(NULL);
    MllpReader reader = {0};
    mllp_reader_reset(&reader);
    for (size_t at = 0; at < stream.length; at += size) {
        Span packet = {stream.data + at, MIN(size, stream.length - at)};
        for (Span frame; mllp_reader_next(&reader, &packet, &frame);) {
            g_assert_null(memchr(frame.data, MLLP_START[0], frame.length));
            g_string_append(frames, MLLP_START);
            string_append_span(frames, frame);
            g_string_append(frames, MLLP_END);
            if (reply)
                mllp_reply_add(reply, frame);
        }
        g_assert_cmpuint(packet.length, ==, 0);
    }
    g_assert_cmpuint(frames->len + reader.stray_bytes, <=, stream.length);
    mllp_reader_clear(&reader);
    return frames;
}

static void check_outcome(MllpReply *reply)
{
    Outcome outcome = {0};
    bool answered = mllp_reply_awaiting(reply) != AWAITING_ANSWER;
    if (mllp_reply_judge(reply, &outcome))
        g_assert_true(outcome.verdict == VERDICT_SETUP_PROBLEM || (answered && outcome.response));
    else
        g_assert_false(answered);
    if (outcome.reason)
        assert_utf8(outcome.reason);
    outcome_clear(&outcome);
    mllp_reply_end(reply);
}

static GString *check_stream(Span stream, size_t packet_size, const Destination *destination)
{
    MllpReply *reply = mllp_reply_new(destination, NULL);
    mllp_reply_begin(reply, span_of(SENT("CTL1")));
    g_autoptr(GString) in_packets = read_in_packets(stream, packet_size, reply);
    check_outcome(reply);
    mllp_reply_free(reply);

    GString *frames = read_in_packets(stream, MAX(stream.length, 1), NULL);
    assert_same_bytes(span_of_string(in_packets), span_of_string(frames));
    return frames;
}

/* After a commit ACK, nothing that lacks the next message's control id answers that message. */
static void check_late(Span stream, const Destination *destination)
{
    MllpReply *reply = mllp_reply_new(destination, NULL);
    mllp_reply_begin(reply, span_of(SENT("CTL1")));
    mllp_reply_add(reply, span_of(ACK("CA", "CTL1")));
    check_outcome(reply);
    if (mllp_reply_can_tell_apart(reply, span_of(SENT("NEXT")))) {
        mllp_reply_begin(reply, span_of(SENT("NEXT")));
        string_free(read_in_packets(stream, MAX(stream.length, 1), reply));
        g_assert_true(mllp_reply_awaiting(reply) == AWAITING_ANSWER ||
                      memmem(stream.data, stream.length, "NEXT", strlen("NEXT")));
        check_outcome(reply);
    }
    mllp_reply_free(reply);
}

void fuzz(Span input, unsigned variant)
{
    static const size_t packet_sizes[] = {1, 2, 3, 7, 64};
    Destination destination = {.match_control_id = !fuzz_choose(&variant, 2)};
    destination.ack_type = ack_type_at(fuzz_choose(&variant, ACK_TYPES));
    size_t packet_size = FUZZ_PICK(&variant, packet_sizes);
    string_free(check_stream(input, packet_size, &destination));

    g_autoptr(GString) framed = g_string_new(MLLP_START);
    string_append_span(framed, input);
    g_string_append(framed, MLLP_END);
    g_autoptr(GString) frames = check_stream(span_of_string(framed), packet_size, &destination);
    size_t offset;
    if (!mllp_find_frame_byte(input, &offset))
        assert_same_bytes(span_of_string(frames), span_of_string(framed));
    check_late(span_of_string(framed), &destination);
}
