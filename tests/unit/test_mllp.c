#include "transport/mllp_frame.h"

#include "unit.h"

/* The frames, each in brackets, when the stream is cut in two at `cut`. */
static char *frames_of(Span stream, size_t cut)
{
    GString *frames = g_string_new(NULL);
    MllpReader reader = {0};
    mllp_reader_reset(&reader);
    Span packets[] = {{stream.data, cut}, {stream.data + cut, stream.length - cut}};
    for (size_t i = 0; i < G_N_ELEMENTS(packets); i++)
        for (Span frame; mllp_reader_next(&reader, &packets[i], &frame);)
            g_string_append_printf(frames, "[%.*s]", SPAN_ARGUMENTS(frame));
    mllp_reader_clear(&reader);
    return g_string_free(frames, false);
}

TEST(frames_are_the_same_wherever_the_stream_is_cut)
{
    const char *const cases[][2] = {
        {MLLP_START "one\r" MLLP_END MLLP_START MLLP_END, "[one\r][]"},
        {"x" MLLP_END MLLP_START "one" MLLP_END "\r\n" MLLP_START "two" MLLP_END, "[one][two]"},
        {MLLP_START "lost\x1c" MLLP_START "\rone" MLLP_END, "[\rone]"},
        {MLLP_START "o\x1cn\x1c" MLLP_END, "[o\x1cn\x1c]"},
        {MLLP_START "open\r\x1c", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (size_t cut = 0; cut <= strlen(cases[i][0]); cut++) {
            g_autofree char *frames = frames_of(span_of(cases[i][0]), cut);
            ck_assert_str_eq(frames, cases[i][1]);
        }
    }
}

TEST(the_first_frame_byte_is_found)
{
    size_t offset;
    ck_assert(!mllp_find_frame_byte(span_of("MSH|\r\n\f"), &offset));
    ck_assert(mllp_find_frame_byte(span_of("ab" MLLP_END MLLP_START), &offset) && offset == 2);
    ck_assert(mllp_find_frame_byte(span_of("a" MLLP_START MLLP_END), &offset) && offset == 1);
}
