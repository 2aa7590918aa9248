#include "listen/address.h"

enum {
    HOST_BITS = 128,
    V4_OFFSET = 12, /* in a mapped address */
};

static Host host_from_v4(struct in_addr v4)
{
    Host host = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(host.s6_addr + V4_OFFSET, &v4, sizeof v4);
    return host;
}

static bool parse_v4(const char *text, Host *host)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, text, &v4) != 1)
        return false;
    *host = host_from_v4(v4);
    return true;
}

static bool parse_listening_host(char *text, Host *host)
{
    if (*text != '[' || !g_str_has_suffix(text, "]"))
        return parse_v4(g_ascii_strcasecmp(text, "localhost") == 0 ? "127.0.0.1" : text, host);
    text[strlen(text) - 1] = '\0';
    return inet_pton(AF_INET6, text + 1, host) == 1;
}

bool address_parse(const char *text, Address *address, GError **error)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *host = g_strndup(text, colon ? (size_t)(colon - text) : 0);
    guint64 port;
    if (!colon || !parse_listening_host(host, &address->host))
        return fail(error, "must be a numeric address and a port, such as 127.0.0.1:2575, "
                           "[::1]:2575, or 0.0.0.0:2575 for all of this machine's addresses");
    if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, &port, NULL))
        return fail(error, "must end with a port from 1 to 65535");
    address->port = (uint16_t)port;
    return true;
}

Address address_from_socket(const SocketAddress *socket)
{
    if (socket->any.sa_family == AF_INET)
        return (Address){host_from_v4(socket->v4.sin_addr), ntohs(socket->v4.sin_port)};
    return (Address){socket->v6.sin6_addr, ntohs(socket->v6.sin6_port)};
}

socklen_t address_to_socket(Address address, SocketAddress *socket)
{
    if (!IN6_IS_ADDR_V4MAPPED(&address.host)) {
        socket->v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = htons(address.port), .sin6_addr = address.host};
        return sizeof socket->v6;
    }
    socket->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(address.port)};
    memcpy(&socket->v4.sin_addr, address.host.s6_addr + V4_OFFSET, sizeof socket->v4.sin_addr);
    return sizeof socket->v4;
}

HostText host_text(Host host)
{
    HostText shown;
    if (IN6_IS_ADDR_V4MAPPED(&host))
        inet_ntop(AF_INET, host.s6_addr + V4_OFFSET, shown.text, sizeof shown.text);
    else
        inet_ntop(AF_INET6, &host, shown.text, sizeof shown.text);
    return shown;
}

bool host_is_loopback(Host host)
{
    return IN6_IS_ADDR_V4MAPPED(&host) ? host.s6_addr[V4_OFFSET] == IN_LOOPBACKNET
                                       : IN6_IS_ADDR_LOOPBACK(&host);
}

static bool parse_network(const char *text, Network *network)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    bool is_v4 = parse_v4(parts[0], &network->base);
    unsigned given = is_v4 ? V4_OFFSET * CHAR_BIT : 0;
    guint64 bits = HOST_BITS - given;
    if ((!is_v4 && inet_pton(AF_INET6, parts[0], &network->base) != 1) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, bits, &bits, NULL)))
        return false;
    network->bits = given + (unsigned)bits;
    return true;
}

GArray *networks_parse(Span text, GError **error)
{
    g_autofree char *list = span_dup(text);
    g_auto(GStrv) items = g_strsplit_set(list, ", \t", -1);
    g_autoptr(GArray) networks = g_array_new(false, false, sizeof(Network));
    for (char **item = items; *item; item++) {
        Network network;
        if (!**item)
            continue;
        if (!parse_network(*item, &network)) {
            g_autofree char *shown = text_printable(*item);
            fail(error,
                 "has \"%.60s\", which is not a numeric address or a range such as "
                 "10.1.2.0/24",
                 shown);
            return NULL;
        }
        g_array_append_val(networks, network);
    }
    if (networks->len > 0)
        return g_steal_pointer(&networks);
    fail(error, "must list addresses or ranges, such as 10.1.2.3, 192.168.4.0/24");
    return NULL;
}

static bool overlap(const Network *one, const Network *other)
{
    unsigned bits = MIN(one->bits, other->bits);
    unsigned whole = bits / CHAR_BIT, rest = bits % CHAR_BIT;
    const uint8_t *a = one->base.s6_addr, *b = other->base.s6_addr;
    return memcmp(a, b, whole) == 0 &&
           (rest == 0 || (a[whole] ^ b[whole]) >> (CHAR_BIT - rest) == 0);
}

static bool overlaps_any(const GArray *networks, const Network *network)
{
    for (unsigned i = 0; i < networks->len; i++)
        if (overlap(&g_array_index(networks, Network, i), network))
            return true;
    return false;
}

bool networks_hold(const GArray *networks, Host host)
{
    return overlaps_any(networks, &(Network){host, HOST_BITS});
}

bool networks_overlap(const GArray *some, const GArray *others)
{
    for (unsigned i = 0; i < some->len; i++)
        if (overlaps_any(others, &g_array_index(some, Network, i)))
            return true;
    return false;
}
