/* What the charts need remembered between requests. Any thread may call. */
#pragma once

#include "report/facts.h"

typedef struct Charts Charts;

Charts *charts_new(void);
void charts_free(Charts *charts);

/* Notes the backlog of each of `all`, an array of Facts, and forgets other connections. */
void charts_sample_all(Charts *charts, const GPtrArray *all);

/* Notes this backlog too, and writes the member "backlog". */
void charts_put_backlog(Charts *charts, const Facts *facts, GString *out);

/* Writes the member "throughput", with bars that are `width` wide. Blocks on the disk. */
#define CHART_BARS 60
void charts_put_throughput(Charts *charts, const char *path, int64_t width, GString *out);
