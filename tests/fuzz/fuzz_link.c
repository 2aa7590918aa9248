/* What one end of the link reads: frames, and the hellos, packets and outcomes in them. */
#include "fuzz.h"

#include "link/hello.h"
#include "link/packet.h"

static const char kinds[] = {FRAME_PACKET, FRAME_OUTCOMES, FRAME_HELLO, FRAME_PIECE, '\0'};

static void check_packet(Fields fields)
{
    g_auto(Packet) packet = {0}, again = {0};
    if (!packet_read(fields, &packet, NULL))
        return;
    g_autoptr(GString) body = packet_write(&packet);
    /* An ordinal that has counted past the largest number cannot be written. */
    if (!packet_read((Fields){.rest = span_of_string(body)}, &again, NULL))
        return;
    g_assert_cmpuint(packet.items->len, <=, MOST_IN_A_PACKET);
    g_assert_cmpuint(packet.items->len, ==, again.items->len);
    for (unsigned i = 0; i < packet.items->len; i++) {
        const Item *one = &g_array_index(packet.items, Item, i);
        const Item *other = &g_array_index(again.items, Item, i);
        assert_same_bytes(span_of_link_id(&one->id), span_of_link_id(&other->id));
        assert_same_bytes(one->name, other->name);
        assert_same_bytes(one->content, other->content);
        g_assert_true(!one->is_in_pieces || packet.items->len == 1);
    }
}

static void check_outcomes(Fields fields)
{
    g_autoptr(GArray) tidings = tidings_read(fields, NULL);
    for (unsigned i = 0; tidings && i < tidings->len; i++) {
        const Outcome *outcome = &g_array_index(tidings, Tiding, i).outcome;
        g_assert_true(outcome->verdict >= VERDICT_ACCEPTED &&
                      outcome->verdict <= VERDICT_TRY_LATER);
        if (outcome->verdict != VERDICT_ACCEPTED)
            assert_utf8(outcome->reason);
    }
}

static void check_frame(LinkFrame *frame)
{
    Fields fields;
    Hello hello;
    if (!frame_unpack(frame, &fields, NULL))
        return;
    g_assert_cmpuint(fields.rest.length, <=, frame_limit(frame->kind));
    if (frame->kind == FRAME_PACKET)
        check_packet(fields);
    else if (frame->kind == FRAME_OUTCOMES)
        check_outcomes(fields);
    else if (frame->kind == FRAME_HELLO && hello_read(fields.rest, &hello, NULL))
        g_assert_cmpint(hello.timeout, >, 0);
}

/* Returns how many frames it holds before its end, or a fault. */
static unsigned read_stream(Span stream, size_t step)
{
    g_autoptr(GString) partial = NULL;
    unsigned count = 0;
    while (stream.length > 0) {
        size_t length = MIN(step, stream.length);
        Span bytes = {stream.data, length};
        g_autoptr(LinkFrame) frame = NULL;
        if (!frame_read(&partial, &bytes, kinds, &frame, NULL))
            break;
        length -= bytes.length;
        stream = (Span){stream.data + length, stream.length - length};
        count += frame != NULL;
        if (frame)
            check_frame(frame);
    }
    return count;
}

/* A fuzzer seldom finds a checksum, so the input also serves as a body, packed and unpacked. */
void fuzz(Span input, unsigned variant)
{
    FrameKind kind = (FrameKind)kinds[fuzz_choose(&variant, sizeof kinds - 1)];
    size_t step = fuzz_choose(&variant, 2) ? 3 : SIZE_MAX;
    g_assert_cmpuint(read_stream(input, SIZE_MAX), ==, read_stream(input, 7));

    g_autoptr(GString) body = g_string_new_len(input.data, (gssize)input.length);
    LinkFrame packed = {kind, g_steal_pointer(&body)};
    /* frame_read() gives no larger one. */
    if (input.length <= frame_limit(kind))
        check_frame(&packed);
    body = packed.body;

    g_autoptr(GString) stream = g_string_new(NULL);
    frame_write(stream, kind, input);
    if (input.length <= frame_limit(kind) / 2)
        g_assert_cmpuint(read_stream(span_of_string(stream), step), ==, 1);
    stream->str[variant * 31 % stream->len] ^= 0x10;
    g_assert_cmpuint(read_stream(span_of_string(stream), step), ==, 0);
}
