#include "cli/demo_show.h"

#include "cli/demo_folder.h"
#include "cli/demo_samples.h"
#include "format/format.h"
#include "format/hl7.h"

#include <stdio.h>

#define INDENT "     "

#define SECOND_COLUMN 34

static void pad_to_column(int printed)
{
    printf("%*s", MAX(SECOND_COLUMN - printed, 1), "");
}

static Span component(Span segment, unsigned field, unsigned number)
{
    Hl7Delimiters delimiters = HL7_USUAL_DELIMITERS;
    return hl7_component(hl7_field(segment, delimiters, field), delimiters, number);
}

static Span find_segment(const Message *message, const char *name)
{
    return hl7_find_segment(span_of_string(message->text), name);
}

bool demo_show_requests(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = demo_folder_list(folder, "request", error);
    for (unsigned i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autoptr(GPtrArray) messages = demo_folder_read(folder, "request", name, error);
        if (!messages)
            return false;
        pad_to_column(printf(INDENT "request/%s", name));
        printf("%u message%s\n", messages->len, messages->len == 1 ? "" : "s");
    }
    return names != NULL;
}

static void show_patient(const Message *message)
{
    Span query = find_segment(message, "QPD");
    Span segment = query.length ? query : find_segment(message, "PID");
    unsigned name_field = query.length ? 4 : 5;
    Span given = component(segment, name_field, 2);
    Span family = component(segment, name_field, 1);
    pad_to_column(printf(INDENT "  %-7s%.*s %.*s", message->control_id, SPAN_ARGUMENTS(given),
                         SPAN_ARGUMENTS(family)));
}

static unsigned show_doses(const Message *reply)
{
    unsigned count = 0;
    Span segment;
    for (Span rest = span_of_string(reply->text); hl7_next_segment(&rest, &segment);) {
        if (!hl7_segment_is(segment, "RXA"))
            continue;
        g_autofree char *day = span_dup(component(segment, 3, 1));
        Span vaccine = component(segment, 5, 2);
        if (strlen(day) >= strlen("YYYYMMDD"))
            printf("%*s%.4s-%.2s-%.2s  %.*s\n", SECOND_COLUMN + 2, "", day, day + 4, day + 6,
                   SPAN_ARGUMENTS(vaccine));
        count++;
    }
    return count;
}

static void show_outcome(const Message *message, const Message *reply, Tally *tally)
{
    show_patient(message);
    if (!span_is(component(find_segment(reply, "MSA"), 1, 1), "AA")) {
        Span reason = component(find_segment(reply, "ERR"), 8, 1);
        printf("REJECTED:\n%*s%.*s\n", SECOND_COLUMN + 2, "", SPAN_ARGUMENTS(reason));
        tally->rejected++;
        return;
    }
    tally->accepted++;
    puts(find_segment(reply, "QAK").length ? "answered with the doses on record:" : "accepted");
    tally->doses_found += show_doses(reply);
}

static bool show_file(const char *folder, const char *name, Tally *tally, GError **error)
{
    g_autoptr(GPtrArray) dropped = demo_folder_read(folder, "backup", name, error);
    g_autoptr(GPtrArray) sent = dropped ? demo_folder_read(folder, "sent", name, error) : NULL;
    g_autoptr(GPtrArray) replies = sent ? demo_folder_read_replies(folder, name, error) : NULL;
    if (!replies)
        return false;
    if (sent->len != dropped->len || replies->len != dropped->len)
        return fail(error, "of the %u messages in %s, %u are in sent/ and %u in response/",
                    dropped->len, name, sent->len, replies->len);

    printf(INDENT "%s\n", name);
    for (unsigned i = 0; i < sent->len; i++) {
        const Message *message = sent->pdata[i];
        const Message *reply = replies->pdata[i];
        if (!span_is(component(find_segment(reply, "MSA"), 2, 1), message->control_id))
            return fail(error, "response/%s has no reply to %s", name, message->control_id);
        show_outcome(message, reply, tally);
    }
    return true;
}

bool demo_show_outcomes(const char *folder, Tally *tally, GError **error)
{
    for (size_t i = 0; demo_samples[i].name; i++) {
        if (!show_file(folder, demo_samples[i].name, tally, error))
            return false;
    }
    return true;
}

static const char *purpose_of(const char *name)
{
    static const char *const purposes[][2] = {
        {"backup", "each file as it was dropped"},
        {"history", "a line for each outcome"},
        {"request", "files to send, and what was rejected"},
        {"response", "the registry's replies"},
        {"sent", "exactly what was sent"},
        {"update", "records that a registry sends back"},
        {"registry.pem", "the certificate to trust"},
        {"smm-is-waiting", "the status"},
        {"smm.config.txt", "where to send"},
        {"smm.lock", "keeps a second smm out"},
        {"smm.log.txt", "what was done, and why"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(purposes); i++) {
        if (strcmp(name, purposes[i][0]) == 0)
            return purposes[i][1];
    }
    return "";
}

bool demo_show_listing(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) names = demo_folder_list(folder, ".", error);
    for (unsigned i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autoptr(GPtrArray) files = demo_folder_list(folder, name, NULL);
        pad_to_column(printf(INDENT "%s%s", name, files ? "/" : ""));
        puts(purpose_of(name));
        for (unsigned j = 0; files && j < files->len; j++)
            printf(INDENT "  %s\n", (const char *)files->pdata[j]);
    }
    return names != NULL;
}
