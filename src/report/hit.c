#include "report/hit.h"

#include "report/glance.h"

#include <inttypes.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

const char *fate_name(Fate fate)
{
    static const char *const names[] = {[FATE_WAITING] = "waiting",
                                        [FATE_ACCEPTED] = "accepted",
                                        [FATE_REJECTED] = "rejected",
                                        [FATE_UNKNOWN] = "unknown"};
    return names[fate];
}

Hit *hit_new(const char *connection)
{
    Hit *hit = g_atomic_rc_box_new0(Hit);
    hit->connection = g_intern_string(connection);
    hit->whereabouts = g_new0(Whereabouts, 1);
    return hit;
}

GPtrArray *hits_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)hit_unref);
}

void hit_add_handover(Hit *hit, const char *target, uint64_t number)
{
    g_autofree char *path = target_path(hit->connection, target);
    hit->onward = g_renew(Handover, hit->onward, hit->onward_count + 1);
    hit->onward[hit->onward_count++] = (Handover){g_intern_string(path), number};
}

Hit *hit_of_handover(Handover handover, Fate fate, int64_t time, const char *reason)
{
    Hit *hit = hit_new(handover.folder);
    hit->received = handover.number;
    hit->time = time;
    hit->file = g_strdup("");
    hit->control_id = g_strdup("");
    hit->patient = g_strdup("");
    hit->destination = g_strdup("");
    hit->fate = fate;
    hit->reason = g_strdup(reason);
    return hit;
}

bool hit_is_kept_back(const Hit *hit)
{
    return hit->fate == FATE_ACCEPTED && g_str_has_prefix(hit->reason, NOT_SENT);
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
    g_free(hit->onward);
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
    hit->received = number_of(json_object_get(object, "received"));
    json_t *onward = json_object_get(object, "onward");
    for (void *at = json_object_iter(onward); at; at = json_object_iter_next(onward, at))
        hit_add_handover(hit, json_object_iter_key(at), number_of(json_object_iter_value(at)));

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
