/* The answers that need the disk. They run on errands' threads, for those whom the guard let in. */
#pragma once

#include "listen/certificate.h"
#include "report/board.h"
#include "web/charts.h"
#include "web/server.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#define TEXT_CONTENT_TYPE "text/plain; charset=utf-8"
#define JSON_CONTENT_TYPE "application/json"

typedef struct {
    Board *board;
    Charts *charts;
    ConnectionCheck check;
    const Certificate *certificate; /* its own, or NULL */
} Desk;

/* As web_warning(). */
char *desk_warning(const Desk *desk);

typedef struct {
    const Desk *desk;
    struct evkeyvalq parameters;
    char *by;     /* who asks, for the log */
    Facts *facts; /* of the connection named by "path", if the route needs one */

    /* The answer: a 200 in JSON, with the outer braces seen to, unless these are changed. */
    int status;
    const char *content_type;
    GString *out;
} Call;

typedef enum {
    ROUTE_OPEN = 1 << 0,       /* needs no token */
    ROUTE_POST = 1 << 1,       /* changes something, or takes what must stay out of URLs */
    ROUTE_CONNECTION = 1 << 2, /* about one connection */
    ROUTE_DIALS = 1 << 3,      /* waits for another machine, for as long as its Timeout */
} RouteFlags;

typedef struct {
    const char *path;
    unsigned flags;
    void (*answer)(Call *call);
} Route;

/* Each ends with a NULL path. */
extern const Route view_routes[];
extern const Route action_routes[];

const Route *api_find_route(const char *path);
void api_answer(const Route *route, Call *call);

/* Empty if it was not given. */
const char *call_parameter(const Call *call, const char *name);

/* Whether a parameter gives this file's name, as JSON showed it: that spells out stray bytes. */
bool call_names(const Call *call, const char *parameter, const char *name);

/* Replaces the answer with a line of plain text. */
void call_say(Call *call, int status, const char *sentence);
