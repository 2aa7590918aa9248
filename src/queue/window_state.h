/* What window.c and window_pending.c share. */
#pragma once

#include "queue/window.h"

struct Window {
    GMutex lock;
    GCond changed;
    Bell *bell;
    Ledger *ledger;
    unsigned concurrency;

    Feed feed;
    GPtrArray *fresh;
    bool dry;

    GQueue in_file_order;
    GQueue open; /* without an outcome, in file order */
    GQueue pending;
    size_t weight;
    unsigned count; /* with those that the clerk holds */
    size_t weight_when_full;
    unsigned count_when_full;
    unsigned in_flight;
    unsigned waiting_lanes;
    FileId last_started;

    Pace *pace;
    Skip *skip;
    int64_t send_interval;
    Trial trial;
    bool halted;
    Outcome failure;
    GError *error;

    uint64_t serial;
    int64_t unsynced_since;
    bool told_filling_up;
    uint64_t answers;
    uint64_t answered_bytes;
};

/* These are for one who holds the lock. */
void window_halt_locked(Window *window, const Outcome *failure);
void window_journal(Window *window, Delivery *delivery);
