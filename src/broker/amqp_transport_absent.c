/* `Type: AMQP` in a build without rabbitmq-c. Its check lets no config through. */
#include "transport/amqp_transport.h"

static bool check(G_GNUC_UNUSED const Destination *destination, const char **key, GError **error)
{
    *key = "Type";
    return fail(error, WITHOUT_RABBITMQ("Type: AMQP"));
}

const Transport amqp_transport = {
    .name = "AMQP", .batch_size = 2, .keys = AMQP_TRANSPORT_KEYS, .check = check};
