#include "spool/notice.h"

#include "util/clock.h"
#include "util/fs.h"

#include <fcntl.h>

#define NAME "notice"
#define GROUP "notice"

enum {
    /* Always the same, so that it can be written in place, even on a full disk. */
    FILE_SIZE = 4096,
    LONGEST_TEXT = 200,
    LONGEST_PROBLEM = 800,
};

const int64_t reply_time_bounds[REPLY_TIME_BUCKETS] = {
    5 * MILLISECOND,    10 * MILLISECOND,  25 * MILLISECOND,  50 * MILLISECOND,
    100 * MILLISECOND,  250 * MILLISECOND, 500 * MILLISECOND, SECOND,
    2500 * MILLISECOND, 10 * SECOND,       30 * SECOND,       NEVER,
};

void reply_times_add(ReplyTimes *times, int64_t duration)
{
    size_t bucket = 0;
    while (duration > reply_time_bounds[bucket])
        bucket++;
    times->counts[bucket]++;
    times->sum += duration;
}

void notice_clear(Notice *notice)
{
    g_free(notice->label);
    g_free(notice->url);
    g_free(notice->source);
    g_free(notice->format);
    g_free(notice->problem);
    g_free(notice->certificate_warning);
}

static const char *bucket_key(size_t bucket)
{
    static const char keys[REPLY_TIME_BUCKETS][4] = {"r0", "r1", "r2", "r3", "r4",  "r5",
                                                     "r6", "r7", "r8", "r9", "r10", "r11"};
    return keys[bucket];
}

int notice_open_place(const Folder *folder)
{
    return fs_open_folder(folder->fd, folder_name_of(folder->fd, PLACE_STATE));
}

bool notice_read(const Folder *folder, Notice *notice)
{
    *notice = (Notice){0};
    AUTO_CLOSE int state = notice_open_place(folder);
    AUTO_CLOSE int fd = fs_open(state, NAME, O_RDONLY);
    char text[FILE_SIZE];
    ssize_t length = fd < 0 ? 0 : fs_read_at(fd, text, sizeof text, 0);
    Span content = span_trim((Span){text, (size_t)MAX(length, 0)});
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (content.length == 0 || !g_key_file_load_from_data(file, content.data, content.length,
                                                          G_KEY_FILE_KEEP_TRANSLATIONS, NULL))
        return false;
    notice->label = g_key_file_get_string(file, GROUP, "label", NULL);
    notice->url = g_key_file_get_string(file, GROUP, "url", NULL);
    notice->source = g_key_file_get_string(file, GROUP, "source", NULL);
    notice->format = g_key_file_get_string(file, GROUP, "format", NULL);
    notice->inbox = g_key_file_get_boolean(file, GROUP, "inbox", NULL);
    notice->problem = g_key_file_get_string(file, GROUP, "problem", NULL);
    notice->certificate_warning = g_key_file_get_string(file, GROUP, "certificate", NULL);
    notice->daemon = g_key_file_get_boolean(file, GROUP, "daemon", NULL);
    notice->next_retry_at = g_key_file_get_int64(file, GROUP, "next_retry", NULL);
    notice->unclean_start_at = g_key_file_get_int64(file, GROUP, "unclean_start", NULL);
    notice->readings_origin = (unsigned)g_key_file_get_uint64(file, GROUP, "readings", NULL);
    notice->reply_times.sum = g_key_file_get_int64(file, GROUP, "reply_time", NULL);
    for (size_t i = 0; i < REPLY_TIME_BUCKETS; i++)
        notice->reply_times.counts[i] = g_key_file_get_uint64(file, GROUP, bucket_key(i), NULL);
    return true;
}

static void put_text(GString *out, const char *key, const char *text, size_t longest)
{
    if (!text)
        return;
    g_autoptr(GString) value = g_string_new(NULL);
    text_append_printable(value, span_of(text));
    const char *end;
    g_utf8_validate_len(value->str, MIN(value->len, longest), &end);
    g_string_truncate(value, (size_t)(end - value->str));
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_append_printf(out, "%s=%s\n", key, value->str);
}

static void put_number(GString *out, const char *key, int64_t number)
{
    if (number != 0)
        g_string_append_printf(out, "%s=%" G_GINT64_FORMAT "\n", key, number);
}

void notice_write(const Folder *folder, const Notice *notice, unsigned *digest)
{
    g_autoptr(GString) text = g_string_new("[" GROUP "]\n");
    put_text(text, "label", notice->label, LONGEST_TEXT);
    put_text(text, "url", notice->url, LONGEST_TEXT);
    put_text(text, "source", notice->source, LONGEST_TEXT);
    put_text(text, "format", notice->format, LONGEST_TEXT);
    put_number(text, "inbox", notice->inbox);
    put_text(text, "problem", notice->problem, LONGEST_PROBLEM);
    put_text(text, "certificate", notice->certificate_warning, LONGEST_TEXT * 2);
    put_number(text, "daemon", notice->daemon);
    put_number(text, "next_retry", notice->next_retry_at);
    put_number(text, "unclean_start", notice->unclean_start_at);
    put_number(text, "readings", notice->readings_origin);
    put_number(text, "reply_time", notice->reply_times.sum);
    for (size_t i = 0; i < REPLY_TIME_BUCKETS; i++)
        put_number(text, bucket_key(i), (int64_t)notice->reply_times.counts[i]);
    unsigned new_digest = g_string_hash(text);
    if (new_digest == *digest)
        return;

    char padded[FILE_SIZE];
    memset(padded, '\n', sizeof padded);
    memcpy(padded, text->str, MIN(text->len, sizeof padded));
    AUTO_CLOSE int state = notice_open_place(folder);
    AUTO_CLOSE int fd = fs_open_or_create(state, NAME, folder->group);
    *digest = fd >= 0 && fs_write_at(fd, (Span){padded, sizeof padded}, 0) ? new_digest : 0;
}
