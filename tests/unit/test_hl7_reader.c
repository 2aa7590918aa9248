#include "test_hl7_support.h"

#include "util/fs.h"

#include <fcntl.h>

#define ONE MSH("1") "\rPID|1\r"
#define TWO MSH("2") "\rPID|2\r"
#define BOTH ONE "/" TWO "/"

TEST(files_as_people_save_them_give_the_clean_messages)
{
    static const char *const files[] = {
        ONE TWO,
        MSH("1") "\nPID|1\n" MSH("2") "\nPID|2",
        MSH("1") "\r\nPID|1\r\r\n" MSH("2") "\n\rPID|2\n",
        "\n \t\n" MSH("1") "\r\r  \rPID|1\r\n\r\n  " TWO "\r\n ",
        "Export\rHL7-Export of 2027\r-----\rABC, Inc.\r" ONE TWO,
        BOM ONE BOM TWO,
        BOM MSH("1") "\nPID|1" BOM TWO,
        MSH("1") "\r" BOM "PID|1\r" TWO,
        ONE TWO "\x1A",
        MSH("1") "\rPID|1\x1A" MSH("2") "\rPID|2\x1A\r\n",
        "\v" ONE "\x1C\r\v" TWO "\x1C\r",
        "\v" MSH("1") "\rPID|1\x1C\r\v" MSH("2") "\rPID|2\x1C",
        ONE "\f" TWO "\f\r\n",
        MSH("1") "\rPID|1\f" TWO,
        BHS "\r" ONE TWO "BTS|2\r",
        FHS "\r" ONE "BTS\rFTS \rTitle\r" FHS "\r" BHS "\r" TWO "BTS|1\rFTS|1",
        FHS "\r" ONE "FTS|1" TWO,
        "--- a\n" MSH("1") "\r--- PID|9\r---\rPID|1\n--- b" BOM TWO "---",
        ONE MSH_OF("ACK^V04", "3") "\rMSA|AA\r" TWO MSH_OF("ACK", "4"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        check_texts(span_of(files[i]), BOTH);
}

TEST(no_other_byte_is_dropped)
{
    static const char *const segments[] = {
        "PID|1 \t",
        "  PID|1",
        "PID|a\vb\fc\x1C"
        "d\x1A"
        "e" BOM "f",
        "PID|1\x1C\rPV1",
        "PID|1\f",
        "\fPID|1",
        "base64==",
        "é",
        "-----",
        "FHS: 140",
        "BTS is a band",
        "NTE|a\nb\nMSH-10",
        "NTE|a\nPID^1\n PID|1\nFTS",
        "NTE|MSH|^~\\&|a",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(segments); i++) {
        g_autofree char *file = g_strconcat(MSH("1") "\r", segments[i], "\r" TWO, NULL);
        g_autofree char *texts = g_strconcat(MSH("1") "\r", segments[i], "\r/" TWO "/", NULL);
        check_texts(span_of(file), texts);
    }
}

TEST(a_bare_line_feed_ends_a_segment_only_where_it_must)
{
    check_texts(BYTES(ONE "NTE|a\nZ01|b\n\nc\n--- d\ne\n"), ONE "NTE|a\rZ01|b\rc\re\r/");
    check_texts(BYTES(MSH("1") "\nNTE|a\nb\n"), MSH("1") "\rNTE|a\rb\r/");
    check_texts(BYTES(MSH("1") "|a\nb\nc\rPID|1"), MSH("1") "|a\nb\nc\rPID|1\r/");
    check_texts(BYTES(MSH("1") "\nb\nPID|1\r"), MSH("1") "\rb\rPID|1\r/");
    check_texts(BYTES("MSH^~|\\&\rNTE^a\nPID|b\nPID^c\n" TWO),
                "MSH^~|\\&\rNTE^a\nPID|b\rPID^c\r/" TWO "/");
}

TEST(segments_without_a_header_are_one_faulty_message)
{
    check_texts(BYTES("Title\rPID|0\rtext\rRXA|0\r" ONE), "!PID|0\rtext\rRXA|0\r/" ONE "/");
    check_texts(BYTES(ONE "BTS|1\rRXA|0\r" BHS "\rmsh|0\r" TWO), ONE "/!RXA|0\r/!msh|0\r/" TWO "/");
}

TEST(a_header_in_the_middle_of_a_line_is_a_fault)
{
    g_autoptr(GPtrArray) messages = messages_in(BYTES(MSH("1") "\rPID|1" TWO), &usual_options);
    ck_assert(g_str_has_prefix(message_at(messages, 0)->fault, "MSH starts inside PID-1"));
    check_texts(BYTES("12:00 " ONE TWO), "!12:00 " ONE "/" TWO "/");
    check_texts(BYTES(MSH_OF("ACK", "1") ONE), "!" MSH_OF("ACK", "1") ONE "/");
}

TEST(labels_do_not_depend_on_delimiters)
{
    g_autoptr(GPtrArray) messages =
        messages_in(BYTES(MSH("a") "\rPID|1||~7^^^A&B^MR~8\r"
                                   "MSH@~&#\\@@@@@@@VXU~V04@a\rPID@1@@7~~~A\\B\r" MSH("")),
                    &usual_options);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_str_eq(message_at(messages, i)->control_id, "a");
        ck_assert_str_eq(message_at(messages, i)->type, "VXU");
        ck_assert_str_eq(message_at(messages, i)->ordering_key, "7^^^A&B");
    }
    ck_assert_str_eq(message_at(messages, 2)->ordering_key, "");
}

TEST(labels_are_short_and_valid)
{
    g_autofree char *junk = g_strnfill(100000, '\xE9');
    g_autofree char *file = g_strdup_printf(MSH_OF("%s", "%s") "\rPID|||%s", junk, junk, junk);
    g_autoptr(GPtrArray) messages = messages_in(span_of(file), &usual_options);
    const Message *message = message_at(messages, 0);
    const char *labels[] = {message->control_id, message->type, message->ordering_key};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        ck_assert(g_utf8_validate(labels[i], -1, NULL));
        ck_assert_uint_lt(strlen(labels[i]), 4096);
    }
}

static char *log_of_reading(Span file, size_t first_message)
{
    AUTO_CLOSE int fd = file_holding(file);
    g_autoptr(GPtrArray) all = messages_from(fd, 0, &usual_options);
    ReadOptions options = usual_options;
    options.log = log_new();
    g_ptr_array_unref(
        messages_from(fd, first_message ? message_at(all, first_message)->start : 0, &options));

    AUTO_CLOSE int folder = open(unit_folder(), O_RDONLY | O_CLOEXEC);
    ck_assert(fs_remove(folder, LOG_NAME));
    log_line(options.log, "done");
    ck_assert(log_flush(options.log, folder, getegid()));
    log_free(options.log);
    g_autofree char *path = g_build_filename(unit_folder(), LOG_NAME, NULL);
    char *text = NULL;
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

TEST(a_wrong_batch_count_is_logged)
{
    g_autofree char *wrong = log_of_reading(BYTES(BHS "\r" ONE TWO "BTS|3|note"), 0);
    ck_assert_ptr_nonnull(strstr(wrong, "count of 3, but the batch holds 2"));

    Span right = BYTES(BHS "\r" ONE TWO "BTS|2\r" BHS "\r" ONE "BTS|1\r" ONE "BTS|");
    for (size_t first = 0; first < 4; first++) {
        g_autofree char *log = log_of_reading(right, first);
        ck_assert_ptr_null(strstr(log, "BTS"));
    }
}

TEST(skipped_acks_are_logged_once)
{
    g_autofree char *log = log_of_reading(BYTES(MSH_OF("ACK", "1") "\r" ONE MSH_OF("ACK", "2")), 0);
    const char *line = strstr(log, "a.hl7: skipping ACK");
    ck_assert_ptr_nonnull(line);
    ck_assert_ptr_null(strstr(line + 1, "a.hl7"));
}

TEST(the_size_limit_counts_the_bytes_to_send)
{
    ReadOptions options = usual_options;
    options.max_message_size = strlen(ONE);
    g_autoptr(GPtrArray) messages =
        messages_in(BYTES(MSH("1") "\r\n--- note\r\nPID|1\r\n" MSH("2") "\rPID|22"), &options);
    ck_assert(!message_at(messages, 0)->oversize);
    ck_assert(message_at(messages, 1)->oversize);
}

TEST(an_oversize_message_is_streamed_and_its_neighbours_go)
{
    g_autofree char *line = g_strnfill(1 << 20, 'x');
    g_autofree char *big = g_strconcat(MSH("big") "\rOBX|", line, "\nrest\r", NULL);
    g_autofree char *file = g_strconcat(line, "\r", ONE, "--- ", line, "\r", big, TWO, NULL);
    AUTO_CLOSE int fd = file_holding(span_of(file));
    ReadOptions options = usual_options;
    options.max_message_size = 100000;
    g_autoptr(GPtrArray) messages = messages_from(fd, 0, &options);

    const Message *message = message_at(messages, 1);
    ck_assert(message->oversize);
    ck_assert_uint_le(message->text->len, options.max_message_size);
    ck_assert_str_eq(message->control_id, "big");
    ck_assert_ptr_nonnull(strstr(message->fault, "Max Message Size"));

    g_autoptr(GString) copy = g_string_new(NULL);
    ck_assert(formats[0]->copy(fd, message->start, sink_of_string(copy), NULL));
    ck_assert(strcmp(copy->str, big) == 0);

    g_autoptr(GString) rejected = reject_all(fd, messages, "too large", span_of(NULL));
    g_autofree char *texts = g_strconcat(ONE "/", big, "/" TWO "/", NULL);
    check_texts(span_of_string(rejected), texts);
}

TEST(an_end_moves_only_if_what_is_appended_continues_the_message)
{
    g_autoptr(GPtrArray) before = messages_in(BYTES(MSH("1") "\rPID|1"), &usual_options);
    g_autoptr(GPtrArray) added = messages_in(BYTES(ONE "\n" TWO), &usual_options);
    g_autoptr(GPtrArray) continued = messages_in(BYTES(ONE "RXA|0"), &usual_options);
    ck_assert_uint_eq(message_at(added, 0)->end, message_at(before, 0)->end);
    ck_assert_uint_gt(message_at(continued, 0)->end, message_at(before, 0)->end);
}

TEST(positions_keep_their_stored_meaning)
{
    g_autoptr(GPtrArray) messages = messages_in(BYTES(BOM "MSH|\r"), &usual_options);
    ck_assert_uint_eq(message_at(messages, 0)->start, 0x31);
    ck_assert_uint_eq(message_at(messages, 0)->end, 0x71);
}

TEST(a_failed_read_is_not_the_end_of_the_file)
{
    AUTO_CLOSE int folder = open(unit_folder(), O_RDONLY | O_CLOEXEC);
    g_autoptr(Reader) reader = formats[0]->open(folder, 0, &usual_options);
    Message *message = NULL;
    ck_assert(!formats[0]->next(reader, &message, NULL));
    ck_assert_int_eq(formats[0]->survey(folder, &usual_options, NULL), SURVEY_UNREADABLE);
}

TEST(a_rejected_file_has_comments_and_crlf)
{
    g_autoptr(GPtrArray) messages = messages_in(BYTES(BOM ONE "NTE|é\nb"), &usual_options);
    g_autoptr(GString) file = reject_all(-1, messages, "bad\nRXA|1", BYTES("MSH|x\rMSA|\vAE\r"));
    ck_assert_str_eq(file->str, BOM "--- Rejected: bad\r\n--- RXA|1\r\n--- Reply:\r\n--- MSH|x\r\n"
                                    "--- MSA|\\x0BAE\r\n" MSH("1") "\r\nPID|1\r\nNTE|é\nb\r\n\r\n");
}

TEST(a_rejected_file_of_the_java_mover_gives_only_its_messages)
{
#define ENTRY(message)                                                                             \
    "---   Ack Type = DEFAULT\r--- MESSAGE REJECTED\r--- why\r--- \r--- REQUEST\r" message         \
    "--- \r--- RESPONSE\r--- " MSH_OF("ACK", "9") "\r--- MSA|AE\r\r\n\r\n"
    check_texts(BYTES(ENTRY(ONE) ENTRY(TWO)), BOTH);
}
