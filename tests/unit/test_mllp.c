#include "transport/mllp_frame.h"
#include "transport/mllp_reply.h"

#include "unit.h"
#include "util/fs.h"

#include <fcntl.h>
#include <unistd.h>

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

#define SENT "MSH|^~\\&|||||||VXU|M1\r"
#define UPDATE "MSH|^~\\&|||||||VXU|U1\rPID|1\r"

TEST(an_update_between_messages_outlasts_a_try_without_an_answer)
{
    Destination destination = {.match_control_id = true};
    MllpReply *reply = mllp_reply_new(&destination, NULL);
    mllp_reply_add(reply, span_of(UPDATE));
    mllp_reply_begin(reply, span_of(SENT));
    mllp_reply_end(reply);
    mllp_reply_forget_socket(reply);

    Outcome outcome = {0};
    mllp_reply_begin(reply, span_of(SENT));
    mllp_reply_add(reply, span_of("MSH|^~\\&|||||||ACK|A1\rMSA|AA|M1\r"));
    ck_assert(mllp_reply_judge(reply, &outcome));
    ck_assert_str_eq(span_of_string(outcome.update).data, UPDATE);
    outcome_clear(&outcome);
    mllp_reply_free(reply);
}

TEST(an_update_that_cannot_be_kept_is_logged)
{
    Log *log = log_new();
    Destination destination = {.match_control_id = true};
    MllpReply *reply = mllp_reply_new(&destination, log);
    mllp_reply_add(reply, span_of(UPDATE));
    mllp_reply_free(reply);

    AUTO_CLOSE int folder = open(unit_folder(), O_RDONLY | O_DIRECTORY);
    ck_assert(log_flush(log, folder, getgid()));
    log_free(log);
    g_autofree char *path = g_build_filename(unit_folder(), LOG_NAME, NULL);
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    ck_assert_ptr_nonnull(strstr(text, "neither keeps nor acknowledges"));
}
