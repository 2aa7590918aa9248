#include "transform/plan.h"

#include "format/charset.h"
#include "transform/filter.h"
#include "transform/outgoing.h"

void copy_clear(Copy *copy)
{
    g_clear_pointer(&copy->part, message_free);
    g_clear_pointer(&copy->outgoing, message_free);
    g_clear_pointer(&copy->shown, string_free);
    g_clear_pointer(&copy->targets, g_ptr_array_unref);
}

static void add_copy(GArray *copies, const Destination *destination, Message *part,
                     const char *file_name)
{
    Copy copy = {.destination = destination, .part = part};
    g_autoptr(GError) error = NULL;
    if (destination->rules && !part->fault && !outgoing_make(&copy, file_name, &error))
        part->fault = g_strdup(error->message);
    g_array_append_val(copies, copy);
}

static bool add_parts(GArray *copies, const GPtrArray *destinations, const Message *message,
                      const char *file_name, GError **error)
{
    g_autoptr(GString) decoded = g_string_new(NULL);
    Span text;
    if (!message_as_utf8(message, decoded, &text, error))
        return false;
    g_auto(Filter) filter;
    filter_open(&filter, destinations, message, text);

    unsigned before = copies->len;
    for (unsigned i = 0; i < destinations->len; i++) {
        Message *part = filter_part(&filter, destinations->pdata[i]);
        if (part)
            add_copy(copies, destinations->pdata[i], part, file_name);
    }
    return copies->len > before ||
           fail(error, "the RXA filter finds no recipient: no dose has 00 in RXA-9 and an RXA "
                       "Filter Facility Id in RXA-11.4; correct those fields, or send the message "
                       "from a folder without the filter");
}

void plan_copies(const GPtrArray *destinations, Message *message, const char *file_name,
                 GArray *copies)
{
    const Destination *first = destinations->pdata[0];
    if (*first->name && !message->fault) {
        g_autoptr(GError) error = NULL;
        if (add_parts(copies, destinations, message, file_name, &error)) {
            message_free(message);
            return;
        }
        message->fault = g_strdup(error->message);
    }
    add_copy(copies, first, message, file_name);
}
