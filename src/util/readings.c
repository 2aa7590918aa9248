#include "util/readings.h"

#include "util/locked.h"

struct Readings {
    GMutex lock;
    GArray *list;
    bool are_new;
    Waker waker;
};

Readings *readings_new(void)
{
    Readings *readings = g_new0(Readings, 1);
    g_mutex_init(&readings->lock);
    readings->list = g_array_new(false, false, sizeof(Reading));
    return readings;
}

void readings_free(Readings *readings)
{
    g_array_unref(readings->list);
    g_mutex_clear(&readings->lock);
    g_free(readings);
}

void readings_set_waker(Readings *readings, Waker waker)
{
    LOCKED(readings);
    readings->waker = waker;
}

static void note_change(Readings *readings)
{
    if (!readings->are_new)
        waker_wake(readings->waker);
    readings->are_new = true;
}

void readings_set(Readings *readings, Reading reading)
{
    if (!readings)
        return;
    reading.topic = g_intern_string(reading.topic);
    reading.subject = g_intern_string(reading.subject);
    reading.name = g_intern_string(reading.name);
    LOCKED(readings);
    for (unsigned i = 0; i < readings->list->len; i++) {
        Reading *old = &g_array_index(readings->list, Reading, i);
        if (old->topic == reading.topic && old->subject == reading.subject &&
            old->name == reading.name) {
            if (old->value != reading.value)
                note_change(readings);
            *old = reading;
            return;
        }
    }
    g_array_append_val(readings->list, reading);
    note_change(readings);
}

void readings_forget_all(Readings *readings)
{
    LOCKED(readings);
    g_array_set_size(readings->list, 0);
}

GArray *readings_list(Readings *readings)
{
    LOCKED(readings);
    readings->are_new = false;
    return g_array_copy(readings->list);
}

bool readings_are_new(Readings *readings)
{
    LOCKED(readings);
    return readings->are_new;
}
