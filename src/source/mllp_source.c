#include "source/dialogue.h"
#include "source/framed_sources.h"
#include "source/hl7_ack.h"
#include "transport/mllp_frame.h"

static void *reader_new(size_t max_frame_size)
{
    MllpReader *reader = g_new0(MllpReader, 1);
    reader->limit = max_frame_size;
    mllp_reader_reset(reader);
    return reader;
}

static void reader_free(void *reader)
{
    mllp_reader_clear(reader);
    g_free(reader);
}

static bool next(void *data, Span *input, Frame *frame)
{
    MllpReader *reader = data;
    Span text;
    if (!mllp_reader_next(reader, input, &text))
        return false;
    Hl7Tally tally = hl7_tally(text);
    *frame = (Frame){.text = mllp_reader_take(reader)};
    if (reader->is_oversize)
        frame->fault = FRAME_TOO_LARGE;
    else if (tally.messages == 0)
        frame->fault = "it holds no HL7 message: no segment starts with MSH";
    else if (tally.messages > HL7_MOST_ACKS)
        frame->fault = HL7_TOO_MANY;
    else
        frame->is_ignored = tally.acks == tally.messages;
    return true;
}

static bool is_partway(const void *data, size_t *held)
{
    const MllpReader *reader = data;
    *held = reader->text->len;
    return reader->in_frame;
}

static void stored(Span text, GString *out)
{
    hl7_ack_stored(text, ACK_AS_ASKED, out);
}

static void refused(Span text, const char *cause, GString *out)
{
    hl7_ack_refused(text, cause, ACK_AS_ASKED, out);
}

static void answered(Span text, const Outcome *outcome, GString *out)
{
    hl7_ack_answered(text, outcome, ACK_AS_ASKED, out);
}

const Framing mllp_framing = {
    DIALOGUE_PROTOCOL("MLLP"), reader_new, reader_free, next, is_partway, stored, refused, answered,
};

static bool check(const SourceOptions *options, const char **key, GError **error)
{
    *key = "Format";
    if (!g_str_equal(options->format->name, "HL7"))
        return fail(error, "Source: MLLP takes only HL7; remove Format");
    return access_check(&options->access, "MLLP", false, key, error);
}

static void *open_listener(Door *door, GError **error)
{
    return dialogues_open(&mllp_framing, door, error);
}

const Source mllp_source = {
    .name = "MLLP",
    .check = check,
    .open = open_listener,
    .resume = dialogues_resume,
    .close = dialogues_close,
};
