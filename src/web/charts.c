#include "web/charts.h"

#include "report/json.h"
#include "report/throughput.h"
#include "util/locked.h"

enum {
    RING_SIZE = 720,
    LEAST_SECONDS_APART = 2,
    MOST_THROUGHPUTS = 16,
};

typedef struct {
    uint32_t second; /* since 1970 */
    uint32_t waiting;
} Sample;

struct Charts {
    GMutex lock;
    GHashTable *backlogs;    /* from a path to a GArray of its last Samples */
    GHashTable *throughputs; /* from a path to a Throughput that no thread is using */
};

static GHashTable *backlogs_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

Charts *charts_new(void)
{
    Charts *charts = g_new0(Charts, 1);
    g_mutex_init(&charts->lock);
    charts->backlogs = backlogs_new();
    charts->throughputs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)throughput_free);
    return charts;
}

void charts_free(Charts *charts)
{
    g_hash_table_unref(charts->backlogs);
    g_hash_table_unref(charts->throughputs);
    g_mutex_clear(&charts->lock);
    g_free(charts);
}

static bool is_worth_adding(GArray *ring, Sample sample)
{
    if (ring->len == 0)
        return true;
    Sample *last = &g_array_index(ring, Sample, ring->len - 1);
    if (sample.second < last->second + LEAST_SECONDS_APART)
        return false;
    /* A level stretch needs only its two ends. */
    if (ring->len > 1 && last[0].waiting == sample.waiting && last[-1].waiting == sample.waiting) {
        *last = sample;
        return false;
    }
    return true;
}

static GArray *sample(Charts *charts, const Facts *facts)
{
    GArray *ring = g_hash_table_lookup(charts->backlogs, facts->path);
    if (!ring) {
        ring = g_array_new(false, false, sizeof(Sample));
        g_hash_table_insert(charts->backlogs, g_strdup(facts->path), ring);
    }
    Sample sample = {(uint32_t)(facts->read_at / SECOND),
                     (uint32_t)MIN(facts->waiting, UINT32_MAX)};
    if (is_worth_adding(ring, sample))
        g_array_append_val(ring, sample);
    if (ring->len > RING_SIZE)
        g_array_remove_index(ring, 0);
    return ring;
}

void charts_sample_all(Charts *charts, const GPtrArray *all)
{
    LOCKED(charts);
    GHashTable *kept = backlogs_new();
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        g_hash_table_insert(kept, g_strdup(facts->path), g_array_ref(sample(charts, facts)));
    }
    g_hash_table_unref(charts->backlogs);
    charts->backlogs = kept;
}

void charts_put_backlog(Charts *charts, const Facts *facts, GString *out)
{
    LOCKED(charts);
    const GArray *ring = sample(charts, facts);
    json_put_open(out, "backlog", '[');
    for (unsigned i = 0; i < ring->len; i++) {
        Sample sample = g_array_index(ring, Sample, i);
        json_put_open(out, NULL, '{');
        json_put_time(out, "time", sample.second * SECOND);
        json_put_count(out, "waiting", sample.waiting);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}

static Throughput *borrow_throughput(Charts *charts, const char *path)
{
    LOCKED(charts);
    g_autofree void *key = NULL;
    void *throughput = NULL;
    g_hash_table_steal_extended(charts->throughputs, path, &key, &throughput);
    return throughput ? throughput : throughput_new(path);
}

static void return_throughput(Charts *charts, const char *path, Throughput *throughput)
{
    LOCKED(charts);
    if (g_hash_table_size(charts->throughputs) >= MOST_THROUGHPUTS)
        g_hash_table_remove_all(charts->throughputs);
    g_hash_table_insert(charts->throughputs, g_strdup(path), throughput);
}

void charts_put_throughput(Charts *charts, const char *path, int64_t width, GString *out)
{
    Bucket buckets[CHART_BARS];
    Throughput *throughput = borrow_throughput(charts, path);
    throughput_read(throughput, width, buckets, CHART_BARS);
    return_throughput(charts, path, throughput);

    json_put_open(out, "throughput", '[');
    for (const Bucket *bucket = buckets; bucket < buckets + CHART_BARS; bucket++) {
        json_put_open(out, NULL, '{');
        json_put_time(out, "time", bucket->start);
        json_put_count(out, "accepted", bucket->accepted);
        json_put_count(out, "rejected", bucket->rejected);
        json_put_close(out, '}');
    }
    json_put_close(out, ']');
}
