/* smm find: says what became of a message. */
#include "cli/commands.h"
#include "cli/find_scope.h"
#include "format/hl7.h"
#include "format/hl7_format.h"
#include "report/glance.h"
#include "report/journey.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sysexits.h>

#define USUAL_LIMIT 100
#define NOT_FOUND 1
#define INDENT 5

static const char details[] =
    "TEXT is a whole control id, file name or ordering key (for HL7, the first patient\n"
    "identifier in PID-3), in any letter case. What still waits comes first, then the newest.\n"
    "Under a routed message comes what became of each copy.\n" SCOPE_DATES_HELP "\n"
    "Exit status:\n"
    "   0  found\n"
    "   1  not found\n"
    "  64  a mistake in the command line\n"
    "  74  something could not be read, so the answer may be incomplete\n"
    "  78  no connection\n";

static void add_fact(GString *out, const char *name, const char *value)
{
    if (!*value)
        return;
    g_string_append_printf(out, "  %-12s", name);
    text_append_printable(out, span_of(value));
    g_string_append_c(out, '\n');
}

static const char *fate_in_words(const Hit *hit)
{
    if (hit->is_handed_over)
        return "handed over, waiting for the outcome";
    if (hit_is_kept_back(hit))
        return "kept back";
    return hit->fate == FATE_ACCEPTED && hit->onward_count > 0 ? "passed on" : fate_name(hit->fate);
}

/* Its destination is then only the folder's own label. */
static bool is_in_a_router(const Hit *hit)
{
    if (hit->onward_count > 0)
        return true;
    g_autoptr(GPtrArray) targets = glance_at_targets(hit->connection);
    return targets->len > 0;
}

static void add_hit(GString *out, const Hit *hit)
{
    bool is_warning = hit->fate == FATE_ACCEPTED && *hit->reason && !hit_is_kept_back(hit);
    bool is_open = hit->fate == FATE_WAITING || hit->fate == FATE_UNKNOWN;
    g_string_append_printf(out, "%s%s %s %s", fate_in_words(hit),
                           is_warning ? " with a warning" : "", is_open ? "since" : "at",
                           clock_text(hit->time).text);
    if (hit->tries > 0)
        g_string_append_printf(out, ", after %u %s", hit->tries, hit->tries == 1 ? "try" : "tries");
    g_string_append_c(out, '\n');

    g_autofree char *file = hit->ordinal
                                ? g_strdup_printf("%s, message %" PRIu64, hit->file, hit->ordinal)
                                : g_strdup(hit->file);
    add_fact(out, "control id", hit->control_id);
    if (*hit->patient)
        add_fact(out, glance_at_format(hit->connection) == &hl7_format ? "patient" : "key",
                 hit->patient);
    add_fact(out, "file", file);
    add_fact(out, "to", is_in_a_router(hit) ? "" : hit->destination);
    add_fact(out, "connection", hit->connection);
    add_fact(out, is_warning ? "warning" : "reason", hit->reason);
}

/* In HL7, a line feed may be part of a field. */
static char *with_segment_ends(const char *text)
{
    GString *lines = g_string_new(text);
    if (!g_str_has_prefix(text, "MSH")) {
        g_strdelimit(lines->str, "\n", '\r');
        g_strdelimit(lines->str, "\t", ' ');
    }
    return g_string_free(lines, false);
}

static void add_segments(GString *out, const char *title, const char *text, const char *why_not)
{
    if (!text) {
        g_string_append_printf(out, "\n  No %s to show: %s.\n", title, why_not);
        return;
    }
    g_string_append_printf(out, "\n  The %s:\n", title);
    g_autofree char *lines = with_segment_ends(text);
    Span rest = span_of(lines);
    for (Span segment; hl7_next_segment(&rest, &segment);) {
        g_string_append(out, "    ");
        text_append_printable(out, segment);
        g_string_append_c(out, '\n');
    }
}

static void add_transcript(GString *out, const Hit *hit)
{
    g_autoptr(Transcript) transcript = trace_read(hit);
    const char *title = transcript->is_original ? "message, as it was dropped" : "message, as sent";
    add_segments(out, transcript->message ? title : "message", transcript->message,
                 transcript->no_message);
    add_segments(out, "reply", transcript->reply, transcript->no_reply);
}

static void add_leg(GString *out, const Leg *leg, bool show)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_hit(text, leg->hit);
    if (show)
        add_transcript(text, leg->hit);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; line[1]; line++)
        g_string_append_printf(out, "%*s%s\n", **line ? (int)leg->depth * INDENT : 0,
                               line == lines && leg->depth > 0 ? "-> " : "", *line);
}

static int report(Scope *scope, const Query *query, bool show)
{
    const char *const *connections = (const char *const *)scope->connections;
    g_autoptr(Trail) trail = trace_search(connections, query);
    g_autoptr(Journeys) journeys = journeys_follow(trail->hits, connections, REACH_ANY_TARGET);
    scope_complain(scope, trail->trouble ? trail->trouble : journeys->trouble);
    g_autoptr(GString) out = g_string_new(NULL);
    for (unsigned i = 0; i < journeys->legs->len; i++) {
        (void)fputs(out->str, stdout);
        g_string_assign(out, i > 0 ? "\n" : "");
        add_leg(out, &g_array_index(journeys->legs, Leg, i), show);
    }
    if (trail->has_more)
        g_string_append_printf(
            out, "\nThere are more than these %u: give dates, or raise --limit.\n", query->limit);
    if (trail->hits->len == 0)
        g_string_append_printf(out,
                               "Nothing found%s. The text must be a whole control id, patient "
                               "identifier, ordering key or file name.\n",
                               scope->since || scope->until ? " in that period" : "");
    return scope_finish(scope, out, trail->hits->len > 0 ? EX_OK : NOT_FOUND);
}

int command_find(int argc, char **argv)
{
    g_auto(Scope) scope = {0};
    gboolean show = false;
    int limit = USUAL_LIMIT;
    const GOptionEntry options[] = {
        SCOPE_OPTIONS(scope),
        {"show", 0, 0, G_OPTION_ARG_NONE, &show, "Print each message and its reply", NULL},
        {"limit", 0, 0, G_OPTION_ARG_INT, &limit,
         "List at most so many (" G_STRINGIFY(USUAL_LIMIT) ")", "COUNT"},
        {0},
    };
    if (!command_parse(&argc, &argv, options, details))
        return EX_USAGE;
    const char *text = argv[1];
    if (span_trim(span_of(text)).length == 0)
        return command_misused(argv[0], "give a control id, a patient identifier or a file name");
    if (limit < 1)
        return command_misused(argv[0], "--limit must be 1 or more");

    argv[1] = argv[0];
    int status = scope_resolve(&scope, argv + 1);
    return status == EX_OK ? report(&scope, &(Query){text, scope.period, (unsigned)limit}, show)
                           : status;
}
