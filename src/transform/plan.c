#include "transform/plan.h"

#include "format/charset.h"
#include "transform/filter.h"
#include "transform/outgoing.h"
#include "transform/routes.h"
#include "transform/schemas.h"
#include "transform/stylesheet.h"

enum {
    LONGEST_KEY = 512,
};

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

static void add_copies(const GPtrArray *destinations, Message *message, const char *file_name,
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

static char *find_ordering_key(const Treatment *treatment, Message *message)
{
    if (!treatment->key_path)
        return treatment->default_key ? treatment->default_key(span_of_string(message->text))
                                      : NULL;
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    message->format->read_field(message, treatment->key_path, values);
    return g_strdup(values->len > 0 ? values->pdata[0] : "");
}

void plan_labels(const Treatment *treatment, Message *message)
{
    if (treatment->key_path || treatment->schemas || treatment->stylesheet ||
        routes_read_messages(treatment->routes))
        message_examine(message);
    else
        message_skim(message);
    g_autofree char *key = message->fault ? NULL : find_ordering_key(treatment, message);
    if (!key)
        return;
    g_free(message->ordering_key);
    message->ordering_key = g_utf8_make_valid(key, (gssize)strnlen(key, LONGEST_KEY));
}

static Message *leaving(const Copy *copy)
{
    return copy->outgoing ? copy->outgoing : copy->part;
}

static bool translate(const Stylesheet *stylesheet, Copy *copy, GError **error)
{
    char **detail = &copy->part->detail;
    g_autofree char *unmasked_detail = NULL;
    /* The masked text goes first, so that no detail can quote the password. */
    if (copy->shown) {
        g_autoptr(Message) masked =
            message_with_text(copy->outgoing, g_steal_pointer(&copy->shown));
        g_autoptr(Message) shown = stylesheet_apply(stylesheet, masked, detail, error);
        if (!shown)
            return false;
        copy->shown = g_steal_pointer(&shown->text);
        detail = &unmasked_detail;
    }
    Message *result = stylesheet_apply(stylesheet, leaving(copy), detail, error);
    message_free(copy->outgoing);
    copy->outgoing = result;
    return result != NULL;
}

static bool translate_and_route(const Treatment *treatment, Copy *copy, GError **error)
{
    if (treatment->stylesheet && !translate(treatment->stylesheet, copy, error))
        return false;
    if (!treatment->routes)
        return true;
    copy->targets = routes_match(treatment->routes, leaving(copy), error);
    return copy->targets != NULL;
}

static void finish(const Treatment *treatment, Copy *copy)
{
    g_autoptr(GError) error = NULL;
    if (!copy->part->fault && !translate_and_route(treatment, copy, &error)) {
        copy->part->fault = g_strdup(error->message);
        g_clear_pointer(&copy->outgoing, message_free);
        g_clear_pointer(&copy->shown, string_free);
    }
    message_drop_tree(copy->part);
    message_drop_tree(leaving(copy));
}

static void check(const Treatment *treatment, Message *message)
{
    plan_labels(treatment, message);
    if (message->fault)
        return;
    g_autoptr(GError) error = NULL;
    if (treatment->schemas && !schemas_check(treatment->schemas, message, &message->detail, &error))
        message->fault = g_strdup(error->message);
}

void plan_copies(const Treatment *treatment, const GPtrArray *destinations, Message *message,
                 const char *file_name, GArray *copies)
{
    check(treatment, message);
    unsigned first = copies->len;
    add_copies(destinations, message, file_name, copies);
    for (unsigned i = first; i < copies->len; i++)
        finish(treatment, &g_array_index(copies, Copy, i));
}
