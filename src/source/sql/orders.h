/* What `smm sync` asks for. An order waits in the tray for the next run, whoever makes that. */
#pragma once

#include "source/sql/run.h"

#define ORDER_NOW "now"   /* failed rows need not wait */
#define ORDER_FULL "full" /* forget the position */

/* `order` is one of those, or what order_since() gave. */
bool order_give(Tray *tray, const char *order, GError **error) MUST_CHECK;

/* NULL unless `date` is such as 2027-01-31 or 2027-01-31 14:05. */
char *order_since(const char *date);

bool orders_carry_out(Run *run, TableRun *tables, size_t count, GError **error) MUST_CHECK;
