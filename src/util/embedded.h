/* A text file that embed.sh has built into the program. An array of them ends with a NULL name. */
#pragma once

typedef struct {
    const char *name;
    const char *text;
} Embedded;
