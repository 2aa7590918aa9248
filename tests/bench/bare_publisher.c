/* The bare loop for AMQP: publishes the messages on standard input, each ended by a NUL, to queues
 * in turn. Prints the seconds until the broker had confirmed them all. */
#include <amqp.h>
#include <amqp_tcp_socket.h>
#include <err.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CHANNEL = 1,
    MOST_UNCONFIRMED = 1000,
};

static amqp_connection_state_t connect_to(char *url)
{
    struct amqp_connection_info to;
    amqp_default_connection_info(&to);
    amqp_connection_state_t broker = amqp_new_connection();
    if (amqp_parse_url(url, &to) != AMQP_STATUS_OK ||
        amqp_socket_open(amqp_tcp_socket_new(broker), to.host, to.port) != AMQP_STATUS_OK ||
        amqp_login(broker, to.vhost, 0, AMQP_DEFAULT_FRAME_SIZE, 0, AMQP_SASL_METHOD_PLAIN, to.user,
                   to.password)
                .reply_type != AMQP_RESPONSE_NORMAL ||
        !amqp_channel_open(broker, CHANNEL) || !amqp_confirm_select(broker, CHANNEL))
        errx(EXIT_FAILURE, "cannot log in to the broker");
    return broker;
}

/* Confirms from several queues come in any order. */
static void await_confirm(amqp_connection_state_t broker, GHashTable *unconfirmed, size_t *oldest)
{
    amqp_frame_t frame;
    amqp_maybe_release_buffers(broker);
    if (amqp_simple_wait_frame(broker, &frame) != AMQP_STATUS_OK ||
        frame.frame_type != AMQP_FRAME_METHOD || frame.payload.method.id != AMQP_BASIC_ACK_METHOD)
        errx(EXIT_FAILURE, "the broker did not take a message");
    const amqp_basic_ack_t *ack = frame.payload.method.decoded;
    g_hash_table_remove(unconfirmed, GSIZE_TO_POINTER(ack->delivery_tag));
    for (; ack->multiple && *oldest < ack->delivery_tag; ++*oldest)
        g_hash_table_remove(unconfirmed, GSIZE_TO_POINTER(*oldest));
}

static void publish(amqp_connection_state_t broker, const char *queue, size_t tag, const char *body)
{
    char id[64];
    g_snprintf(id, sizeof id, "%040zu.hl7", tag);
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_CORRELATION_ID_FLAG | AMQP_BASIC_CONTENT_TYPE_FLAG |
                  AMQP_BASIC_DELIVERY_MODE_FLAG,
        .correlation_id = amqp_cstring_bytes(id),
        .content_type = amqp_cstring_bytes("text/plain; charset=UTF-8"),
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
    };
    if (amqp_basic_publish(broker, CHANNEL, amqp_empty_bytes, amqp_cstring_bytes(queue), true,
                           false, &properties, amqp_cstring_bytes(body)) != AMQP_STATUS_OK)
        errx(EXIT_FAILURE, "cannot publish message %zu", tag);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "usage: bare-publisher URL QUEUE... <MESSAGES");
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *body = NULL;
    for (size_t capacity = 0; getdelim(&body, &capacity, '\0', stdin) > 0;)
        g_ptr_array_add(bodies, g_strdup(body));
    amqp_connection_state_t broker = connect_to(argv[1]);
    g_autoptr(GHashTable) unconfirmed = g_hash_table_new(NULL, NULL);

    int64_t start = g_get_monotonic_time();
    size_t oldest = 1;
    for (size_t i = 0; i < bodies->len; i++) {
        publish(broker, argv[2 + i % (size_t)(argc - 2)], i + 1, bodies->pdata[i]);
        g_hash_table_add(unconfirmed, GSIZE_TO_POINTER(i + 1));
        while (g_hash_table_size(unconfirmed) >= (i + 1 < bodies->len ? MOST_UNCONFIRMED : 1))
            await_confirm(broker, unconfirmed, &oldest);
    }
    printf("%.6f\n", (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);

    amqp_connection_close(broker, AMQP_REPLY_SUCCESS);
    amqp_destroy_connection(broker);
    return EXIT_SUCCESS;
}
