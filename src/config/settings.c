#include "config/settings.h"

#include "config/certificates.h"
#include "config/findings.h"
#include "config/inputs.h"
#include "config/listening.h"
#include "config/members.h"
#include "config/peers.h"
#include "config/receiving.h"
#include "config/sketch.h"
#include "config/treating.h"
#include "config/values.h"
#include "transport/identity.h"
#include "util/clock.h"

static void check_hours(Settings *settings, const Block *first)
{
    const Entry *start = block_get(first, "Enable Time Start");
    const Entry *end = block_get(first, "Enable Time End");
    if (!start || !end) {
        const Entry *lone = start ? start : end;
        if (lone)
            findings_add(settings->warnings, lone->line,
                         "%s has no effect alone, so smm sends at all hours; add Enable Time %s",
                         lone->key->name, start ? "End" : "Start");
        return;
    }
    Hours hours = settings->hours;
    bool both_read = hours.start != HOURS_UNSET && hours.end != HOURS_UNSET;
    if (both_read && (hours.start == hours.end || (hours.start - hours.end) * SECOND == DAY))
        findings_add(settings->faults, end->line,
                     "Enable Time End is the same time as Enable Time Start, so nothing would ever "
                     "be sent; remove both to send at all hours");
}

static void check_blocked_times(Settings *settings, const Block *first)
{
    int64_t steady_for;
    if (settings->hours.blocked && settings->faults->len == 0 &&
        !hours_include(settings->hours, g_get_real_time(), &steady_for) && steady_for == NEVER)
        findings_add(settings->faults, block_get(first, "Blocked Times")->line,
                     "Blocked Times leaves no time for sending; to stop for a while, use "
                     "'smm pause'");
}

static void check_trace(Settings *settings, const Block *first)
{
    if (settings->trace == TRACE_HIGH)
        findings_add(settings->warnings, block_get(first, "Trace")->line,
                     "Trace is high, so " TRACE_NAME " holds patient data; when you are done, "
                     "remove the line and the trace files");
}

/* `sketches` has the first block's already. */
static void read_blocks(GPtrArray *sketches, const GPtrArray *blocks)
{
    Sketch *first = sketches->pdata[0];
    Settings *settings = first->settings;
    g_autoptr(GPtrArray) members = members_choose(settings, blocks);
    for (unsigned i = 0; i < blocks->len; i++) {
        g_autoptr(Sketch) unused = NULL;
        if (!g_ptr_array_find(members, blocks->pdata[i], NULL)) {
            unused = sketch_new(settings, first->trust);
            sketch_check_unused(unused, blocks->pdata[i]);
            continue;
        }
        if (i > 0)
            g_ptr_array_add(sketches, sketch_new(settings, first->trust));
        sketch_read(sketches->pdata[sketches->len - 1], blocks, i);
    }
    settings->format = block_format(first->block);
    receiving_apply_defaults(first);
    check_hours(settings, blocks->pdata[0]);
    check_blocked_times(settings, blocks->pdata[0]);
    check_trace(settings, blocks->pdata[0]);
    for (unsigned i = 0; i < sketches->len; i++) {
        Destination *destination = ((Sketch *)sketches->pdata[i])->destination;
        destination->format = settings->format;
        destination->charset = settings->charset;
        destination->has_stylesheet =
            block_get(((Sketch *)sketches->pdata[i])->block, "Stylesheet");
    }
    certificates_read(sketches);
    treating_read(sketches);
    receiving_check(first);
    /* After a fault, a transport would only complain of the gap that it left. */
    if (settings->faults->len == 0)
        for (unsigned i = 0; i < sketches->len; i++)
            sketch_check_transport(sketches->pdata[i]);
}

static void read_text(GPtrArray *sketches, Settings *settings, const char *text)
{
    settings->format = formats[0];
    g_autoptr(GPtrArray) blocks = blocks_parse(text, settings);
    if (blocks->len > 0)
        read_blocks(sketches, blocks);
    else
        findings_add(settings->faults, WHOLE_FILE,
                     "the file describes no connection; it needs lines such as \"Label: ...\", "
                     "\"Type: SOAP\" and \"URL: ...\"");
}

static Secret *read_file(Sketch *sketch, GError **error)
{
    g_autoptr(GBytes) bytes =
        inputs_read_config(sketch->settings->inputs, &sketch->trust, SETTINGS_NAME, error);
    return bytes ? plain_text_decode(bytes, error) : NULL;
}

Settings *settings_load(const char *folder)
{
    Settings *settings = g_new(Settings, 1);
    *settings = (Settings){
        .faults = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .unknown_keys = g_ptr_array_new_with_free_func(g_free),
        .settle_time = SETTLE_TIME_UNSET,
        .hours = {HOURS_UNSET, HOURS_UNSET, NULL},
        .destinations = g_ptr_array_new_full(1, (GDestroyNotify)destination_free),
        .identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_free),
        .inputs = inputs_new(),
    };
    g_autoptr(GPtrArray) sketches = g_ptr_array_new_with_free_func((GDestroyNotify)sketch_free);
    Sketch *first = sketch_new(settings, (Trust){.folder = folder});
    g_ptr_array_add(sketches, first);
    keys_unset_strings(KEY_OF_FOLDER, settings);
    listening_unset_strings(&settings->calls);
    sketch_apply_defaults(first, KEY_OF_FOLDER);

    g_autoptr(GError) error = NULL;
    g_autoptr(Secret) text = read_file(first, &error);
    if (text)
        read_text(sketches, settings, text);
    else
        findings_add(settings->faults, WHOLE_FILE, "the file %s", error->message);

    const Destination *sender = first->destination;
    settings->label = *sender->label ? g_strdup(sender->label) : g_path_get_basename(folder);
    settings->shown_url = value_shown_url(sender->url);
    for (unsigned i = 0; i < sketches->len; i++) {
        Sketch *sketch = sketches->pdata[i];
        if (sketch->destination->transport)
            g_ptr_array_add(settings->destinations, g_steal_pointer(&sketch->destination));
    }
    if (settings->faults->len == 0)
        peers_find(settings);
    return settings;
}

void settings_free(Settings *settings)
{
    if (!settings)
        return;
    g_ptr_array_unref(settings->faults);
    g_ptr_array_unref(settings->warnings);
    g_ptr_array_unref(settings->unknown_keys);
    g_free(settings->label);
    g_free(settings->shown_url);
    keys_unset_strings(KEY_OF_FOLDER, settings);
    g_array_unref(settings->retry_schedule);
    g_clear_pointer(&settings->hours.blocked, g_array_unref);
    receiving_clear(settings);
    treating_clear(&settings->treatment);
    g_ptr_array_unref(settings->destinations);
    g_ptr_array_unref(settings->identities);
    g_ptr_array_unref(settings->inputs);
    g_free(settings);
}

bool settings_make_an_inbox(const Settings *settings)
{
    return settings->destinations->len > 0 &&
           destination_is_inbox(settings->destinations->pdata[0]);
}

const Access *settings_port(const Settings *settings)
{
    return *settings->calls.address ? &settings->calls : &settings->receiving.access;
}

bool settings_outdated(const Settings *settings)
{
    return inputs_changed(settings->inputs);
}

int64_t settings_age(const Settings *settings)
{
    return inputs_age(settings->inputs);
}
