#include "web/api.h"

#include "listen/validity.h"
#include "report/json.h"
#include "util/clock.h"

char *desk_warning(const Desk *desk)
{
    Validity validity;
    g_autofree char *warning =
        desk->certificate && validity_read(desk->certificate->x509, &validity)
            ? validity_warning(validity, "web page's")
            : NULL;
    return warning ? g_strconcat(warning, ", then restart smm", NULL) : NULL;
}

static const Route *find_in(const Route *route, const char *path)
{
    while (route->path && !g_str_equal(route->path, path))
        route++;
    return route->path ? route : NULL;
}

const Route *api_find_route(const char *path)
{
    const Route *view = find_in(view_routes, path);
    return view ? view : find_in(action_routes, path);
}

const char *call_parameter(const Call *call, const char *name)
{
    const char *value = evhttp_find_header(&call->parameters, name);
    return value ? value : "";
}

bool call_names(const Call *call, const char *parameter, const char *name)
{
    const char *given = call_parameter(call, parameter);
    g_autofree char *shown = text_printable(name);
    return g_str_equal(given, name) || g_str_equal(given, shown);
}

void call_say(Call *call, int status, const char *sentence)
{
    call->status = status;
    call->content_type = TEXT_CONTENT_TYPE;
    g_string_truncate(call->out, 0);
    text_append_printable(call->out, span_of(sentence));
    g_string_append_c(call->out, '\n');
}

static Facts *find_connection(const Call *call)
{
    Board *board = call->desk->board;
    Facts *named = board_read_one(board, call_parameter(call, "path"));
    if (named)
        return named;
    g_autoptr(GPtrArray) all = board_read(board, 5 * SECOND);
    for (unsigned i = 0; i < all->len; i++) {
        const Facts *facts = all->pdata[i];
        if (call_names(call, "path", facts->path))
            return board_read_one(board, facts->path);
    }
    return NULL;
}

void api_answer(const Route *route, Call *call)
{
    g_autoptr(Facts) facts = route->flags & ROUTE_CONNECTION ? find_connection(call) : NULL;
    if (route->flags & ROUTE_CONNECTION && !facts) {
        call_say(call, HTTP_NOTFOUND, "This smm serves no such connection.");
        return;
    }
    /* Each such request would keep one of the few threads, until none served the other folders. */
    if (facts && facts->hangs) {
        call_say(call, HTTP_SERVUNAVAIL, facts->problem);
        return;
    }
    call->facts = facts;
    call->status = HTTP_OK;
    call->content_type = JSON_CONTENT_TYPE;
    json_put_open(call->out, NULL, '{');
    json_put_time(call->out, "now", g_get_real_time());
    route->answer(call);
    if (g_str_equal(call->content_type, JSON_CONTENT_TYPE))
        json_put_close(call->out, '}');
    call->facts = NULL;
}
