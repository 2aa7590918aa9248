/* Questions on the terminal that is standard input. */
#pragma once

#include "config/plain_text.h"

/* The line that was typed, or NULL if the input has ended. */
Secret *ask(const char *question);

/* As ask(), but what is typed is not shown. */
Secret *ask_unseen(const char *question);
