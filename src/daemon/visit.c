#include "daemon/visit.h"

#include "daemon/root.h"

static bool watch_requests(const Visit *visit, const char *name)
{
    g_autofree char *path = g_build_filename(visit->path, name, NULL);
    return watch_move(visit->request_watch, path);
}

/* Returns true if a watch is new. */
static bool follow_report(const Visit *visit)
{
    const Report *report = &visit->report;
    if (visit->is_last || report->standing == STANDING_GONE)
        return false;
    if (report->request_folder && watch_is_on(visit->request_watch, report->request_inode))
        return false;

    /* A new request folder may mean that the whole connection was replaced. */
    bool new_folder = watch_move(visit->folder_watch, visit->path);
    bool new_requests = report->request_folder && watch_requests(visit, report->request_folder);
    return new_folder || new_requests;
}

static void serve(Visit *visit)
{
    /* A backlog can make the first turn long, so guess at what the report will say to watch. */
    if (!visit->served && !watch_requests(visit, "request"))
        watch_requests(visit, "requests");
    visit->served = true;

    visit->report = connection_serve(visit->connection);
    if (follow_report(visit)) {
        connection_nudge(visit->connection, NUDGE_SETTINGS | NUDGE_REQUESTS);
        visit->report.wake_at = 0;
    }
}

void visit_run(void *data)
{
    Visit *visit = data;
    if (visit->connection) {
        serve(visit);
    } else if (visit->is_root) {
        visit->claimed = !visit->wants_claim || root_claim(visit->path, &visit->claim);
        visit->sighting = root_resolve(visit->path);
    } else {
        if (atomic_exchange(&visit->must_list, false))
            visit->listed = (Stamp){0};
        visit->sighting = search_folder(visit->path, visit->folder_watch, &visit->listed);
    }
}
