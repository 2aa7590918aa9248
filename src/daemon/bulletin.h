/* What the operator is told, and how a run ends. */
#pragma once

#include "daemon/supervisor.h"

typedef struct {
    ServeMode mode;
    Notify notify;
    Summary summary;
    char *near_miss;
    bool starting; /* a daemon that may yet leave to another keeps quiet about being locked out */
} Bulletin;

/* What is known of one connection. It starts zeroed. */
typedef struct {
    bool is_repeat; /* the connection was served before in this run */
    bool seen;      /* it has been served, and was there */
    Standing standing;
    char *problem;
    bool told;
    uint64_t accepted;
    uint64_t rejected;
    unsigned held_files;
} Account;

void bulletin_say(const Bulletin *bulletin, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says it, and with SERVE_ONCE makes the run end no better than `ending`. */
void bulletin_complain(Bulletin *bulletin, Ending ending, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

void bulletin_complain_of_no_connection(Bulletin *bulletin);

/* A daemon says what has changed. Of a report made while `stopping`, only the counts matter. */
void bulletin_report(Bulletin *bulletin, const char *path, Account *account, const Report *report,
                     bool stopping);

/* A daemon says how the connection stands, unless it has done so. */
void bulletin_tell(const Bulletin *bulletin, const char *path, Account *account);

/* Adds the account to the summary, and zeroes it. With SERVE_ONCE, says what is amiss. */
void bulletin_close(Bulletin *bulletin, const char *path, Account *account);
