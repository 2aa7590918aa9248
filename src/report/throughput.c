#include "report/throughput.h"

#include "report/chronicle.h"
#include "util/fs.h"

#define VERDICT_KEY "\"verdict\":\""

/* What has been read of one day's file. */
typedef struct {
    Stamp stamp;
    uint64_t length;
    GHashTable *minutes; /* of Bucket, by its start */
} Day;

struct Throughput {
    char *connection;
    GHashTable *days; /* by date */
};

static void day_free(Day *day)
{
    g_hash_table_unref(day->minutes);
    g_free(day);
}

Throughput *throughput_new(const char *connection)
{
    Throughput *throughput = g_new(Throughput, 1);
    throughput->connection = g_strdup(connection);
    throughput->days =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)day_free);
    return throughput;
}

void throughput_free(Throughput *throughput)
{
    g_hash_table_unref(throughput->days);
    g_free(throughput->connection);
    g_free(throughput);
}

static bool count_line(void *context, const HistoryLine *line)
{
    Day *day = context;
    int64_t start = line->time - line->time % MINUTE;
    Bucket *minute = g_hash_table_lookup(day->minutes, &start);
    if (!minute) {
        minute = g_new0(Bucket, 1);
        minute->start = start;
        g_hash_table_insert(day->minutes, &minute->start, minute);
    }
    Span rejected = span_of(VERDICT_KEY "rejected");
    bool is_rejected = memmem(line->text.data, line->text.length, rejected.data, rejected.length);
    ++*(is_rejected ? &minute->rejected : &minute->accepted);
    return true;
}

/* NULL if it cannot be read. */
static const Day *catch_up(Throughput *throughput, const Folder *folder, const char *date)
{
    AUTO_CLOSE int fd = chronicle_open_day(folder, date);
    Stamp stamp;
    if (fd < 0 || !stamp_fd(fd, &stamp))
        return NULL;
    Day *day = g_hash_table_lookup(throughput->days, date);
    if (!day || !stamp_same_file(&stamp, &day->stamp) || stamp.size < day->length) {
        day = g_new(Day, 1);
        *day = (Day){stamp, 0, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
        g_hash_table_insert(throughput->days, g_strdup(date), day);
    }
    Sieve sieve = {.needle = span_of(VERDICT_KEY), .visit = count_line, .context = day};
    if (chronicle_sift_day(fd, date, &day->length, &sieve))
        return day;
    g_hash_table_remove(throughput->days, date);
    return NULL;
}

static void add_day(const Day *day, int64_t width, Bucket *buckets, size_t count)
{
    GHashTableIter minutes;
    g_hash_table_iter_init(&minutes, day->minutes);
    for (void *value; g_hash_table_iter_next(&minutes, NULL, &value);) {
        const Bucket *minute = value;
        int64_t index = (minute->start - buckets[0].start) / width;
        if (minute->start >= buckets[0].start && index < (int64_t)count) {
            buckets[index].accepted += minute->accepted;
            buckets[index].rejected += minute->rejected;
        }
    }
}

static gboolean is_before(void *date, void *day G_GNUC_UNUSED, void *first)
{
    return strncmp(date, first, DAY_LENGTH) < 0;
}

void throughput_read(Throughput *throughput, int64_t width, Bucket *buckets, size_t count)
{
    int64_t now = g_get_real_time();
    int64_t start = now - now % width - (int64_t)(count - 1) * width;
    for (size_t i = 0; i < count; i++)
        buckets[i] = (Bucket){.start = start + (int64_t)i * width};

    Folder folder;
    g_autoptr(GPtrArray) dates = chronicle_open(&folder, throughput->connection, NULL)
                                     ? chronicle_days(&folder, start, NULL)
                                     : NULL;
    for (unsigned i = 0; dates && i < dates->len; i++) {
        const Day *day = catch_up(throughput, &folder, dates->pdata[i]);
        if (day)
            add_day(day, width, buckets, count);
    }
    folder_close(&folder);
    ClockText out_of_reach = clock_text(now - 2 * THROUGHPUT_REACH);
    g_hash_table_foreach_remove(throughput->days, is_before, out_of_reach.text);
}
