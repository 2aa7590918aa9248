#include "report/chronicle.h"

#include "report/needle.h"
#include "util/clock.h"
#include "util/fs.h"

#include <errno.h>
#include <fcntl.h>

#define TIME_LENGTH (sizeof "2027-01-31T14:05:09-05:00" - 1)
#define SUFFIX ".jsonl"

/* Fits a processor's cache, and is longer than any line. */
#define CHUNK_SIZE ((size_t)128 * 1024)

typedef struct {
    const Sieve *sieve;
    const char *day;
    bool stopped;

    /* Neighbouring lines mostly have the same. */
    char time_text[TIME_LENGTH + 1];
    int64_t time;
} Sifting;

bool chronicle_open(Folder *folder, const char *connection, GError **error)
{
    bool opened = folder_open(folder, connection, error);
    folder->read_only = true;
    return opened;
}

bool chronicle_open_place(Folder *folder, Place place, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (folder_open_place(folder, place, &failure) || failure->code == ENOENT)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static int compare_newest_first(const void *a, const void *b)
{
    return strcmp(*(char *const *)b, *(char *const *)a);
}

GPtrArray *chronicle_days(Folder *folder, int64_t since, GError **error)
{
    g_autoptr(GPtrArray) days = g_ptr_array_new_with_free_func(g_free);
    if (!chronicle_open_place(folder, PLACE_HISTORY, error))
        return NULL;
    if (folder->places[PLACE_HISTORY] < 0)
        return g_steal_pointer(&days);

    /* The daemon may be in another time zone. */
    ClockText first = clock_text(since - 2 * DAY);
    g_autoptr(DIR) entries = fs_list(folder->places[PLACE_HISTORY]);
    for (struct dirent *entry; entries && (entry = fs_next_entry(entries));) {
        const char *name = entry->d_name;
        if (strspn(name, "0123456789-") == DAY_LENGTH && g_str_equal(name + DAY_LENGTH, SUFFIX) &&
            strncmp(name, first.text, DAY_LENGTH) >= 0)
            g_ptr_array_add(days, g_strndup(name, DAY_LENGTH));
    }
    if (errno != 0) {
        fail_errno(error, "cannot list history/");
        return NULL;
    }
    g_ptr_array_sort(days, compare_newest_first);
    return g_steal_pointer(&days);
}

int chronicle_open_day(const Folder *folder, const char *day)
{
    char name[DAY_LENGTH + sizeof SUFFIX];
    g_snprintf(name, sizeof name, "%s" SUFFIX, day);
    return fs_open(folder->places[PLACE_HISTORY], name, O_RDONLY);
}

static int64_t read_time(Sifting *sifting, const char *text)
{
    if (memcmp(text, sifting->time_text, TIME_LENGTH) != 0) {
        memcpy(sifting->time_text, text, TIME_LENGTH);
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(sifting->time_text, NULL);
        sifting->time = time ? g_date_time_to_unix(time) * SECOND : 0;
    }
    return sifting->time;
}

static void visit(Sifting *sifting, Span text, uint64_t offset)
{
    if (text.length <= strlen(LINE_START) + TIME_LENGTH || text.data[text.length - 1] != '}')
        return;
    const Sieve *sieve = sifting->sieve;
    HistoryLine line = {sifting->day, offset, text,
                        read_time(sifting, text.data + strlen(LINE_START))};
    if (line.time > 0 && period_holds(sieve->period, line.time))
        sifting->stopped = !sieve->visit(sieve->context, &line);
}

/* A line that was cut short has the next one right behind it, so the last start is the one. */
static const char *find_last_start(const char *from, const char *end)
{
    for (const char *at = end; (at = memrchr(from, '{', (size_t)(at - from)));)
        if (span_starts_with((Span){at, (size_t)(end - at)}, LINE_START))
            return at;
    return NULL;
}

/* `lines` ends with a line feed. */
static void find_lines(const Sieve *sieve, const Needle *needle, Span lines, GArray *found)
{
    const char *end = lines.data + lines.length;
    for (const char *at = lines.data; (at = needle_find(needle, (Span){at, (size_t)(end - at)}));) {
        Span before = {lines.data, (size_t)(at - lines.data)};
        Span after = {at + needle->length, (size_t)(end - at) - needle->length};
        if (!sieve->counts || sieve->counts(before, after)) {
            const char *feed = memrchr(before.data, '\n', before.length);
            const char *stop = memchr(after.data, '\n', after.length);
            const char *start = find_last_start(feed ? feed : lines.data, stop);
            if (start && start <= at) {
                g_array_append_vals(found, &(Span){start, (size_t)(stop - start)}, 1);
                at = stop;
            }
        }
        at++;
    }
}

/* The whole lines of a chunk. One that `is_first` starts with a line. */
static Span whole_lines(Span chunk, bool is_first)
{
    const char *last = memrchr(chunk.data, '\n', chunk.length);
    if (!last)
        return (Span){chunk.data, 0};
    const char *second = (const char *)memchr(chunk.data, '\n', chunk.length) + 1;
    /* A line that fills the chunk is damage, but may end in a whole one. */
    const char *start = is_first || second == chunk.data + chunk.length ? chunk.data : second;
    return (Span){start, (size_t)(last + 1 - start)};
}

static bool sift(Sifting *sifting, int fd, uint64_t *from)
{
    Stamp stamp;
    if (!stamp_fd(fd, &stamp))
        return false;
    g_autofree char *buffer = g_malloc(CHUNK_SIZE);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(Span));
    g_autoptr(Needle) needle = needle_new(sifting->sieve->needle);
    const uint64_t first = *from;
    for (uint64_t end = stamp.size; end > first && !sifting->stopped;) {
        uint64_t start = end - MIN(end - first, CHUNK_SIZE);
        ssize_t length = fs_read_at(fd, buffer, end - start, start);
        if (length < 0)
            return false;
        Span lines = whole_lines((Span){buffer, (size_t)length}, start == first);
        uint64_t offset = start + (uint64_t)(lines.data - buffer);
        if (lines.length > 0)
            *from = MAX(*from, offset + lines.length);

        find_lines(sifting->sieve, needle, lines, g_array_set_size(found, 0));
        for (unsigned i = found->len; i > 0 && !sifting->stopped; i--) {
            Span line = g_array_index(found, Span, i - 1);
            visit(sifting, span_trim(line), start + (uint64_t)(line.data - buffer));
        }
        end = offset < end ? offset : start;
    }
    return true;
}

bool chronicle_sift_day(int fd, const char *day, uint64_t *from, const Sieve *sieve)
{
    return sift(&(Sifting){.sieve = sieve, .day = day}, fd, from);
}

bool chronicle_sift(Folder *folder, const Sieve *sieve, GError **error)
{
    g_autoptr(GPtrArray) days = chronicle_days(folder, sieve->period.since, error);
    bool whole = days != NULL;
    Sifting sifting = {.sieve = sieve};
    for (unsigned i = 0; days && i < days->len && !sifting.stopped; i++) {
        sifting.day = days->pdata[i];
        AUTO_CLOSE int fd = chronicle_open_day(folder, sifting.day);
        bool read = fd < 0 ? errno == ENOENT : sift(&sifting, fd, &(uint64_t){0});
        if (!read && whole)
            whole = fail_errno(error, "cannot read history/%s" SUFFIX, sifting.day);
    }
    return whole;
}

void chronicle_visit_line(int fd, const char *day, uint64_t offset, const Sieve *sieve)
{
    g_autofree char *buffer = g_malloc(CHUNK_SIZE);
    ssize_t length = fs_read_at(fd, buffer, CHUNK_SIZE, offset);
    const char *feed = length > 0 ? memchr(buffer, '\n', (size_t)length) : NULL;
    if (feed)
        visit(&(Sifting){.sieve = sieve, .day = day},
              span_trim((Span){buffer, (size_t)(feed - buffer)}), offset);
}

void chronicle_note_trouble(char **trouble, const char *connection, GError **error)
{
    if (!*trouble) {
        g_autofree char *sentence = g_strdup_printf("%s: %s", connection, (*error)->message);
        *trouble = g_utf8_make_valid(sentence, -1);
    }
    g_clear_error(error);
}
