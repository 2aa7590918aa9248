/* smm.trace.txt: what each exchange was and what came of it, for any transport. Any lane may call.
 */
#pragma once

#include "config/settings.h"
#include "queue/delivery.h"

typedef struct Trace Trace;

/* NULL if `Trace` is off. `folder` must be open for trace_flush(), whose failures go to `log`. */
Trace *trace_new(const Settings *settings, const Folder *folder, Log *log);
void trace_free(Trace *trace);

/* Adds, in memory, a delivery whose parcel has its outcome. */
void trace_add(Trace *trace, const Delivery *delivery, int64_t duration);

/* Waits for the disk, so that lanes cannot outrun it. */
void trace_flush(Trace *trace);
