#include "transform/plan.h"

void copy_clear(Copy *copy)
{
    g_clear_pointer(&copy->part, message_free);
    g_clear_pointer(&copy->outgoing, message_free);
    g_clear_pointer(&copy->shown, string_free);
}

void plan_copies(const GPtrArray *destinations, Message *message,
                 G_GNUC_UNUSED const char *file_name, GArray *copies)
{
    Copy copy = {.destination = destinations->pdata[0], .part = message};
    g_array_append_val(copies, copy);
}
