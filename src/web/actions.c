/* The page's buttons. */
#include "queue/control.h"
#include "report/json.h"
#include "spool/folder.h"
#include "util/log.h"
#include "web/api.h"

enum {
    HTTP_CONFLICT = 409,
};

/* Takes both the sentence and the error. */
static void tell(Call *call, char *sentence, GError **error)
{
    if (sentence)
        json_put_text(call->out, "said", sentence);
    else
        call_say(call, HTTP_CONFLICT, (*error)->message);
    g_free(sentence);
    g_clear_error(error);
}

static void retry_now(Call *call)
{
    GError *error = NULL;
    tell(call, control_retry(call->facts->path, call->by, &error), &error);
}

static void pause_sending(Call *call)
{
    GError *error = NULL;
    tell(call, control_pause(call->facts->path, call->by, &error), &error);
}

static void resume_sending(Call *call)
{
    GError *error = NULL;
    tell(call, control_resume(call->facts->path, call->by, &error), &error);
}

static void skip_first(Call *call)
{
    GError *error = NULL;
    bool whole_file = g_str_equal(call_parameter(call, "what"), "file");
    tell(call, control_skip(call->facts->path, whole_file, call->by, &error), &error);
}

static void resend_file(Call *call)
{
    const GPtrArray *names = call->facts->rejected_files;
    for (unsigned i = 0; i < names->len; i++) {
        if (call_names(call, "name", names->pdata[i])) {
            GError *error = NULL;
            tell(call, control_resend(call->facts->path, names->pdata[i], call->by, &error),
                 &error);
            return;
        }
    }
    call_say(call, HTTP_NOTFOUND, "This connection has no rejected file of that name.");
}

static void log_test(const Call *call, bool passed)
{
    Folder folder;
    if (!folder_open(&folder, call->facts->path, NULL))
        return;
    Log *log = log_new();
    log_line(log, "connection tested by %s: %s", call->by, passed ? "passed" : "failed");
    log_flush(log, folder.fd, folder.group);
    log_free(log);
    folder_close(&folder);
}

static void test_connection(Call *call)
{
    g_autoptr(GString) report = g_string_new(NULL);
    bool passed = call->desk->check(call->facts->path, true, report);
    log_test(call, passed);
    json_put_text(call->out, "said", report->str);
    json_put_flag(call->out, "failed", !passed);
}

const Route action_routes[] = {
    {"/api/retry", ROUTE_POST | ROUTE_CONNECTION, retry_now},
    {"/api/pause", ROUTE_POST | ROUTE_CONNECTION, pause_sending},
    {"/api/resume", ROUTE_POST | ROUTE_CONNECTION, resume_sending},
    {"/api/skip", ROUTE_POST | ROUTE_CONNECTION, skip_first},
    {"/api/resend", ROUTE_POST | ROUTE_CONNECTION, resend_file},
    {"/api/test", ROUTE_POST | ROUTE_CONNECTION | ROUTE_DIALS, test_connection},
    {0},
};
