/* Facts in Prometheus's text format. They hold no patient data, and so no file names. */
#pragma once

#include "report/facts.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* `facts` is an array of Facts, as board_read() gives it. */
void metrics_append(GString *out, const GPtrArray *facts);

/* Those of the web server itself. */
void metrics_append_web(GString *out, bool certificate_warning);
