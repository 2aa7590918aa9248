#include "format/input.h"

#include "format/charset.h"
#include "util/fs.h"

#include <errno.h>

enum {
    FIRST_READ_SIZE = 4096, /* many callers want only one message */
    LOOKAHEAD = 2 * INPUT_MAX_PEEK,
    NOT_ASCII = 0xFF,
    CTRL_Z = 0x1A,
};

void input_init(Input *input, int fd, const ReadOptions *options)
{
    input->fd = fd;
    input->memory = options->memory;
    input->failure = 0;
    input->size = fd == IN_MEMORY ? options->memory.length : UINT64_MAX;
    input->window_offset = 0;
    input->window_length = 0;
    input->read_size = FIRST_READ_SIZE;
}

bool input_check(const Input *input, GError **error)
{
    if (!input->failure)
        return true;
    errno = input->failure;
    return fail_errno(error, "cannot read the file");
}

static void move_window(Input *input, uint64_t offset)
{
    size_t wanted = MIN(input->read_size, input->size - offset);
    ssize_t count = fs_read_at(input->fd, input->window, wanted, offset);
    input->window_offset = offset;
    input->window_length = (size_t)MAX(count, 0);
    input->read_size = MIN(2 * input->read_size, sizeof input->window);
    if (count < 0) {
        input->failure = errno;
        input->size = 0;
    } else if (input->window_length < wanted) {
        input->size = offset + input->window_length;
    }
}

Span input_bytes(Input *input, uint64_t offset)
{
    if (offset >= input->size)
        return span_of(NULL);
    if (input->fd == IN_MEMORY)
        return (Span){input->memory.data + offset, MIN(input->size - offset, INPUT_WINDOW_SIZE)};
    if (offset < input->window_offset ||
        MIN(offset + LOOKAHEAD, input->size) > input->window_offset + input->window_length)
        move_window(input, offset);
    size_t skipped = offset - input->window_offset;
    return (Span){input->window + skipped, input->window_length - skipped};
}

static unsigned utf16_unit(const char *pair, Mark mark)
{
    unsigned first = (unsigned char)pair[0];
    unsigned second = (unsigned char)pair[1];
    return mark == MARK_UTF16LE ? second << 8 | first : first << 8 | second;
}

/* A last, odd byte is half a character, unless a tool that knows no UTF-16 ended the file. */
static char narrow_odd_byte(char byte)
{
    return (char)(byte == '\r' || byte == '\n' || byte == CTRL_Z ? byte : NOT_ASCII);
}

Span input_peek(Input *input, Cursor at, size_t count)
{
    Span bytes = input_bytes(input, at.offset);
    if (!mark_is_utf16(at.mark))
        return (Span){bytes.data, MIN(count, bytes.length)};

    size_t length = 0;
    for (; length < count && 2 * length + 1 < bytes.length; length++) {
        unsigned unit = utf16_unit(bytes.data + 2 * length, at.mark);
        input->narrowed[length] = (char)MIN(unit, NOT_ASCII);
    }
    if (length < count && 2 * length < bytes.length)
        input->narrowed[length++] = narrow_odd_byte(bytes.data[bytes.length - 1]);
    return (Span){input->narrowed, length};
}

int input_unit(Input *input, Cursor at)
{
    Span unit = input_peek(input, at, 1);
    return unit.length ? (unsigned char)unit.data[0] : INPUT_END;
}

/* As signed bytes, both the controls and all that is not ASCII are less than a space. */
static size_t count_plain(Span text)
{
    typedef signed char Block __attribute__((vector_size(16)));
    size_t count = 0;
    for (; count + sizeof(Block) <= text.length; count += sizeof(Block)) {
        Block block;
        memcpy(&block, text.data + count, sizeof block);
        Block unusual = block < ' ';
        uint64_t halves[2];
        memcpy(halves, &unusual, sizeof halves);
        if (halves[0])
            return count + (size_t)__builtin_ctzll(GUINT64_FROM_LE(halves[0])) / 8;
        if (halves[1])
            return count + 8 + (size_t)__builtin_ctzll(GUINT64_FROM_LE(halves[1])) / 8;
    }
    while (count < text.length && (signed char)text.data[count] >= ' ')
        count++;
    return count;
}

Cursor input_skip_plain(Input *input, Cursor at)
{
    /* UTF-16 is narrowed before it is searched, so it goes in short steps. */
    size_t step = mark_is_utf16(at.mark) ? 16 : SIZE_MAX;
    for (;;) {
        Span text = input_peek(input, at, step);
        size_t count = count_plain(text);
        at = cursor_plus(at, count);
        if (count < text.length || !text.length)
            return at;
    }
}

static bool is_ascii(unsigned unit)
{
    return unit > 0 && unit < 0x80;
}

/* Two bytes in the middle of other text could be chance, so there ASCII must follow them. */
static bool is_utf16_mark(Span bytes, Cursor at, Mark mark)
{
    if (bytes.length < 2 || utf16_unit(bytes.data, mark) != 0xFEFF)
        return false;
    return at.offset == 0 || mark_is_utf16(at.mark) ||
           (bytes.length >= 4 && is_ascii(utf16_unit(bytes.data + 2, mark)));
}

bool input_take_mark(Input *input, Cursor *at)
{
    Span bytes = input_bytes(input, at->offset);
    if (span_starts_with(bytes, UTF8_MARK))
        *at = (Cursor){at->offset + strlen(UTF8_MARK), MARK_UTF8};
    else if (is_utf16_mark(bytes, *at, MARK_UTF16LE))
        *at = (Cursor){at->offset + 2, MARK_UTF16LE};
    else if (is_utf16_mark(bytes, *at, MARK_UTF16BE))
        *at = (Cursor){at->offset + 2, MARK_UTF16BE};
    else
        return false;
    return true;
}

/* Converts some of `bytes`, and returns how many. iconv would stop at a lone surrogate, but the
 * message that holds one has to reach the rejected file whole. */
static size_t copy_utf16(Span bytes, Mark mark, Sink out)
{
    char text[3 * INPUT_MAX_PEEK];
    size_t length = 0;
    size_t used = 0;
    /* Stopping short of the lookahead keeps a pair from being cut by the window's edge. */
    for (; used + 2 <= MIN(bytes.length, LOOKAHEAD - 2); used += 2) {
        gunichar character = utf16_unit(bytes.data + used, mark);
        unsigned next = used + 4 <= bytes.length ? utf16_unit(bytes.data + used + 2, mark) : 0;
        if ((character & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            character = 0x10000 + ((character & 0x3FF) << 10 | (next & 0x3FF));
            used += 2;
        }
        length += (size_t)g_unichar_to_utf8(character, text + length);
    }
    if (bytes.length == 1)
        text[length++] = narrow_odd_byte(bytes.data[used++]);
    sink_write(out, (Span){text, length});
    return used;
}

void input_copy(Input *input, Cursor from, uint64_t to, Sink out)
{
    while (from.offset < to) {
        Span bytes = input_bytes(input, from.offset);
        if (!bytes.length)
            return;
        bytes.length = MIN(bytes.length, to - from.offset);
        if (mark_is_utf16(from.mark))
            bytes.length = copy_utf16(bytes, from.mark, out);
        else
            sink_write(out, bytes);
        from.offset += bytes.length;
    }
}
