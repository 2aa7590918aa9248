/* Takes in a batch on a thread of its own, while the connection's thread files and retires. With
 * many small files, both are mostly waiting for the file system. */
#pragma once

#include "spool/scanner.h"

typedef struct Porter Porter;

/* NULL if the next batch is not worth a thread, or cannot have one. The scanner is the porter's
 * until it has finished. */
Porter *porter_start(Scanner *scanner, const Spool *spool, const IntakeRules *rules);
bool porter_finish(Porter *porter, GError **error) MUST_CHECK;
