#include "source/sql/run.h"

#include "util/clock.h"

#include <poll.h>
#include <sys/eventfd.h>

/* To begin again costs a connection, and perhaps a scan. */
#define PATIENCE (2 * SECOND)

bool table_store(TableRun *table, const Consignment *consignment, GError **error)
{
    position_note(&table->position, &table->notes);
    if (!notes_store(&table->notes, table->run->door, consignment, error))
        return false;
    position_publish(&table->position, door_readings(table->run->door));
    return true;
}

bool run_wait_for_room(Run *run, size_t *rows, GError **error)
{
    Door *door = run->door;
    if (door_max_waiting(door))
        *rows = MIN(*rows, door_max_waiting(door));
    int64_t until = g_get_monotonic_time() + PATIENCE;
    struct pollfd signal = {.fd = door_signal(door), .events = POLLIN};
    for (eventfd_t count; eventfd_read(signal.fd, &count), !door_is_open(door);) {
        int64_t left = until - g_get_monotonic_time();
        if (left <= 0 || *door_is_closing(door))
            return db_fail(error, VERDICT_NONE, "the folder takes no more for now");
        poll(&signal, 1, (int)(left / MILLISECOND) + 1);
    }
    return true;
}
