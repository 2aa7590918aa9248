#include "spool/history.h"

#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

static HistoryMark today(void)
{
    HistoryMark mark = {0};
    g_snprintf(mark.file, sizeof mark.file, "%.10s.jsonl", clock_text(g_get_real_time()).text);
    return mark;
}

bool history_is_current(const History *history)
{
    return history->output.is_open && g_str_equal(history->output.name.text, today().file);
}

HistoryMark history_mark(const History *history)
{
    HistoryMark mark = {.length = output_length(&history->output)};
    g_strlcpy(mark.file, history->output.name.text, sizeof mark.file);
    return mark;
}

bool history_open(History *history, Spool *spool, GError **error)
{
    output_close(&history->output);
    if (!output_open(&history->output, spool, PLACE_HISTORY, today().file, 0, false, error))
        return false;
    if (!history->line)
        history->line = g_string_new(NULL);

    HistoryMark found = history_mark(history);
    HistoryMark recorded = ledger_state(spool->ledger).history;
    if (found.length == recorded.length && g_str_equal(found.file, recorded.file))
        return true;
    if (!output_sync_as_found(&history->output, spool, error))
        return false;
    ledger_save(spool->ledger, NULL, 0, &found);
    return ledger_sync(spool->ledger, error);
}

void history_clear(History *history)
{
    output_clear(&history->output);
    g_clear_pointer(&history->line, string_free);
}

static void add_text(GString *line, const char *key, const char *value)
{
    g_string_append(line, key);
    text_append_json(line, span_of(value));
}

static void add_number(GString *line, const char *key, uint64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    g_string_append(line, key);
    string_append_span(line, (Span){digits + start, sizeof digits - start});
}

Extent extent_just_written(const Output *output, const GString *text)
{
    if (!text || text->len == 0)
        return (Extent){0};
    return (Extent){output_length(output) - text->len, text->len,
                    (uint32_t)crc32_z(0, (const Bytef *)text->str, text->len)};
}

static void add_extent(GString *line, const char *key, Extent extent)
{
    if (extent.length == 0)
        return;
    add_number(line, key, extent.offset);
    add_number(line, ",", extent.length);
    add_number(line, ",", extent.checksum);
    g_string_append_c(line, ']');
}

/* For a text with its password masked, or from before a restart: rules need not give it again. */
static Message *read_back(const Format *format, const GString *text)
{
    ReadOptions options = {.charset = "UTF-8",
                           .max_message_size = text->len + 1,
                           .file_name = "",
                           .memory = span_of_string(text)};
    g_autoptr(Reader) reader = format->open(IN_MEMORY, 0, &options);
    Message *message;
    if (!format->next(reader, &message, NULL) || !message)
        return NULL;
    message_skim(message);
    return message;
}

/* The file may have been given a number, and rules may have changed the control id. */
static void add_other_names(GString *line, const HistoryEntry *entry)
{
    if (!g_str_equal(entry->job->name, entry->job->output_name))
        add_text(line, ",\"request\":", entry->job->name);
    const GString *text = entry->note->sent;
    const Copy *copy = entry->copy;
    const Message *sent = copy->outgoing ? copy->outgoing : copy->part;
    g_autoptr(Message) earlier = NULL;
    if (text && !g_string_equal(text, sent->text))
        sent = earlier = read_back(sent->format, text);
    if (text && sent && !g_str_equal(sent->control_id, copy->part->control_id))
        add_text(line, ",\"sent_id\":", sent->control_id);
}

static void add_target(void *data, const char *folder, uint64_t number)
{
    GString *line = data;
    add_text(line, line->str[line->len - 1] == '{' ? "" : ",", folder);
    add_number(line, ":", number);
}

/* What leads from a route's line to those of its targets. */
static void add_trail(GString *line, const HistoryEntry *entry)
{
    if (entry->job->received)
        add_number(line, ",\"received\":", entry->job->received + entry->note->ordinal - 1);
    const GString *onward = entry->note->outcome.onward;
    if (!onward)
        return;
    onward_visit(onward, add_target, g_string_append(line, ",\"onward\":{"));
    g_string_append_c(line, '}');
}

static void add_whereabouts(GString *line, const HistoryEntry *entry)
{
    const Copy *copy = entry->copy;
    const Message *kept = entry->sent.length && copy->outgoing ? copy->outgoing : copy->part;
    if (kept->charset)
        add_text(line, ",\"charset\":", kept->charset);
    add_number(line, ",\"backup\":", copy->part->start);
    add_extent(line, ",\"sent\":[", entry->sent);
    add_extent(line, ",\"response\":[", entry->reply);
}

void history_add(History *history, const HistoryEntry *entry)
{
    const Note *note = entry->note;
    const Message *message = entry->copy->part;
    if (note->time / SECOND != history->second) {
        history->second = note->time / SECOND;
        history->time = clock_text(note->time);
    }
    GString *line = g_string_truncate(history->line, 0);
    add_text(line, "{\"time\":", history->time.text);
    add_text(line, ",\"file\":", entry->job->output_name);
    add_number(line, ",\"ordinal\":", note->ordinal);
    add_text(line, ",\"control_id\":", message->control_id);
    add_text(line, ",\"ordering_key\":", message->ordering_key);
    add_text(line, ",\"destination\":", entry->copy->destination->label);
    add_text(line,
             ",\"verdict\":", note->outcome.verdict == VERDICT_ACCEPTED ? "accepted" : "rejected");
    add_text(line, ",\"reason\":", note->outcome.reason);
    add_number(line, ",\"tries\":", note->tries);
    add_other_names(line, entry);
    add_trail(line, entry);
    add_whereabouts(line, entry);
    g_string_append(line, "}\n");
    sink_write(output_sink(&history->output), span_of_string(line));
}

bool history_cut_back(Spool *spool, GError **error)
{
    HistoryMark mark = ledger_state(spool->ledger).history;
    AUTO_CLOSE int fd = fs_open(spool_place(spool, PLACE_HISTORY), mark.file, O_RDWR);
    if (fd < 0 && errno == ENOENT)
        return true;
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size < 0 || ((uint64_t)size > mark.length && ftruncate(fd, (off_t)mark.length) != 0))
        return fail_errno(error, "cannot write history/%s", mark.file);
    sync_group_add(&spool->syncs, fd);
    return true;
}
