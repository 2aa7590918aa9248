#include "report/hit.h"

#include <inttypes.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

const char *fate_name(Fate fate)
{
    static const char *const names[] = {
        [FATE_WAITING] = "waiting", [FATE_ACCEPTED] = "accepted", [FATE_REJECTED] = "rejected"};
    return names[fate];
}

Hit *hit_new(const char *connection)
{
    Hit *hit = g_atomic_rc_box_new0(Hit);
    hit->connection = g_intern_string(connection);
    hit->whereabouts = g_new0(Whereabouts, 1);
    return hit;
}

Hit *hit_ref(Hit *hit)
{
    return g_atomic_rc_box_acquire(hit);
}

static void hit_clear(void *data)
{
    Hit *hit = data;
    g_free(hit->bookmark);
    g_free(hit->file);
    g_free(hit->control_id);
    g_free(hit->patient);
    g_free(hit->destination);
    g_free(hit->reason);
    g_free(hit->whereabouts->name);
    g_free(hit->whereabouts->charset);
    g_free(hit->whereabouts);
}

void hit_unref(Hit *hit)
{
    g_atomic_rc_box_release_full(hit, hit_clear);
}

static char *text_at(const json_t *object, const char *key)
{
    return span_dup(span_of(json_string_value(json_object_get(object, key))));
}

static uint64_t number_of(const json_t *value)
{
    json_int_t number = json_integer_value(value);
    return (uint64_t)MAX(number, 0);
}

static Extent extent_at(const json_t *object, const char *key)
{
    const json_t *parts = json_object_get(object, key);
    return (Extent){number_of(json_array_get(parts, 0)), number_of(json_array_get(parts, 1)),
                    (uint32_t)number_of(json_array_get(parts, 2))};
}

Hit *hit_from_line(const char *connection, const HistoryLine *line)
{
    g_autoptr(json_t) object = json_loadb(line->text.data, line->text.length, 0, NULL);
    Span verdict = span_of(json_string_value(json_object_get(object, "verdict")));
    Fate fate = span_is(verdict, fate_name(FATE_REJECTED)) ? FATE_REJECTED : FATE_ACCEPTED;
    if (!span_is(verdict, fate_name(fate)))
        return NULL;

    Hit *hit = hit_new(connection);
    hit->bookmark = g_strdup_printf("%s.%" PRIu64, line->day, line->offset);
    hit->time = line->time;
    hit->file = text_at(object, "file");
    hit->ordinal = number_of(json_object_get(object, "ordinal"));
    hit->control_id = text_at(object, "control_id");
    hit->patient = text_at(object, "ordering_key");
    hit->destination = text_at(object, "destination");
    hit->fate = fate;
    hit->reason = text_at(object, "reason");
    hit->tries = (unsigned)number_of(json_object_get(object, "tries"));

    const json_t *position = json_object_get(object, "backup");
    *hit->whereabouts = (Whereabouts){
        .is_known = position != NULL,
        .place = PLACE_BACKUP,
        .position = number_of(position),
        .charset = g_strdup(json_string_value(json_object_get(object, "charset"))),
        .sent = extent_at(object, "sent"),
        .reply = extent_at(object, "response"),
    };
    return hit;
}
