#include "link/frame.h"

#include <zlib.h>
#include <zstd.h>

#define MEGABYTE ((size_t)1024 * 1024)

enum {
    HEAD_SIZE = 5,
    CHECKSUM_SIZE = 4,
    SMALL_LIMIT = 4096,
    COMPRESSION_LEVEL = 6,
};

size_t frame_limit(FrameKind kind)
{
    switch (kind) {
    case FRAME_PACKET:
        return 8 * MEGABYTE;
    case FRAME_OUTCOMES:
        return 64 * MEGABYTE;
    case FRAME_PIECE:
        return 2 * PIECE_SIZE;
    default:
        return SMALL_LIMIT;
    }
}

static bool is_packed(FrameKind kind)
{
    return frame_limit(kind) > SMALL_LIMIT;
}

static const char *name_of(FrameKind kind)
{
    return kind == FRAME_PACKET ? "packet" : "frame";
}

void link_frame_free(LinkFrame *frame)
{
    string_free(frame->body);
    g_free(frame);
}

static uint32_t checksum_of(const char *bytes, size_t length)
{
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, length);
}

static uint32_t word_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT32_FROM_BE(word);
}

static void append_packed(GString *out, Span body)
{
    size_t start = out->len, room = ZSTD_compressBound(body.length);
    g_string_set_size(out, start + room);
    size_t size = ZSTD_compress(out->str + start, room, body.data, body.length, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        g_error("cannot compress: %s", ZSTD_getErrorName(size));
    g_string_truncate(out, start + size);
}

void frame_write(GString *out, FrameKind kind, Span body)
{
    size_t start = out->len;
    g_string_set_size(out, start + HEAD_SIZE);
    if (is_packed(kind))
        append_packed(out, body);
    else
        string_append_span(out, body);
    out->str[start] = (char)kind;
    uint32_t word = GUINT32_TO_BE((uint32_t)(out->len - start - HEAD_SIZE));
    memcpy(out->str + start + 1, &word, sizeof word);
    word = GUINT32_TO_BE(checksum_of(out->str + start, out->len - start));
    g_string_append_len(out, (const char *)&word, sizeof word);
}

static bool check_size(FrameKind kind, unsigned long long size, const char *state, GError **error)
{
    return size <= frame_limit(kind) ||
           fail(error, "a %s is too large: it has %llu bytes %s, and the limit is %zu",
                name_of(kind), size, state, frame_limit(kind));
}

static bool unpack(LinkFrame *frame, GError **error)
{
    const GString *packed = frame->body;
    unsigned long long size = ZSTD_getFrameContentSize(packed->str, packed->len);
    if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR)
        return fail(error, "a %s is damaged: it does not state its unpacked size",
                    name_of(frame->kind));
    if (!check_size(frame->kind, size, "unpacked", error))
        return false;
    g_autoptr(GString) body = g_string_set_size(g_string_new(NULL), size);
    size_t result = ZSTD_decompress(body->str, size, packed->str, packed->len);
    if (result != size)
        return fail(error, "a %s is damaged: it cannot be unpacked (%s)", name_of(frame->kind),
                    ZSTD_getErrorName(result));
    string_free(frame->body);
    frame->body = g_steal_pointer(&body);
    return true;
}

bool frame_unpack(LinkFrame *frame, Fields *fields, GError **error)
{
    if (is_packed(frame->kind) && !unpack(frame, error))
        return false;
    *fields = (Fields){.rest = span_of_string(frame->body)};
    return true;
}

/* Returns whether `bytes` has reached `size`. */
static bool fill(GString *bytes, Span *input, size_t size)
{
    size_t count = MIN(size - MIN(size, bytes->len), input->length);
    string_append_span(bytes, (Span){input->data, count});
    *input = (Span){input->data + count, input->length - count};
    return bytes->len >= size;
}

bool frame_read(GString **partial, Span *input, const char *kinds, LinkFrame **frame,
                GError **error)
{
    *frame = NULL;
    if (input->length == 0)
        return true;
    GString *bytes = *partial = *partial ? *partial : g_string_new(NULL);
    bool has_head = fill(bytes, input, HEAD_SIZE);
    FrameKind kind = (unsigned char)bytes->str[0];
    if (!kind || !strchr(kinds, (int)kind))
        return fail(error, "a frame is damaged or out of place: its kind is 0x%02x", kind);
    if (!has_head)
        return true;
    size_t size = word_at(bytes->str + 1);
    if (!check_size(kind, size, "as sent", error))
        return false;
    if (!fill(bytes, input, HEAD_SIZE + size + CHECKSUM_SIZE))
        return true;
    if (checksum_of(bytes->str, HEAD_SIZE + size) != word_at(bytes->str + HEAD_SIZE + size))
        return fail(error, "a %s is damaged: its checksum is wrong", name_of(kind));
    g_string_truncate(g_string_erase(bytes, 0, HEAD_SIZE), size);
    *frame = g_new(LinkFrame, 1);
    **frame = (LinkFrame){kind, g_steal_pointer(partial)};
    return true;
}

bool frame_fail_as_malformed(FrameKind kind, GError **error)
{
    return fail(error, "a %s is damaged: its fields are not those of the kind '%c'", name_of(kind),
                kind);
}
